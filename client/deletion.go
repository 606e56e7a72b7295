package client

import (
	"context"
	"iter"

	"github.com/arbor-store/arbor/resource"
)

const dependencyPageFields = `{ nodes ` + dependencyFields + pageInfoFields + ` }`

// PendingDeletion yields the tombstones that match, oldest first. It is for operators.
func (c *Client) PendingDeletion(ctx context.Context, filter resource.Filter, options ...ListOption) iter.Seq2[*resource.Resource, error] {
	const query = `query PendingDeletion($filter: ResourceFilter, $first: Int!, $after: String) {
		it: pendingDeletion(filter: $filter, first: $first, after: $after) ` + resourcePageFields + ` }`
	return filtered(ctx, c, filter, false, func(filter resource.Filter) iter.Seq2[*resource.Resource, error] {
		return rootList[*resource.Resource](ctx, c, query, map[string]any{"filter": filter}, options)
	})
}

// DeletionBlockers yields the children, blocking dependents and users that must go before a resource can.
// It is for those who may delete it.
func (c *Client) DeletionBlockers(ctx context.Context, ref string, options ...ListOption) iter.Seq2[resource.Dependency, error] {
	const query = `query DeletionBlockers($ref: ID!, $first: Int!, $after: String) {
		it: resource(ref: $ref) { uid page: deletionBlockers(first: $first, after: $after) ` + dependencyPageFields + ` } }`
	return innerList[resource.Dependency](ctx, c, query, map[string]any{"ref": ref}, options)
}

// DeletionProgress says why a tombstone is still there, with up to the given number of causes. It
// returns nil for a live resource, and a resource.NotFound error once it is gone. It is for those who may delete it.
func (c *Client) DeletionProgress(ctx context.Context, ref string, causes int) (*resource.DeletionProgress, error) {
	const query = `query DeletionProgress($ref: ID!, $causes: Int!) { it: resource(ref: $ref) { deletionProgress {
		state requestedBy remaining hiddenCount origin ` + identityFields + ` finalizers { finalizer count }
		causes(first: $causes) { finalizer controller waitingSince protected resource ` + resourceFields + ` chain ` + dependencyFields + ` } } } }`
	found, err := fetchOf[struct{ DeletionProgress *resource.DeletionProgress }](ctx, c, query, map[string]any{"ref": ref, "causes": causes})
	if err != nil {
		return nil, err
	}
	return found.DeletionProgress, nil
}

// DeletionPreview counts what deleting a resource would take with it. Pass its Digest to Delete as
// PreviewDigest, so that the delete takes exactly that.
func (c *Client) DeletionPreview(ctx context.Context, ref string) (*resource.DeletionPreview, error) {
	const query = `query DeletionPreview($ref: ID!) { it: resource(ref: $ref) { deletionPreview {
		digest totalCount outsideSubtreeCount hiddenCount kinds { group kind count } finalizers { finalizer count }
		deletable protected ` + resourceFields + ` usedBy ` + resourceFields + ` } } }`
	found, err := fetchOf[struct{ DeletionPreview *resource.DeletionPreview }](ctx, c, query, map[string]any{"ref": ref})
	if err != nil {
		return nil, err
	}
	return found.DeletionPreview, nil
}

// DeletionPreviewResources yields what DeletionPreview counts, starting with what lies outside the subtree.
// It takes OfPreview.
func (c *Client) DeletionPreviewResources(ctx context.Context, ref string, options ...ListOption) iter.Seq2[resource.Dependency, error] {
	const query = `query DeletionPreviewResources($ref: ID!, $first: Int!, $after: String) {
		it: resource(ref: $ref) { uid preview: deletionPreview { digest page: resources(first: $first, after: $after) ` + dependencyPageFields + ` } } }`
	return innerList[resource.Dependency](ctx, c, query, map[string]any{"ref": ref}, options)
}

// Restore writes an earlier revision of a resource again. For one that is gone, it creates all that its latest deletion took.
func (c *Client) Restore(ctx context.Context, input resource.RestoreInput, options ...WriteOption) ([]resource.Result, error) {
	query := `mutation Restore($input: RestoreInput!, $dryRun: Boolean!) { it: restoreResource(input: $input, dryRun: $dryRun) ` + resultFields(options) + ` }`
	return fetch[[]resource.Result](ctx, c, newWrite(query, map[string]any{"input": input}, options))
}

// RemoveFinalizer takes a retired controller's finalizer off up to 10,000 resources that match. It
// is for operators.
func (c *Client) RemoveFinalizer(ctx context.Context, finalizer string, filter resource.Filter, options ...WriteOption) (resource.FinalizerRemoval, error) {
	const query = `mutation RemoveFinalizer($finalizer: String!, $filter: ResourceFilter!, $dryRun: Boolean!) {
		it: removeFinalizer(finalizer: $finalizer, filter: $filter, dryRun: $dryRun) { removed remaining } }`
	filter, err := c.withVersion(ctx, filter, false)
	if err != nil {
		return resource.FinalizerRemoval{}, err
	}
	return fetch[resource.FinalizerRemoval](ctx, c, newWrite(query, map[string]any{"finalizer": finalizer, "filter": filter}, options))
}
