package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
)

// Transact runs the operations in order, all or none. Later ones see the effects of earlier ones.
// References are looked up before each delete and at the end, so they may name what a later operation creates.
// The error of a refused operation has its index in Operation.
func (s *Store) Transact(ctx context.Context, actor resource.Actor, operations []resource.Operation, options ...WriteOption) ([]resource.Result, error) {
	steps, err := newSteps(actor, operations)
	if err != nil {
		return nil, err
	}
	return s.writeAll(ctx, actor, steps, options)
}

func newSteps(actor resource.Actor, operations []resource.Operation) (steps []step, err error) {
	if err := cmp.Or(actor.Validate(), resource.CheckLimit("operations in a transaction", len(operations), resource.MaxOperations)); err != nil {
		return nil, err
	}
	steps = make([]step, len(operations))
	for i, operation := range operations {
		if steps[i], err = newStep(actor, operation); err != nil {
			return nil, atOperation(i, err)
		}
	}
	return steps, nil
}

func (s *Store) writeAll(ctx context.Context, actor resource.Actor, steps []step, options []WriteOption) ([]resource.Result, error) {
	lighten(options, steps...)
	results := make([]resource.Result, len(steps))
	err := s.transact(ctx, workOf(ctx, actor, options, func(t *tx) error {
		return t.runAll(ctx, actor, steps, results)
	}))
	if err != nil {
		return nil, err
	}
	return results, nil
}

func (t *tx) runAll(ctx context.Context, actor resource.Actor, steps []step, results []resource.Result) error {
	jobs := xslices.Map(steps, func(s step) job { return job{actor, s} })
	if err := t.prepare(ctx, jobs...); err != nil {
		return err
	}
	startedFrom := 0
	t.unbound = &unbound{byUser: map[uuid.UUID]*binding{}}
	for i, one := range steps {
		_, deletes := one.(*deleteStep)
		if deletes {
			if err := t.bindAll(ctx); err != nil {
				return err
			}
		}
		t.unbound.operation = i
		// An earlier run of the transaction has paid for the steps that it got through.
		paid := results[i].Outcome != ""
		result, err := one.run(ctx, t, actor)
		if err != nil {
			return atOperation(i, err)
		}
		results[i] = result
		// No limit refuses a deletion.
		if result.Before != nil && !deletes {
			size := SizeOf(result.Before)
			startedFrom += size
			if startedFrom > resource.MaxTransactionBytes {
				return resource.Errorf(resource.TooLarge, "the transaction's resources are past the limit of %d bytes together: split it", resource.MaxTransactionBytes)
			}
			if !paid {
				if err := t.spender.Budget.Spend(size); err != nil {
					return err
				}
			}
		}
		// The next step must see new kinds. Planning all the rest can wait for the end of a run of definitions.
		if rest := jobs[i+1:]; len(rest) > 0 && t.replan {
			t.replan = cmp.Or(result.After, result.Before).GroupKind() == resource.DefinitionKind
			if t.replan {
				rest = rest[:1]
			}
			if err := t.prepare(ctx, rest...); err != nil {
				return err
			}
		}
	}
	return t.bindAll(ctx)
}

func newStep(actor resource.Actor, op resource.Operation) (step, error) {
	given := slices.Concat(
		offer(op.Create, newCreateStep), offer(op.Update, newUpdateStep), offer(op.Apply, newApplyStep),
		offer(op.Patch, newPatchStep), offer(op.Delete, newDeleteStep), offer(op.UpdateStatus, newStatusStep(actor)),
		offer(op.ClearStatus, newClearStatusStep(actor)), offer(op.UpdateFinalizers, newFinalizersStep),
	)
	if len(given) != 1 {
		return nil, resource.Invalidf("/operations", "an operation must have exactly one field, and this one has %d", len(given))
	}
	return given[0]()
}

// offer returns the maker of a step, if its input is given.
func offer[Input any, S step](input *Input, newStep func(Input) (S, error)) []func() (step, error) {
	if input == nil {
		return nil
	}
	return []func() (step, error){func() (step, error) { return newStep(*input) }}
}

// atOperation names the step that a coded error belongs to. Others are not any one step's doing.
func atOperation(i int, err error) error {
	coded, ok := errors.AsType[*resource.Error](err)
	if !ok {
		return err
	}
	named := *coded
	named.Operation, named.Message = &i, fmt.Sprintf("operation %d: %s", i, coded.Message)
	return &named
}
