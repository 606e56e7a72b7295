package graph

import (
	"context"

	"github.com/99designs/gqlgen/graphql"

	"github.com/arbor-store/arbor/graph/internal/loader"
	"github.com/arbor-store/arbor/graph/model"
	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

// A progress or a preview comes from one snapshot, with every resource that it shows. So these
// resolvers look ahead at the arguments of the lists inside, and ask the store for all at once.

func (resourceResolver) DeletionProgress(ctx context.Context, r *model.Resource) (*model.DeletionProgress, error) {
	return loadTraceable(ctx, r, func(group []*model.Resource) ([]*model.DeletionProgress, error) {
		e, asked := executionOf(ctx), selected(ctx)
		causes := asked.of("causes")
		q := store.ProgressQuery{Chains: causes.has("chain"), Fields: causes.of("resource").needs() | causes.of("chain").dependencyNeeds()}
		for _, page := range asked.pages("causes") {
			// The store refuses a size that is out of range, so a negative one must reach it.
			if q.Causes >= 0 && (page.First > q.Causes || page.First < 0) {
				q.Causes = page.First
			}
		}
		found, err := e.store.DeletionProgress(ctx, e.actor, uidsOf(group), q)
		return xslices.Map(found, func(p *resource.DeletionProgress) *model.DeletionProgress {
			if p == nil {
				return nil
			}
			return &model.DeletionProgress{DeletionProgress: p}
		}), err
	})
}

// loadTraceable is loadOne for those of a group whose deletion the caller may trace. The store would refuse all for one.
func loadTraceable[R loader.Grouped[R]](ctx context.Context, r *model.Resource, all func([]*model.Resource) ([]R, error)) (none R, _ error) {
	e := executionOf(ctx)
	refusal := func(r *model.Resource) error { return e.store.LatestCatalog().MayTrace(e.actor, r.Resource) }
	if err := refusal(r); err != nil {
		return none, err
	}
	return loadOne(ctx, r, func(group []*model.Resource) ([]R, error) {
		var allowed []*model.Resource
		var places []int
		for i, member := range group {
			if refusal(member) == nil {
				allowed, places = append(allowed, member), append(places, i)
			}
		}
		found, err := all(allowed)
		spread := make([]R, len(group))
		for i, answer := range found {
			spread[places[i]] = answer
		}
		return spread, err
	})
}

// pages returns the arguments of each selection of a paged field.
func (s selection) pages(name string) []store.PageRequest {
	var pages []store.PageRequest
	for _, field := range s.fields {
		if field.Name == name {
			arguments := field.ArgumentMap(s.op.Variables)
			first, _ := graphql.UnmarshalInt(arguments["first"])
			after, _ := arguments["after"].(string)
			pages = append(pages, store.PageRequest{First: first, After: after})
		}
	}
	return pages
}

// dependencyNeeds is needs for a selection on Dependency.
func (s selection) dependencyNeeds() store.Fields {
	return s.of("resource").needs() | s.of("owner").needs()
}

func (deletionResolver) Causes(ctx context.Context, p *model.DeletionProgress, first int) ([]*model.DeletionCause, error) {
	return deriveList(ctx, p, func(p *model.DeletionProgress) []*model.DeletionCause {
		return xslices.Map(p.Causes[:min(first, len(p.Causes))], func(c resource.DeletionCause) *model.DeletionCause {
			return &model.DeletionCause{DeletionCause: c}
		})
	})
}

func (deletionResolver) Resource(ctx context.Context, c *model.DeletionCause) (*model.Resource, error) {
	return deriveOne(ctx, c, func(c *model.DeletionCause) *model.Resource { return newResource(c.Resource) })
}

func (deletionResolver) Chain(ctx context.Context, c *model.DeletionCause) ([]*model.Dependency, error) {
	return deriveList(ctx, c, func(c *model.DeletionCause) []*model.Dependency { return xslices.Map(c.Chain, newDependency) })
}

func (resourceResolver) DeletionPreview(ctx context.Context, r *model.Resource) (*model.DeletionPreview, error) {
	preview, err := loadOne(ctx, r, func(group []*model.Resource) ([]*model.DeletionPreview, error) {
		e, asked := executionOf(ctx), selected(ctx)
		needs := asked.of("resources").nodes().dependencyNeeds() | asked.of("protected").needs() | asked.of("usedBy").needs()
		q := store.PreviewQuery{Pages: asked.pages("resources"), Fields: needs}
		found, err := e.store.DeletionPreview(ctx, e.actor, uidsOf(group), q)
		return xslices.Map(found, func(p *store.Preview) *model.DeletionPreview {
			if p == nil {
				return nil
			}
			return &model.DeletionPreview{Preview: p, Requests: q.Pages}
		}), err
	})
	if preview != nil && preview.Refusal != nil {
		return nil, preview.Refusal
	}
	return preview, err
}

func (deletionResolver) Resources(ctx context.Context, p *model.DeletionPreview, first int, after *string) (*model.DependencyConnection, error) {
	return deriveOne(ctx, p, func(p *model.DeletionPreview) *model.DependencyConnection {
		if p.Refusal != nil {
			return nil
		}
		request := store.PageRequest{First: first, After: orZero(after)}
		return &model.DependencyConnection{Found: p.Page(request), HasPrevious: request.After != "", TotalCount: p.TotalCount, HiddenCount: p.HiddenCount}
	})
}

func (deletionResolver) Protected(ctx context.Context, p *model.DeletionPreview) ([]*model.Resource, error) {
	return deriveList(ctx, p, func(p *model.DeletionPreview) []*model.Resource { return newResources(p.Protected) })
}

func (deletionResolver) UsedBy(ctx context.Context, p *model.DeletionPreview) ([]*model.Resource, error) {
	return deriveList(ctx, p, func(p *model.DeletionPreview) []*model.Resource { return newResources(p.UsedBy) })
}

func (mutationResolver) RemoveFinalizer(ctx context.Context, finalizer string, filter resource.Filter, dryRun bool) (*resource.FinalizerRemoval, error) {
	e := executionOf(ctx)
	removal, err := e.store.RemoveFinalizer(ctx, e.actor, finalizer, filter, dryRunOptions(dryRun)...)
	return &removal, err
}

// PreviewDigest refuses the empty string, which would pass for no digest and unbind the delete.
func (deletionResolver) PreviewDigest(_ context.Context, input *resource.DeleteInput, digest *string) error {
	if isEmpty(digest) {
		return resource.Invalidf("/previewDigest", "cannot be empty: pass the digest of a preview, or leave it out")
	}
	input.PreviewDigest = orZero(digest)
	return nil
}
