package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/pg"
)

// TombstonesPerPass is the most that one pass of the collector marks.
const TombstonesPerPass = tombstonesPerPass

// Held is a write that has been sent and holds its locks, in a transaction that is still open.
type Held struct {
	resource.Result
	t            testing.TB
	verdict, end chan error
}

var errAbandoned = errors.New("the test rolled the write back")

// Hold runs the writes that inputs of package resource describe, and stops short of the commit.
// The end of the test rolls them back. The Result is that of the last. A rebuild that they call for is left to others.
func (s *Store) Hold(t testing.TB, actor resource.Actor, inputs ...any) *Held {
	t.Helper()
	steps := xslices.Map(inputs, func(input any) step {
		one, err := stepFor(actor, input)
		require.NoError(t, err)
		return one
	})
	ctx, h, open := t.Context(), &Held{t: t, verdict: make(chan error), end: make(chan error, 1)}, make(chan struct{}, 1)
	go func() {
		h.end <- s.transact(ctx, workOf(ctx, resource.Operator(uuid.NewString()), nil, func(tx *tx) (err error) {
			results := make([]resource.Result, len(steps))
			if err = tx.runAll(ctx, actor, steps, results); err != nil {
				return err
			}
			h.Result, tx.startedRebuild = results[len(steps)-1], false
			tx.flush()
			if err = tx.Send(ctx); err != nil {
				return err
			}
			open <- struct{}{}
			select {
			case err = <-h.verdict:
				return err
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}))
	}()
	select {
	case <-open:
	case err := <-h.end:
		t.Fatalf("the write to hold was refused: %v", err)
	}
	return h
}

// Commit ends the transaction and keeps the write.
func (h *Held) Commit() {
	h.t.Helper()
	h.verdict <- nil
	require.NoError(h.t, <-h.end)
}

// Rollback ends the transaction and keeps nothing.
func (h *Held) Rollback() {
	h.t.Helper()
	h.verdict <- errAbandoned
	require.ErrorIs(h.t, <-h.end, errAbandoned)
}

func stepFor(actor resource.Actor, input any) (step, error) {
	switch in := input.(type) {
	case resource.CreateInput:
		return newCreateStep(in)
	case resource.UpdateInput:
		return newUpdateStep(in)
	case resource.ApplyInput:
		return newApplyStep(in)
	case resource.DeleteInput:
		return newDeleteStep(in)
	case resource.StatusInput:
		return newStatusStep(actor)(in)
	case resource.FinalizersInput:
		return newFinalizersStep(in)
	default:
		return nil, fmt.Errorf("%T is not a write", input)
	}
}

// PauseWrites makes light writes queue up, as they do while every batch is under way. waiting counts
// them, and resume runs them together.
func (s *Store) PauseWrites() (waiting func() int, resume func()) { return s.writes.Pause() }

// PanicInBatches makes every shared transaction panic.
func (s *Store) PanicInBatches() {
	s.writes.Run = func(context.Context, []sharedJob) ([]answer, error) { panic("staged") }
}

// DelayBatch stops the next shared transaction between its start and its first statement, until proceed is called.
func (s *Store) DelayBatch() (started <-chan struct{}, proceed func()) {
	paused, resumed := make(chan struct{}), make(chan struct{})
	s.writes.Run = func(ctx context.Context, jobs []sharedJob) ([]answer, error) {
		close(paused)
		<-resumed
		return s.writeTogether(ctx, jobs)
	}
	return paused, func() { close(resumed) }
}

// PauseGets is PauseWrites for gets.
func (s *Store) PauseGets() (waiting func() int, resume func()) { return s.gets.Pause() }

// HoldNumbering takes the numbering lock, as another process would in the middle of a pass.
func (s *Store) HoldNumbering(t testing.TB) (release func()) {
	holder, err := s.pool.Begin(t.Context(), "holder", 0)
	require.NoError(t, err)
	release = sync.OnceFunc(func() { holder.Close(t.Context()) })
	t.Cleanup(release)
	holder.Queue(`SELECT pg_advisory_xact_lock($1, $2)`, pg.LockSpace, pg.LockNumbering)
	require.NoError(t, holder.Send(t.Context()))
	return release
}

// TraceGuesses returns a function that says, of each guess since it was last called, whether it was right. It is for one writer at a time.
func (s *Store) TraceGuesses() func() []bool {
	var outcomes []bool
	s.guesses.Run = func(ctx context.Context, guesses []guess) ([]bool, error) {
		right, err := s.storeGuesses(ctx, guesses)
		outcomes = append(outcomes, right...)
		return right, err
	}
	return func() []bool {
		defer func() { outcomes = nil }()
		return outcomes
	}
}

// PauseGuesses is PauseWrites for guesses.
func (s *Store) PauseGuesses() (waiting func() int, resume func()) { return s.guesses.Pause() }
