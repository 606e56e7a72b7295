package graph

import (
	"context"

	"github.com/99designs/gqlgen/graphql"

	"github.com/arbor-store/arbor/graph/generated"
	"github.com/arbor-store/arbor/graph/internal/batch"
	"github.com/arbor-store/arbor/graph/model"
	"github.com/arbor-store/arbor/resource"
)

// resolvers is the root of all resolvers. They find the store and the actor in their context.
type resolvers struct{}

func (resolvers) Query() generated.QueryResolver               { return queryResolver{} }
func (resolvers) Mutation() generated.MutationResolver         { return mutationResolver{} }
func (resolvers) Subscription() generated.SubscriptionResolver { return subscriptionResolver{} }
func (resolvers) WatchEvent() generated.WatchEventResolver     { return watchEventResolver{} }
func (resolvers) Rejection() generated.RejectionResolver       { return rejectionResolver{} }
func (resolvers) DeletionProgress() generated.DeletionProgressResolver {
	return deletionProgressResolver{}
}
func (resolvers) DeletionCause() generated.DeletionCauseResolver { return deletionCauseResolver{} }
func (resolvers) DeletionPreview() generated.DeletionPreviewResolver {
	return deletionPreviewResolver{}
}
func (resolvers) ResourceFilter() generated.ResourceFilterResolver { return filterResolver{} }
func (resolvers) WriteResult() generated.WriteResultResolver       { return writeResultResolver{} }
func (resolvers) Resource() generated.ResourceResolver             { return resourceResolver{} }
func (resolvers) ResourceConnection() generated.ResourceConnectionResolver {
	return resourceConnectionResolver{}
}
func (resolvers) ResourceEdge() generated.ResourceEdgeResolver { return resourceEdgeResolver{} }
func (resolvers) Dependency() generated.DependencyResolver     { return dependencyResolver{} }
func (resolvers) DependencyConnection() generated.DependencyConnectionResolver {
	return dependencyConnectionResolver{}
}

func (resolvers) DependencyEdge() generated.DependencyEdgeResolver { return dependencyEdgeResolver{} }
func (resolvers) Kind() generated.KindResolver                     { return kindResolver{} }
func (resolvers) KindVersion() generated.KindVersionResolver       { return kindVersionResolver{} }

// load resolves the current field for m's whole group, once.
func load[T batch.Grouped[T], R any](ctx context.Context, m T, all func([]T) ([]R, error)) (R, error) {
	return batch.Load(m, graphql.GetFieldContext(ctx).Field.Alias, all)
}

// loadOne is load for a field that holds one object, or nil. The objects form the next group.
func loadOne[T batch.Grouped[T], R batch.Grouped[R]](ctx context.Context, m T, all func([]T) ([]R, error)) (R, error) {
	return load(ctx, m, func(members []T) ([]R, error) {
		found, err := all(members)
		batch.Group(found)
		return found, err
	})
}

// loadList is load for a field that holds a list of objects, which form the next group.
func loadList[T batch.Grouped[T], R batch.Grouped[R]](ctx context.Context, m T, all func([]T) ([][]R, error)) ([]R, error) {
	return load(ctx, m, func(members []T) ([][]R, error) {
		found, err := all(members)
		batch.Group(found...)
		return found, err
	})
}

// each turns a function of one member that needs no statement into one of a group.
func each[T, R any](one func(T) R) func([]T) ([]R, error) {
	return func(members []T) ([]R, error) { return convert(members, one), nil }
}

// grouped makes a group of a list that a root field returns.
func grouped[T batch.Grouped[T]](list []T) []T {
	batch.Group(list)
	return list
}

// alone makes a group of one.
func alone[T batch.Grouped[T]](m T) T { return grouped([]T{m})[0] }

func convert[From, To any](items []From, one func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = one(item)
	}
	return converted
}

func newResource(r *resource.Resource) *model.Resource {
	if r == nil {
		return nil
	}
	return &model.Resource{Resource: r}
}

func newResources(list []*resource.Resource) []*model.Resource { return convert(list, newResource) }

func orZero[T any](p *T) (value T) {
	if p != nil {
		return *p
	}
	return value
}
