package client

import (
	"context"
	"slices"

	"github.com/arbor-store/arbor/resource"
)

// WriteOption adjusts a write.
type WriteOption int

const (
	// DryRun runs every check and keeps nothing.
	DryRun WriteOption = iota + 1
	// OutcomeOnly leaves Before and After out of each result, and so the object that a typed write returns is nil.
	// A write of a status or of finalizers then costs the same however large the spec is.
	OutcomeOnly
)

func newWrite(query string, variables map[string]any, options []WriteOption) request {
	dryRun := slices.Contains(options, DryRun)
	variables["dryRun"] = dryRun
	return request{Query: query, Variables: variables, write: !dryRun}
}

func resultFields(options []WriteOption) string {
	if slices.Contains(options, OutcomeOnly) {
		return `{ outcome kept }`
	}
	return `{ outcome kept before ` + resourceFields + ` after ` + resourceFields + ` }`
}

func (c *Client) write(ctx context.Context, field, inputType string, input any, options []WriteOption) (resource.Result, error) {
	query := `mutation ` + field + `($input: ` + inputType + `!, $dryRun: Boolean!) { it: ` + field + `(input: $input, dryRun: $dryRun) ` + resultFields(options) + ` }`
	return fetch[resource.Result](ctx, c, newWrite(query, map[string]any{"input": input}, options))
}

// Create creates a resource at revision 1.
func (c *Client) Create(ctx context.Context, input resource.CreateInput, options ...WriteOption) (resource.Result, error) {
	return c.write(ctx, "createResource", "CreateInput", input, options)
}

// Update replaces what the caller controls, if the input's revision is still current.
func (c *Client) Update(ctx context.Context, input resource.UpdateInput, options ...WriteOption) (resource.Result, error) {
	return c.write(ctx, "updateResource", "UpdateInput", input, options)
}

// Apply creates the resource, or updates the one that has its name.
func (c *Client) Apply(ctx context.Context, input resource.ApplyInput, options ...WriteOption) (resource.Result, error) {
	return c.write(ctx, "applyResource", "ApplyInput", input, options)
}

// Patch merges changes into the latest revision.
func (c *Client) Patch(ctx context.Context, input resource.PatchInput, options ...WriteOption) (resource.Result, error) {
	return c.write(ctx, "patchResource", "PatchInput", input, options)
}

// Delete deletes a resource, its children and everything that it owns.
func (c *Client) Delete(ctx context.Context, input resource.DeleteInput, options ...WriteOption) (resource.Result, error) {
	return c.write(ctx, "deleteResource", "DeleteInput", input, options)
}

// UpdateStatus replaces the caller's slot under status.controllers.
func (c *Client) UpdateStatus(ctx context.Context, input resource.StatusInput, options ...WriteOption) (resource.Result, error) {
	return c.write(ctx, "updateStatus", "StatusInput", input, options)
}

// ClearStatus removes a slot from status.controllers.
func (c *Client) ClearStatus(ctx context.Context, input resource.ClearStatusInput, options ...WriteOption) (resource.Result, error) {
	return c.write(ctx, "clearStatus", "ClearStatusInput", input, options)
}

// UpdateFinalizers removes, then adds, finalizers.
func (c *Client) UpdateFinalizers(ctx context.Context, input resource.FinalizersInput, options ...WriteOption) (resource.Result, error) {
	return c.write(ctx, "updateFinalizers", "FinalizersInput", input, options)
}

// Transact runs the operations in order, all or none. An error's Operation names the step that failed.
// Deletes past resource.MaxDeletedBytes have an Outcome, but neither Before nor After.
func (c *Client) Transact(ctx context.Context, operations []resource.Operation, options ...WriteOption) ([]resource.Result, error) {
	query := `mutation Transact($operations: [Operation!]!, $dryRun: Boolean!) {
		it: transaction(operations: $operations, dryRun: $dryRun) ` + resultFields(options) + ` }`
	req := newWrite(query, map[string]any{"operations": append([]resource.Operation{}, operations...)}, options)
	req.harmless = func(e wireError) bool { return isOmittedSnapshot(e, operations) }
	return fetch[[]resource.Result](ctx, c, req)
}

// isOmittedSnapshot matches the error at it/INDEX/before/manifest, or after, of a delete that was
// carried out and had no room for its content.
func isOmittedSnapshot(e wireError, operations []resource.Operation) bool {
	if e.Extensions.Code != resource.TooLarge || len(e.Path) != 4 || e.Path[3] != "manifest" {
		return false
	}
	index, isIndex := e.Path[1].(float64)
	return isIndex && index >= 0 && int(index) < len(operations) && operations[int(index)].Delete != nil
}

// PruneApplied runs a transaction, and in the same one deletes what a manager has applied before and no longer does. A dry run is its preview.
func (c *Client) PruneApplied(ctx context.Context, input resource.PruneInput, options ...WriteOption) (resource.PruneResult, error) {
	query := `mutation Prune($input: PruneInput!, $dryRun: Boolean!) { it: prune(input: $input, dryRun: $dryRun) {
		digest pruned cascaded hiddenCount spared { path reason } results ` + resultFields(options) + ` } }`
	return fetch[resource.PruneResult](ctx, c, newWrite(query, map[string]any{"input": input}, options))
}
