package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/arbor-store/arbor/internal/manifest"
	"github.com/arbor-store/arbor/resource"
)

func (a *app) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [KIND[,KIND] | KIND NAME... | REF...]",
		Short: "Write manifests that apply loads into an empty server",
		Long: `Write manifests that apply loads into an empty server: everything, or what you choose together
with the definitions, ancestors, owners and targets of references that it needs.

Owners are written as paths, and each Organization's namespace prefix is pinned. Status, what
the server sets, and whatever is being deleted are left out.`,
		Example: `  arborctl export > everything.yaml
  arborctl export --under organizations/acme -o json`,
		ValidArgsFunction: a.completeKindsOrRefs,
	}
	narrow, format := a.addSelector(cmd), addFormat(cmd, formatYAML, formatJSON)
	cmd.RunE = a.connected(func(ctx context.Context, args []string) error {
		listing, err := a.choose(ctx, args, narrow)
		if err != nil {
			return err
		}
		bar := a.startProgress("read", unknownTotal)
		defer bar.clear()
		var chosen []*resource.Resource
		for r, err := range listing {
			if err != nil {
				return err
			}
			if chosen = append(chosen, r); len(chosen)%resource.MaxPageSize == 0 {
				bar.set(len(chosen))
			}
		}
		if !namesKinds(args) {
			return a.export(ctx, chosen, nil, format)
		}
		filter, err := a.filter(ctx, narrow, args)
		if err != nil {
			return err
		}
		return a.export(ctx, chosen, &filter, format)
	})
	return cmd
}

// exporter lists resources after what they need.
type exporter struct {
	*app
	// within is the filter that chose the resources, or nil if they were named.
	within *resource.Filter
	// known has nil for a resource that could not be read.
	known map[string]*resource.Resource
	// doomed has each visited resource, and says whether a deletion has reached it or will.
	doomed map[uuid.UUID]bool
	paths  map[uuid.UUID]string
	listed []*resource.Resource
}

func (a *app) export(ctx context.Context, chosen []*resource.Resource, within *resource.Filter, format *format) error {
	e := &exporter{app: a, within: within, known: map[string]*resource.Resource{}, doomed: map[uuid.UUID]bool{}, paths: map[uuid.UUID]string{}}
	for _, r := range chosen {
		e.known[r.Ref()], e.known[r.Path] = r, r
	}
	skipped := 0
	for _, r := range chosen {
		if err := e.visit(ctx, r); err != nil {
			return err
		}
		if e.doomed[r.UID] {
			skipped++
		}
	}
	if err := e.followReferences(ctx); err != nil {
		return err
	}
	manifests, err := e.manifests(ctx)
	if err != nil {
		return err
	}
	if skipped > 0 {
		a.log.linef("Left out because of deletion: %s.", count(skipped, "resource"))
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	checks := e.startChecks(ctx)
	if err := encodeAll(a.newEncoder(format, true), manifests); err != nil {
		return err
	}
	e.reportChecks(checks)
	return nil
}

func (e *exporter) manifests(ctx context.Context) ([]manifest.Portable, error) {
	kinds, err := e.registered(ctx)
	names := map[string]resource.GraphQLNames{}
	for _, k := range kinds {
		names[k.Name()] = k.GraphQL
	}
	manifests := make([]manifest.Portable, len(e.listed))
	for i := 0; err == nil && i < len(e.listed); i++ {
		r := e.listed[i]
		manifests[i] = manifest.Export(r, e.paths)
		if r.GroupKind() == resource.DefinitionKind {
			manifests[i].Spec, err = manifest.PinFallbacks(r.Spec, names[r.Name])
		}
	}
	return manifests, err
}

func (e *exporter) visit(ctx context.Context, r *resource.Resource) error {
	if _, visited := e.doomed[r.UID]; visited {
		return nil
	}
	e.doomed[r.UID] = r.Deleting()
	if r.Deleting() {
		return nil
	}
	needs, err := e.needs(ctx, r)
	if err != nil {
		return err
	}
	for _, ref := range needs {
		needed, err := e.read(ctx, ref)
		if err == nil && needed != nil {
			err = e.visit(ctx, needed)
			e.doomed[r.UID] = e.doomed[needed.UID]
		}
		if err != nil || e.doomed[r.UID] {
			return err
		}
	}
	e.listed = append(e.listed, r)
	e.paths[r.UID] = r.Path
	return nil
}

// needs returns references to r's definition, parent and owners, and for a definition to that of its parent kind.
func (e *exporter) needs(ctx context.Context, r *resource.Resource) (refs []string, err error) {
	kinds, err := e.registered(ctx)
	needed := r.GroupKind()
	if needed == resource.DefinitionKind {
		if i := slices.IndexFunc(kinds, func(k resource.DefinitionSpec) bool { return k.Name() == r.Name }); i >= 0 {
			needed = kinds[i].ParentKind()
		}
	}
	if i := indexOfKind(kinds, needed); i >= 0 && needed.Group != resource.BuiltInGroup {
		refs = append(refs, definitionsPlural+"/"+kinds[i].Name())
	}
	if r.ParentUID != nil {
		refs = append(refs, r.ParentPath)
	}
	for _, owner := range r.OwnerReferences {
		refs = append(refs, owner.UID.String())
	}
	return refs, err
}

func (e *exporter) read(ctx context.Context, ref string) (*resource.Resource, error) {
	if r, tried := e.known[ref]; tried {
		return r, nil
	}
	r, err := e.client.Get(ctx, ref)
	if errors.Is(err, resource.NotFound) {
		// The kind is known, so its definition is only hidden. Tenants leave those to their operator.
		if !strings.HasPrefix(ref, definitionsPlural+"/") {
			e.log.linef("warning: this export needs %s, which is gone or which you may not read", ref)
		}
		r, err = nil, nil
	}
	e.known[ref] = r
	return r, err
}
