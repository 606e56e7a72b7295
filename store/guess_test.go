package store_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

// report writes a status so that the next can be guessed.
func (w *world) report(actor resource.Actor, r *resource.Resource, status string) resource.Result {
	w.t.Helper()
	return w.do(actor, statusOf(r, status), store.WithoutContent)
}

func TestStatusIsGuessedUntilSomeoneElseWrites(t *testing.T) {
	w := newWorld(t)
	blue, other, outcomes := w.Widget(w.acme, "blue"), w.replica(), w.Store.TraceGuesses()
	n := 0
	want := func(guesses ...bool) {
		t.Helper()
		n++
		w.report(controller, blue, fmt.Sprint(n))
		require.Equal(t, guesses, outcomes())
	}
	want()
	want(true)
	want(true)
	other.SetStatus(blue, `"elsewhere"`)
	want(false)
	other.SetStatus(blue, `"again"`)
	want()
	want()
	want(true)
	require.JSONEq(t, fmt.Sprintf(`{"controllers": {%q: 7, %q: "again"}}`, controller.Slot(), ops.Slot()), string(w.Get(blue).Status))
	require.Len(t, w.recorded()[blue.UID], 10)
}

func TestGuessAnswersNothingByItself(t *testing.T) {
	for name, test := range map[string]func(w, other *world, blue *resource.Resource){
		"a status that only seems unchanged": func(w, other *world, blue *resource.Resource) {
			other.report(controller, blue, `2`)
			require.Equal(w.t, resource.Updated, w.report(controller, blue, `1`).Outcome)
		},
		"a revision that only seems wrong": func(w, other *world, blue *resource.Resource) {
			input := statusOf(blue, `3`)
			input.Revision = &other.report(controller, blue, `2`).After.Revision
			w.do(controller, input, store.WithoutContent)
		},
		"a revision that only seems right": func(w, other *world, blue *resource.Resource) {
			other.report(controller, blue, `2`)
			_, err := w.try(controller, resource.StatusInput{Ref: blue.Path, Revision: new(int64(2)), Status: []byte(`3`)}, store.WithoutContent)
			require.ErrorIs(w.t, err, resource.Conflict)
		},
		"a controller that is no longer listed": func(w, other *world, blue *resource.Resource) {
			other.do(ops, other.redefinition("widgets", func(d *resource.DefinitionSpec) { d.AllowedStatusControllerIDs = nil }))
			_, err := w.try(controller, statusOf(blue, `2`), store.WithoutContent)
			require.Error(w.t, err)
			require.EqualValues(w.t, 2, w.Get(blue).Revision)
		},
		"another resource at the path": func(w, other *world, blue *resource.Resource) {
			other.Delete(blue)
			again := other.Widget(w.acme, "blue")
			require.Equal(w.t, again.UID, w.do(controller, resource.StatusInput{Ref: blue.Path, Status: []byte(`2`)}, store.WithoutContent).After.UID)
		},
		"a restored database": func(w, _ *world, blue *resource.Resource) {
			w.exec(`UPDATE resource_store.resources SET status = '{"controllers": {"twin": 1}}', updated_at = now() WHERE uid = $1`, blue.UID)
			require.Contains(w.t, string(w.report(controller, blue, `2`).After.Status), "twin")
		},
		"a turn that has ended": func(w, _ *world, blue *resource.Resource) {
			ctx := store.WithFence(context.Background(), resource.Fence{Name: "leader", Number: 1})
			_, err := w.Store.UpdateStatus(ctx, controller, statusOf(blue, `2`), store.WithoutContent)
			require.ErrorIs(w.t, err, resource.LeaseLost)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			blue := w.Widget(w.acme, "blue")
			w.report(controller, blue, `1`)
			test(w, w.replica(), blue)
		})
	}
}

func TestGuessWaitsForAWriterAndThenMisses(t *testing.T) {
	w := newWorld(t)
	blue := w.Widget(w.acme, "blue")
	w.report(controller, blue, `1`)
	held := w.Store.Hold(t, ops, statusOf(blue, `"held"`))
	var writing sync.WaitGroup
	writing.Go(func() {
		_, err := w.try(controller, statusOf(blue, `2`), store.WithoutContent)
		assert.NoError(t, err)
	})
	storetest.Await(t, "the write waits", func() bool { return w.lockWaiters() > 0 })
	held.Commit()
	writing.Wait()
	require.JSONEq(t, fmt.Sprintf(`{"controllers": {%q: 2, %q: "held"}}`, controller.Slot(), ops.Slot()), string(w.Get(blue).Status))
}

func TestGuessedWritesLeaveWhatOrdinaryOnesDo(t *testing.T) {
	w, d := newWorld(t), dice{rand.New(rand.NewPCG(4, 19))}
	ordinary, guessed := w.Widget(w.acme, "one", finalized), w.Widget(w.acme, "two", finalized)
	other, outcomes := w.replica(), w.Store.TraceGuesses()
	for step := range 200 {
		actor, slot, choice := oneOf(d, []resource.Actor{ops, controller}), d.slot(), d.IntN(12)
		for r, options := range map[*resource.Resource][]store.WriteOption{ordinary: nil, guessed: {store.WithoutContent}} {
			switch {
			case step == 150:
				other.Delete(r)
			case choice == 0 && step < 150:
				other.do(ops, rewrite(other.Get(r), storetest.Spec(fmt.Sprintf(`{"n": %d}`, step)), storetest.Labels(map[string]string{"n": fmt.Sprint(step)})))
			case choice == 1:
				w.do(actor, resource.ClearStatusInput{Ref: r.Path}, options...)
			default:
				w.do(actor, statusOf(r, slot), options...)
			}
		}
		require.Equal(t, 1, w.number(`
			SELECT count(DISTINCT (revision, status, reported_health)) FROM resource_store.resources WHERE plural = 'widgets'`))
	}
	require.Subset(t, outcomes(), []bool{true, false})
	watchCursor(t, w.Fixture)
	require.Zero(t, w.number(`
		SELECT count(*) FROM (
			SELECT FROM resource_store.changes WHERE plural = 'widgets'
			GROUP BY type, actor, revision, generation, status, labels, finalizers, deletion_timestamp IS NULL, parent_uid, ancestor_uids HAVING count(*) <> 2) odd`))
}

func TestWrongGuessBesideARightOneOfTheSameRowIsWrittenAgain(t *testing.T) {
	w := newWorld(t)
	blue := w.Widget(w.acme, "blue")
	w.report(controller, blue, `1`)
	waiting, resume := w.Store.PauseGuesses()
	var writing sync.WaitGroup
	guess := func(actor resource.Actor, status string, queued int) {
		writing.Go(func() {
			_, err := w.try(actor, statusOf(blue, status), store.WithoutContent)
			assert.NoError(t, err)
		})
		storetest.Await(t, "the guess is queued", func() bool { return waiting() == queued })
	}
	guess(ops, `"overtaken"`, 1)
	w.report(controller, blue, `2`)
	guess(controller, `3`, 2)
	resume()
	writing.Wait()
	require.JSONEq(t, fmt.Sprintf(`{"controllers": {%q: 3, %q: "overtaken"}}`, controller.Slot(), ops.Slot()), string(w.Get(blue).Status))
}

func TestEveryAcknowledgedStatusTakesARevisionOfItsOwn(t *testing.T) {
	const writers, each = 32, 60
	w := newWorld(t)
	widgets, stores := w.widgets(4, w.acme), []*world{w, w, w, w.replica()}
	var acknowledged sync.Map
	var writing sync.WaitGroup
	for writer := range writers {
		writing.Go(func() {
			for i := range each {
				result, err := stores[writer%len(stores)].try(controller, statusOf(widgets[i%len(widgets)], fmt.Sprint(writer*each+i)), store.WithoutContent)
				if assert.NoError(t, err) {
					_, twice := acknowledged.LoadOrStore(fmt.Sprint(result.After.UID, result.After.Revision), true)
					assert.False(t, twice)
				}
			}
		})
	}
	writing.Wait()
	require.Equal(t, writers*each, w.number(`SELECT sum(revision - 1) FROM resource_store.resources WHERE plural = 'widgets'`))
}
