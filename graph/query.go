package graph

import (
	"context"
	"errors"

	"github.com/arbor-store/arbor/graph/model"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

func (queryResolver) Resource(ctx context.Context, ref string) (*model.Resource, error) {
	e := executionOf(ctx)
	found, err := e.store.GetFields(ctx, e.actor, ref, selected(ctx).needs())
	return alone(newResource(found)), nullIfNotFound(err)
}

func nullIfNotFound(err error) error {
	if errors.Is(err, resource.NotFound) {
		return nil
	}
	return err
}

func (q queryResolver) Node(ctx context.Context, id string) (model.Node, error) {
	found, err := q.Resource(ctx, id)
	if found == nil {
		return nil, err
	}
	return found, nil
}

func (queryResolver) Resources(ctx context.Context, filter *resource.Filter, sort []*resource.Sort, order resource.Order, first int, after *string) (*model.ResourceConnection, error) {
	return connect(ctx, (*store.Store).List, selected(ctx).query(filter, sort, order, first, after))
}

func (queryResolver) PendingDeletion(ctx context.Context, filter *resource.Filter, first int, after *string) (*model.ResourceConnection, error) {
	return connect(ctx, (*store.Store).PendingDeletion, selected(ctx).query(filter, nil, "", first, after))
}

func connect(ctx context.Context, list func(*store.Store, context.Context, resource.Actor, store.Query) (*store.Page, error), q store.Query) (*model.ResourceConnection, error) {
	e := executionOf(ctx)
	page, err := list(e.store, ctx, e.actor, q)
	if err != nil {
		return nil, err
	}
	return alone(model.NewConnection(page, q)), nil
}

func (queryResolver) Kinds(ctx context.Context) ([]*model.Kind, error) {
	catalog, err := catalogOf(ctx)
	if err != nil {
		return nil, err
	}
	return grouped(newKinds(catalog, catalog.All())), nil
}

func (queryResolver) Kind(ctx context.Context, name string) (*model.Kind, error) {
	catalog, err := catalogOf(ctx)
	if err != nil {
		return nil, err
	}
	kind, err := catalog.Find(name)
	return alone(newKind(catalog, kind)), nullIfNotFound(err)
}

func (queryResolver) Viewer(ctx context.Context) (*model.Identity, error) {
	return &model.Identity{Actor: &executionOf(ctx).actor}, nil
}

// Finalizer refuses the empty string, which would pass for no condition and widen the filter.
func (queryResolver) Finalizer(_ context.Context, filter *resource.Filter, finalizer *string) error {
	if isEmpty(finalizer) {
		return resource.Invalidf("/filter/finalizer", "cannot be empty: name a finalizer, or leave it out")
	}
	filter.Finalizer = orZero(finalizer)
	return nil
}
