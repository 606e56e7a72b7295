package client

import (
	"cmp"
	"context"
	"iter"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
)

const (
	resourcePageFields = `{ nodes ` + resourceFields + pageInfoFields + ` }`
	referencesFields   = `{ references { pointer value resource ` + resourceFields + ` } }`

	defaultGroups = 100
)

// Get returns one resource, which may be a tombstone, or a resource.NotFound error.
func (c *Client) Get(ctx context.Context, ref string) (*resource.Resource, error) {
	return fetchOf[resource.Resource](ctx, c, `query Get($ref: ID!) { it: resource(ref: $ref) `+resourceFields+` }`, map[string]any{"ref": ref})
}

// fetchOf is fetch for a query whose root field is the resource that the variable ref names.
func fetchOf[T any](ctx context.Context, c *Client, query string, variables map[string]any) (*T, error) {
	found, err := fetch[*T](ctx, c, request{Query: query, Variables: variables})
	if err != nil {
		return nil, err
	}
	if found == nil {
		return nil, resource.Errorf(resource.NotFound, "%s does not exist", variables["ref"])
	}
	return found, nil
}

// List yields the resources that match, tombstones included unless the filter leaves them out.
func (c *Client) List(ctx context.Context, filter resource.Filter, options ...ListOption) iter.Seq2[*resource.Resource, error] {
	const query = `query List($filter: ResourceFilter, $sort: [Sort!], $order: ResourceOrder!, $first: Int!, $after: String) {
		it: resources(filter: $filter, sort: $sort, order: $order, first: $first, after: $after) ` + resourcePageFields + ` }`
	o := newListOptions(options)
	return filtered(ctx, c, filter, o.sorts != nil, func(filter resource.Filter) iter.Seq2[*resource.Resource, error] {
		return rootList[*resource.Resource](ctx, c, query, map[string]any{"filter": filter, "sort": o.sorts, "order": o.order}, options)
	})
}

// Count returns how many resources match.
func (c *Client) Count(ctx context.Context, filter resource.Filter) (int, error) {
	const query = `query Count($filter: ResourceFilter) { it: resources(filter: $filter, first: 0) { totalCount } }`
	filter, err := c.withVersion(ctx, filter, false)
	if err != nil {
		return 0, err
	}
	found, err := fetch[struct{ TotalCount int }](ctx, c, request{Query: query, Variables: map[string]any{"filter": filter}})
	return found.TotalCount, err
}

// Groups counts the resources that match by their values, largest group first. A First of zero means 100.
func (c *Client) Groups(ctx context.Context, filter resource.Filter, grouping resource.Grouping) ([]resource.Group, error) {
	const query = `query Groups($filter: ResourceFilter, $by: [String!]!, $sum: [String!], $first: Int!) {
		it: resources(filter: $filter, first: 0) { groups(by: $by, sum: $sum, first: $first) { keys count sums } } }`
	filter, err := c.withVersion(ctx, filter, true)
	if err != nil {
		return nil, err
	}
	variables := map[string]any{"filter": filter, "by": append([]string{}, grouping.By...), "sum": grouping.Sum, "first": cmp.Or(grouping.First, defaultGroups)}
	found, err := fetch[struct{ Groups []resource.Group }](ctx, c, request{Query: query, Variables: variables})
	return found.Groups, err
}

// Children yields a resource's children that match.
func (c *Client) Children(ctx context.Context, ref string, filter resource.Filter, options ...ListOption) iter.Seq2[*resource.Resource, error] {
	return c.related(ctx, "children", ref, filter, options)
}

// Descendants yields a resource's children at every depth that match.
func (c *Client) Descendants(ctx context.Context, ref string, filter resource.Filter, options ...ListOption) iter.Seq2[*resource.Resource, error] {
	return c.related(ctx, "descendants", ref, filter, options)
}

// Dependents yields the resources that match and name this one as an owner.
func (c *Client) Dependents(ctx context.Context, ref string, filter resource.Filter, options ...ListOption) iter.Seq2[*resource.Resource, error] {
	return c.related(ctx, "dependents", ref, filter, options)
}

// UsedBy yields the resources that match and have a reference to this one.
func (c *Client) UsedBy(ctx context.Context, ref string, filter resource.Filter, options ...ListOption) iter.Seq2[*resource.Resource, error] {
	return c.related(ctx, "usedBy", ref, filter, options)
}

// References returns the values in a resource's spec that name other resources.
func (c *Client) References(ctx context.Context, ref string) ([]resource.Reference, error) {
	const query = `query References($ref: ID!) { it: resource(ref: $ref) ` + referencesFields + ` }`
	found, err := fetchOf[struct{ References []resource.Reference }](ctx, c, query, map[string]any{"ref": ref})
	if err != nil {
		return nil, err
	}
	return found.References, nil
}

// ReferencesOf is References for many resources, a page of them to a request. It returns a list for each ref, which is
// empty if that resource is gone.
func (c *Client) ReferencesOf(ctx context.Context, refs []string) ([][]resource.Reference, error) {
	type node struct{ References wireReferences }
	found, err := GetEach[node](ctx, c, refs, referencesFields)
	if err != nil {
		return nil, err
	}
	return xslices.Map(found, func(n node) []resource.Reference { return n.References }), nil
}

func (c *Client) related(ctx context.Context, field, ref string, filter resource.Filter, options []ListOption) iter.Seq2[*resource.Resource, error] {
	query := `query Related($ref: ID!, $filter: ResourceFilter, $sort: [Sort!], $order: ResourceOrder!, $first: Int!, $after: String) {
		it: resource(ref: $ref) { uid page: ` + field + `(filter: $filter, sort: $sort, order: $order, first: $first, after: $after) ` + resourcePageFields + ` } }`
	o := newListOptions(options)
	return filtered(ctx, c, filter, o.sorts != nil, func(filter resource.Filter) iter.Seq2[*resource.Resource, error] {
		return innerList[*resource.Resource](ctx, c, query, map[string]any{"ref": ref, "filter": filter, "sort": o.sorts, "order": o.order}, options)
	})
}

// History yields the recorded changes that match, newest first.
func (c *Client) History(ctx context.Context, filter resource.HistoryFilter, options ...ListOption) iter.Seq2[*resource.Change, error] {
	const query = `query History($filter: HistoryFilter, $first: Int!, $after: String) {
		it: history(filter: $filter, first: $first, after: $after) { nodes { ` + changeFields + ` resource ` + resourceFields + ` } ` + pageInfoFields + ` } }`
	return rootList[*resource.Change](ctx, c, query, map[string]any{"filter": filter}, options)
}

// Viewer returns who the token belongs to.
func (c *Client) Viewer(ctx context.Context) (resource.Actor, error) {
	return fetch[resource.Actor](ctx, c, request{Query: `query Viewer { it: viewer { subject role } }`})
}

// WatchCursor returns a cursor for a watch that misses nothing from this moment on.
func (c *Client) WatchCursor(ctx context.Context) (string, error) {
	return fetch[string](ctx, c, request{Query: `query WatchCursor { it: watchCursor }`})
}
