package store_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

func TestTryCollectMovesOneStep(t *testing.T) {
	w := newWorld(t)
	blue := w.Widget(w.acme, "blue")
	gear := w.Gadget(blue, "gear", finalized)
	try := func(r *resource.Resource) resource.Outcome {
		result, err := w.Store.TryCollect(t.Context(), r.UID)
		require.NoError(t, err)
		return result.Outcome
	}
	require.Equal(t, resource.Unchanged, try(blue))

	w.Delete(w.acme)
	require.Equal(t, resource.MarkedForDeletion, try(blue))
	require.True(t, w.Get(gear).Deleting())
	before := w.recorded()
	for _, r := range []*resource.Resource{gear, blue, w.acme} {
		require.Equal(t, resource.MarkedForDeletion, try(r))
	}
	require.Equal(t, before, w.recorded())

	w.Release(gear, storetest.Cleanup)
	for _, r := range []*resource.Resource{gear, blue, w.acme} {
		require.Equal(t, resource.Deleted, try(r))
	}
	_, err := w.Store.TryCollect(t.Context(), blue.UID)
	wantCode(t, resource.NotFound, err)
}

func TestStuckTombstonesDelayNoOtherDeletion(t *testing.T) {
	w := newWorld(t)
	stuck := w.Organization("stuck")
	w.widgets(2000, stuck, finalized)
	w.Delete(stuck)
	w.CollectAll()
	require.Zero(t, w.number(`SELECT count(*) FROM resource_store.collection_hints`))

	children := w.widgets(500, w.acme)
	w.createMany(500, func(i int, name string) resource.CreateInput { return storetest.Input("Gadget", children[i], name) })
	w.Delete(w.acme)
	require.LessOrEqual(t, w.passes(), 3)
	require.True(t, w.Gone(w.acme))

	walk := w.sweep()
	require.Equal(t, []int{2000, 0}, []int{walk.Stuck, walk.Requeued})
	require.NoError(t, w.Store.RefreshStatistics(t.Context()))
}

func TestCascadeGoesOnAfterAFullPass(t *testing.T) {
	w := newWorld(t)
	blue := w.Widget(w.acme, "blue")
	gadgets := w.createMany(store.TombstonesPerPass+10, func(_ int, name string) resource.CreateInput { return storetest.Input("Gadget", blue, name) })
	held := w.Gadget(blue, "held", finalized)
	w.Delete(w.acme)

	progress, err := w.Store.Collect(t.Context())
	require.NoError(t, err)
	require.Equal(t, store.TombstonesPerPass, progress.Marked)
	require.False(t, w.Gone(blue))

	w.CollectAll()
	require.Equal(t, 1, w.stored("gadgets"))
	require.True(t, w.Get(held).Deleting())
	w.Release(held, storetest.Cleanup)
	w.CollectAll()
	require.True(t, w.Gone(w.acme))
	recorded := w.recorded()
	for _, g := range gadgets {
		require.Equal(t, []resource.ChangeType{resource.ChangeCreated, resource.ChangeMarkedForDeletion, resource.ChangeDeleted}, recorded[g.UID])
	}
}

func (w *world) sweep() (walk store.Sweep) {
	for !walk.Done {
		var err error
		walk, err = w.Store.Sweep(w.t.Context(), walk)
		require.NoError(w.t, err)
	}
	return walk
}

func TestSweepRecoversLostHints(t *testing.T) {
	w := newWorld(t)
	other := w.Organization("other")
	oldest := w.Widget(other, "z", finalized)
	w.Delete(oldest)
	w.Delete(w.Widget(other, "a", finalized))
	w.Gadget(w.Widget(w.acme, "blue"), "gear")
	w.Widget(w.acme, "red")
	w.Delete(w.acme)
	w.exec(`DELETE FROM resource_store.collection_hints`)
	require.Zero(t, w.passes())

	walk := w.sweep()
	require.Equal(t, []int{2, 2}, []int{walk.Stuck, walk.Requeued})
	require.Equal(t, oldest.Path, walk.OldestStuck.Path)
	w.CollectAll()
	require.True(t, w.Gone(w.acme))
}

// defineChain registers the kinds L1, L2 and so on, each under the one before.
func (w *world) defineChain(depth int) (kinds []string) {
	for parent := ""; len(kinds) < depth; parent = kinds[len(kinds)-1] {
		kinds = append(kinds, "L"+strconv.Itoa(len(kinds)+1))
		w.Define(kinds[len(kinds)-1], parent)
	}
	return kinds
}

func TestDeepestChainGoesWithoutAnIdlePass(t *testing.T) {
	w := newWorld(t)
	var leaf *resource.Resource
	for _, kind := range w.defineChain(resource.MaxDepth) {
		leaf = w.Create(storetest.Input(kind, leaf, "a"))
	}
	require.Equal(t, leaf, w.at(leaf.Path))
	root := w.at("l1s/a")
	w.Delete(root)
	w.CollectAll()
	require.True(t, w.Gone(root))
}

func TestOwnerGoesWhenItsLastTwoBlockersLeaveSeparately(t *testing.T) {
	w := newWorld(t)
	owner := w.Organization("owner")
	blockers := w.widgets(2, w.acme, finalized, storetest.Blocking(owner))
	w.Delete(owner)
	w.CollectAll()
	w.Release(blockers[0], storetest.Cleanup)
	w.Release(blockers[1], storetest.Cleanup)

	slow := w.Store.Hold(t, ops, deletionOf(blockers[0]))
	w.CollectAll()
	require.True(t, w.Gone(blockers[1]))
	require.False(t, w.Gone(owner))
	slow.Commit()
	w.CollectAll()
	require.True(t, w.Gone(owner))
}

func TestCollectorGoesRoundABusyRow(t *testing.T) {
	w := newWorld(t)
	blue, red := w.Widget(w.acme, "blue"), w.Widget(w.acme, "red")
	w.Gadget(red, "gear")
	busy := w.Store.Hold(t, ops, statusOf(w.Gadget(blue, "gear"), `1`))
	w.Delete(w.acme)
	w.CollectAll()
	require.True(t, w.Gone(red))

	busy.Commit()
	w.CollectAll()
	w.wantRecords(busy.After, resource.ChangeCreated, resource.ChangeStatusUpdated, resource.ChangeMarkedForDeletion, resource.ChangeDeleted)
	require.True(t, w.Gone(w.acme))
}

func TestOnlyAWriteThatGivesTheCollectorWorkWakesIt(t *testing.T) {
	w := newWorld(t)
	w.SetStatus(w.Widget(w.acme, "blue"), `1`)
	require.Empty(t, w.Store.Queued())

	w.Delete(w.acme)
	require.Len(t, w.Store.Queued(), 1)
}

func TestCollectorWaitsForNoLockThatItCannotGoRound(t *testing.T) {
	t.Parallel()
	f := storetest.New(t)
	blue := f.Widget(f.Organization("acme"), "blue")
	f.Gadget(blue, "gear")
	f.Delete(blue)
	_, err := f.Connect().Exec(t.Context(), `BEGIN; LOCK resource_store.resources IN SHARE MODE`)
	require.NoError(t, err)
	_, err = f.Store.Collect(t.Context())
	require.ErrorContains(t, err, "kept colliding")
}
