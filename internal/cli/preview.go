package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/arbor-store/arbor/client"
	"github.com/arbor-store/arbor/resource"
)

// preview is the reach of a deletion, with the nearest of its resources.
type preview struct {
	*resource.DeletionPreview
	nearest []resource.Dependency
}

const previewShown = 15

func (a *app) preview(ctx context.Context, r *resource.Resource) (*preview, error) {
	counts, err := a.client.DeletionPreview(ctx, r.Ref())
	p := &preview{DeletionPreview: counts}
	if err != nil || counts.TotalCount == 0 {
		return p, err
	}
	for d, err := range a.client.DeletionPreviewResources(ctx, r.Ref(), client.PageSize(previewShown)) {
		if p.nearest = append(p.nearest, d); err != nil || len(p.nearest) == previewShown {
			return p, err
		}
	}
	return p, nil
}

func (p *preview) print(to *printer, r *resource.Resource) {
	var kinds []string
	for _, kind := range p.Kinds {
		kinds = append(kinds, fmt.Sprintf("%d %s", kind.Count, kind.Kind))
	}
	if p.HiddenCount > 0 {
		kinds = append(kinds, fmt.Sprintf("%d that you may not read", p.HiddenCount))
	}
	to.linef("Deleting %s also deletes %s: %s.", r.Path, count(p.TotalCount+p.HiddenCount, "resource"), strings.Join(kinds, ", "))
	for _, d := range p.nearest {
		if d.Relationship == resource.Owned && d.Owner != nil {
			to.linef("  %s (owned by %s)", d.Resource.Path, d.Owner.Path)
		} else {
			to.linef("  %s", d.Resource.Path)
		}
	}
	if rest := p.TotalCount - len(p.nearest); rest > 0 {
		to.linef("  and %d more", rest)
	}
	if p.OutsideSubtreeCount > 0 {
		to.linef("Outside its own subtree, through owner references: %s.", count(p.OutsideSubtreeCount, "resource"))
	}
	if len(p.Finalizers) > 0 {
		to.linef("Controllers must first remove: %s.", finalizerList(p.Finalizers))
	}
}

func finalizerList(counts []resource.FinalizerCount) string {
	var list []string
	for _, c := range counts {
		list = append(list, fmt.Sprintf("%s (%d)", c.Finalizer, c.Count))
	}
	return strings.Join(list, ", ")
}
