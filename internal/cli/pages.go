package cli

import (
	"context"
	"iter"

	"github.com/arbor-store/arbor/resource"
)

// outline lists resources, parents first, with only the given fields, which is much faster than with their specs.
func (a *app) outline(ctx context.Context, filter resource.Filter, fields string) iter.Seq2[*resource.Resource, error] {
	return pages[*resource.Resource](ctx, a, filter, `query($filter: ResourceFilter, $after: String) {
		page: resources(filter: $filter, first: 1000, after: $after) {
			nodes { `+fields+` }
			pageInfo { hasNextPage endCursor } } }`)
}

// pages runs a query with $filter and $after to the end of the connection that it calls page.
func pages[T any](ctx context.Context, a *app, filter resource.Filter, query string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for variables := map[string]any{"filter": filter}; ; {
			var out struct {
				Page struct {
					Nodes    []T
					PageInfo struct {
						HasNextPage bool
						EndCursor   string
					}
				}
			}
			if err := a.client.Do(ctx, query, variables, &out); err != nil {
				yield(*new(T), err)
				return
			}
			for _, node := range out.Page.Nodes {
				if !yield(node, nil) {
					return
				}
			}
			if variables["after"] = out.Page.PageInfo.EndCursor; !out.Page.PageInfo.HasNextPage {
				return
			}
		}
	}
}
