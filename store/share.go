package store

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/batch"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/schema"
)

// A shared transaction gives up quickly on a lock, and its steps then go alone: a row that one caller
// must wait for holds up no other.
const sharedPatience = 25 * time.Millisecond

// maxSharedBytes keeps large values out of shared transactions, where everyone would wait for them.
const maxSharedBytes = 128 << 10

// Both of these mean that a shared transaction kept nothing of a step, which should run in its own.
var (
	errGoAlone      = errors.New("the step cannot share a transaction")
	errSharedFailed = errors.New("the shared transaction failed")
)

var sharedOptions = txOptions{subject: "system:writes", shared: true, patience: sharedPatience, validation: schema.Brief}

type answer struct {
	result resource.Result
	err    error
	// change is set if the step has updated a resource.
	change *change
}

// share runs a light step in one transaction with those of other callers. Nobody is answered before the commit.
func (s *Store) share(ctx context.Context, j sharedJob) (resource.Result, error) {
	if g, result, ok := s.guess(ctx, j); ok {
		switch right, err := s.guesses.Do(ctx, g); {
		case err != nil:
			return resource.Result{}, sharedError(ctx, err)
		case right:
			s.recent.note(g.change)
			return result, nil
		}
	}
	a, err := s.writes.Do(ctx, j)
	if err != nil {
		return resource.Result{}, sharedError(ctx, err)
	}
	if c := a.change; c != nil && c.kind == resource.ChangeStatusUpdated && !c.after.HasContent() {
		s.recent.note(c)
	}
	return a.result, a.err
}

// sharedError is what the failure of a shared transaction means to one of its callers.
func sharedError(ctx context.Context, err error) error {
	switch coded, _ := errors.AsType[*resource.Error](err); {
	case errors.Is(err, batch.ErrAbandoned):
		return pg.UnknownOutcome(context.Cause(ctx))
	case coded != nil && coded.OutcomeUnknown:
		return err
	default:
		return errSharedFailed
	}
}

func (s *Store) writeTogether(ctx context.Context, writes []sharedJob) ([]answer, error) {
	answers := make([]answer, len(writes))
	return answers, s.attempt(ctx, sharedOptions, func(t *tx) error {
		checkTurn := t.queueTurns(xslices.Map(writes, func(w sharedJob) turn { return w.turn })...)
		if err := t.prepare(ctx, xslices.Map(writes, func(w sharedJob) job { return w.job })...); err != nil {
			return err
		}
		for i, w := range writes {
			if answers[i].err = checkTurn(w.turn); answers[i].err != nil {
				continue
			}
			result, err := w.step.run(ctx, t, w.actor)
			if _, refused := errors.AsType[*resource.Error](err); err != nil && !refused && !errors.Is(err, errGoAlone) {
				return err
			}
			answers[i] = answer{result: result, err: err}
			if result.Outcome == resource.Updated {
				answers[i].change = t.latest[result.After.UID]
			}
		}
		return nil
	})
}

// noteSharedFailure makes known what no caller hears of, since each then runs its step alone.
func (s *Store) noteSharedFailure(ctx context.Context, err error) {
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
	case pg.RaceOf(err) != pg.NoRace, errors.Is(err, errGoAlone):
		s.sharedConflicts.Add(1)
	default:
		s.sharedFailures.Add(1)
		s.log.WarnContext(ctx, "shared transaction failed", slog.Any("error", err))
	}
}
