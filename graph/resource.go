package graph

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/google/uuid"

	"github.com/arbor-store/arbor/graph/model"
	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

func (snapshotResolver) ValueAt(ctx context.Context, s *model.ResourceSnapshot, pointer string) (json.RawMessage, error) {
	return valueAt(ctx, s.Resource, pointer)
}

func (resourceResolver) ValueAt(ctx context.Context, r *model.Resource, pointer string) (json.RawMessage, error) {
	return valueAt(ctx, r.Resource, pointer)
}

// valueAt marshals each loaded resource once, however often a response repeats it. So the store's
// budget bounds what it holds.
func valueAt(ctx context.Context, r *resource.Resource, pointer string) (json.RawMessage, error) {
	e := executionOf(ctx)
	manifest, err := once(&e.derived, r, func() (json.RawMessage, error) {
		manifest, err := model.NewSnapshot(r).Manifest()
		e.meter.charge(len(manifest))
		return manifest, err
	})
	if err != nil {
		return nil, err
	}
	// Thousands of aliases may have waited for the manifest.
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return resource.ValueAt(manifest, pointer)
}

func (resourceResolver) ViewerCanWrite(ctx context.Context, r *model.Resource) (bool, error) {
	return load(ctx, r, func(group []*model.Resource) ([]bool, error) {
		e := executionOf(ctx)
		catalog, err := catalogOf(ctx)
		if err != nil {
			return nil, err
		}
		return catalog.CanWrite(e.actor, storedOf(group)), nil
	})
}

func storedOf(group []*model.Resource) []*resource.Resource {
	return xslices.Map(group, func(r *model.Resource) *resource.Resource { return r.Resource })
}

func (resourceResolver) KindInfo(ctx context.Context, r *model.Resource) (*model.Kind, error) {
	return loadOne(ctx, r, func(group []*model.Resource) ([]*model.Kind, error) {
		catalog, err := catalogOf(ctx)
		if err != nil {
			return nil, err
		}
		return xslices.Map(group, func(r *model.Resource) *model.Kind { return newKind(catalog, catalog.Get(r.GroupKind())) }), nil
	})
}

func (resourceResolver) Parent(ctx context.Context, r *model.Resource) (*model.Resource, error) {
	return loadOne(ctx, r, byUID(ctx, func(r *model.Resource) *uuid.UUID { return r.ParentUID }))
}

// byUID returns a function that loads the one resource, if any, that each member of a group points to.
func byUID[T any](ctx context.Context, uidOf func(T) *uuid.UUID) func([]T) ([]*model.Resource, error) {
	return func(group []T) ([]*model.Resource, error) {
		e, uids := executionOf(ctx), make([]uuid.UUID, 0, len(group))
		for _, member := range group {
			if uid := uidOf(member); uid != nil {
				uids = append(uids, *uid)
			}
		}
		found, err := e.store.GetEach(ctx, e.actor, uids, selected(ctx).needs())
		return xslices.Map(group, func(member T) *model.Resource { return newResource(found[orZero(uidOf(member))]) }), err
	}
}

// Owners leaves out those that are gone.
func (resourceResolver) Owners(ctx context.Context, r *model.Resource) ([]*model.Resource, error) {
	return loadList(ctx, r, func(group []*model.Resource) ([][]*model.Resource, error) {
		owners, err := buildLists(ctx, group, func(r *model.Resource) []uuid.UUID {
			return xslices.Map(r.OwnerReferences, func(ref resource.OwnerReference) uuid.UUID { return ref.UID })
		})
		if err != nil {
			return nil, err
		}
		e := executionOf(ctx)
		found, err := e.store.GetEach(ctx, e.actor, slices.Concat(owners...), selected(ctx).needs())
		return xslices.Map(owners, func(uids []uuid.UUID) []*model.Resource {
			list := xslices.Map(uids, func(uid uuid.UUID) *model.Resource { return newResource(found[uid]) })
			return slices.DeleteFunc(list, func(r *model.Resource) bool { return r == nil })
		}), err
	})
}

func (resourceResolver) Ancestors(ctx context.Context, r *model.Resource) ([]*model.Resource, error) {
	return loadList(ctx, r, func(group []*model.Resource) ([][]*model.Resource, error) {
		e := executionOf(ctx)
		ancestors, err := e.store.Ancestors(ctx, e.actor, storedOf(group), selected(ctx).needs())
		if err != nil {
			return nil, err
		}
		return buildLists(ctx, ancestors, newResources)
	})
}

func (resourceResolver) Children(ctx context.Context, r *model.Resource, filter *resource.Filter, sort []*resource.Sort, order resource.Order, first int, after *string) (*model.ResourceConnection, error) {
	return related(ctx, r, store.Children, filter, sort, order, first, after)
}

func (resourceResolver) Descendants(ctx context.Context, r *model.Resource, filter *resource.Filter, sort []*resource.Sort, order resource.Order, first int, after *string) (*model.ResourceConnection, error) {
	return related(ctx, r, store.Descendants, filter, sort, order, first, after)
}

func (resourceResolver) Dependents(ctx context.Context, r *model.Resource, filter *resource.Filter, sort []*resource.Sort, order resource.Order, first int, after *string) (*model.ResourceConnection, error) {
	return related(ctx, r, store.Dependents, filter, sort, order, first, after)
}

func related(ctx context.Context, r *model.Resource, relation store.Relation, filter *resource.Filter, sort []*resource.Sort, order resource.Order, first int, after *string) (*model.ResourceConnection, error) {
	return loadOne(ctx, r, func(group []*model.Resource) ([]*model.ResourceConnection, error) {
		e, q := executionOf(ctx), selected(ctx).query(filter, sort, order, first, after)
		pages, err := e.store.Related(ctx, e.actor, relation, uidsOf(group), q)
		return xslices.Map(pages, func(page *store.Page) *model.ResourceConnection { return model.NewConnection(page, q) }), err
	})
}

func uidsOf(group []*model.Resource) []uuid.UUID {
	return xslices.Map(group, func(r *model.Resource) uuid.UUID { return r.UID })
}

func (resourceResolver) Nodes(ctx context.Context, c *model.ResourceConnection) ([]*model.Resource, error) {
	return deriveList(ctx, c, func(c *model.ResourceConnection) []*model.Resource { return newResources(c.Found.Resources) })
}

func (resourceResolver) Edges(ctx context.Context, c *model.ResourceConnection) ([]*model.ResourceEdge, error) {
	return deriveList(ctx, c, func(c *model.ResourceConnection) []*model.ResourceEdge {
		edges := make([]*model.ResourceEdge, len(c.Found.Resources))
		for i, found := range c.Found.Resources {
			edges[i] = &model.ResourceEdge{Cursor: c.Found.Cursor(i), Found: found}
		}
		return edges
	})
}

func (resourceResolver) Node(ctx context.Context, e *model.ResourceEdge) (*model.Resource, error) {
	return deriveOne(ctx, e, func(e *model.ResourceEdge) *model.Resource { return newResource(e.Found) })
}
