package graph

import (
	"context"

	"github.com/google/uuid"

	"github.com/arbor-store/arbor/graph/model"
	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

func (mutationResolver) CreateResource(ctx context.Context, input resource.CreateInput, dryRun bool) (*model.WriteResult, error) {
	return mutate(ctx, (*store.Store).Create, input, dryRun)
}

func (mutationResolver) UpdateResource(ctx context.Context, input resource.UpdateInput, dryRun bool) (*model.WriteResult, error) {
	return mutate(ctx, (*store.Store).Update, input, dryRun)
}

func (mutationResolver) ApplyResource(ctx context.Context, input resource.ApplyInput, dryRun bool) (*model.WriteResult, error) {
	return mutate(ctx, (*store.Store).Apply, input, dryRun)
}

func (mutationResolver) PatchResource(ctx context.Context, input resource.PatchInput, dryRun bool) (*model.WriteResult, error) {
	return mutate(ctx, (*store.Store).Patch, input, dryRun)
}

func (mutationResolver) DeleteResource(ctx context.Context, input resource.DeleteInput, dryRun bool) (*model.WriteResult, error) {
	return mutate(ctx, (*store.Store).Delete, input, dryRun)
}

func (mutationResolver) UpdateStatus(ctx context.Context, input resource.StatusInput, dryRun bool) (*model.WriteResult, error) {
	return mutate(ctx, (*store.Store).UpdateStatus, input, dryRun)
}

func (mutationResolver) ClearStatus(ctx context.Context, input resource.ClearStatusInput, dryRun bool) (*model.WriteResult, error) {
	return mutate(ctx, (*store.Store).ClearStatus, input, dryRun)
}

func (mutationResolver) UpdateFinalizers(ctx context.Context, input resource.FinalizersInput, dryRun bool) (*model.WriteResult, error) {
	return mutate(ctx, (*store.Store).UpdateFinalizers, input, dryRun)
}

func (mutationResolver) Transaction(ctx context.Context, operations []*resource.Operation, dryRun bool) ([]*model.WriteResult, error) {
	e := executionOf(ctx)
	results, err := e.store.Transact(ctx, e.actor, xslices.Map(operations, orZero), writeOptions(dryRun, selected(ctx))...)
	return newWriteResults(results, dryRun), err
}

func (mutationResolver) RestoreResource(ctx context.Context, input resource.RestoreInput, dryRun bool) ([]*model.WriteResult, error) {
	e := executionOf(ctx)
	results, err := e.store.Restore(ctx, e.actor, input, writeOptions(dryRun, selected(ctx))...)
	return newWriteResults(results, dryRun), err
}

func (mutationResolver) Prune(ctx context.Context, input resource.PruneInput, dryRun bool) (*model.PruneResult, error) {
	e := executionOf(ctx)
	result, err := e.store.PruneApplied(ctx, e.actor, input, writeOptions(dryRun, selected(ctx).of("results"))...)
	return &model.PruneResult{PruneResult: result, Results: newWriteResults(result.Results, dryRun)}, err
}

func newWriteResults(results []resource.Result, dryRun bool) []*model.WriteResult {
	return grouped(xslices.Map(results, func(result resource.Result) *model.WriteResult { return newWriteResult(result, dryRun) }))
}

type writeMethod[Input any] func(*store.Store, context.Context, resource.Actor, Input, ...store.WriteOption) (resource.Result, error)

func mutate[Input any](ctx context.Context, write writeMethod[Input], input Input, dryRun bool) (*model.WriteResult, error) {
	e := executionOf(ctx)
	result, err := write(e.store, ctx, e.actor, input, writeOptions(dryRun, selected(ctx))...)
	if err != nil {
		return nil, err
	}
	return alone(newWriteResult(result, dryRun)), nil
}

func dryRunOptions(dryRun bool) []store.WriteOption {
	if dryRun {
		return []store.WriteOption{store.DryRun}
	}
	return nil
}

// writeOptions takes what is asked of each WriteResult.
func writeOptions(dryRun bool, asked selection) []store.WriteOption {
	options := dryRunOptions(dryRun)
	if needs := asked.of("resource").needs() | asked.of("before").needs() | asked.of("after").needs(); needs&store.ContentFields == 0 {
		options = append(options, store.WithoutContent)
	}
	return options
}

func newWriteResult(result resource.Result, dryRun bool) *model.WriteResult {
	w := &model.WriteResult{Outcome: result.Outcome, Before: model.NewSnapshot(result.Before), After: model.NewSnapshot(result.After), Kept: result.Kept}
	if !dryRun {
		w.Stored = result.After
	}
	return w
}

func (mutationResolver) Resource(ctx context.Context, w *model.WriteResult) (*model.Resource, error) {
	return loadOne(ctx, w, func(group []*model.WriteResult) ([]*model.Resource, error) {
		if len(group) == 1 {
			return []*model.Resource{newResource(w.Stored)}, nil
		}
		// A later step of the transaction may have changed or removed it.
		return byUID(ctx, func(w *model.WriteResult) *uuid.UUID {
			if w.Stored == nil {
				return nil
			}
			return &w.Stored.UID
		})(group)
	})
}
