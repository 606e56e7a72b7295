package store_test

import (
	"crypto/rand"
	"fmt"
	"math"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

func (w *world) historyBytes() int64 {
	w.t.Helper()
	watchCursor(w.t, w.Fixture)
	stats, err := w.Store.Backlog(w.t.Context())
	require.NoError(w.t, err)
	return stats.HistoryBytes
}

func TestContentIsStoredOnce(t *testing.T) {
	w := newWorld(t)
	start := w.historyBytes()
	blue := w.Widget(w.acme, "blue", incompressible(100_000), annotated("note", strings.Repeat(rand.Text(), 1000)))
	w.SetStatus(blue, ready)
	w.do(controller, adding(blue, storetest.Cleanup))
	_, err := w.Store.Patch(t.Context(), ops, resource.PatchInput{Ref: blue.Path, Labels: []byte(`{"tier": "gold"}`)})
	require.NoError(t, err)
	w.Delete(blue)
	require.Zero(t, w.number(`SELECT count(*) FROM resource_store.past_contents`))
	require.Less(t, w.historyBytes()-start, int64(5*1000), "five records")

	w.Release(blue, storetest.Cleanup)
	w.CollectAll()
	require.InDelta(t, 105_000, w.historyBytes()-start, 5000, "the removal counts for the content")
	page, err := w.Store.History(t.Context(), ops, store.HistoryQuery{First: 100, Filter: resource.HistoryFilter{Ref: blue.Path}})
	require.NoError(t, err)
	require.Len(t, page.Changes, 7)
	for _, change := range page.Changes {
		require.JSONEq(t, string(blue.Spec), string(change.Resource.Spec))
		require.Equal(t, blue.Annotations, change.Resource.Annotations)
	}
}

// Owners in another Organization make pruning take the last records of a resource before its first.
func TestEveryRecordKeepsItsContentThroughPruning(t *testing.T) {
	w, d := newWorld(t), dice{mathrand.New(mathrand.NewPCG(2, 19))}
	orgs := []*resource.Resource{w.acme, w.Organization("globex")}
	// written has the content that each resource was given, by its first revision.
	written := map[uuid.UUID]map[int64]*resource.Resource{}
	note := func(r *resource.Resource) {
		if written[r.UID] == nil {
			written[r.UID] = map[int64]*resource.Resource{}
		}
		written[r.UID][r.Revision] = r
	}
	var live []*resource.Resource
	for step := range 400 {
		content := oneOf(d, []storetest.Option{storetest.Spec(fmt.Sprintf(`{"n": %d}`, step)), annotated("n", fmt.Sprint(step)), incompressible(3000)})
		var r *resource.Resource
		if live = slices.DeleteFunc(live, w.Gone); len(live) > 0 {
			r = w.Get(oneOf(d, live[max(0, len(live)-8):]))
		}
		switch choice := d.IntN(12); {
		case r == nil:
			live = append(live, w.Widget(oneOf(d, orgs), fmt.Sprint("w", step), content))
			note(live[len(live)-1])
		case choice < 2:
			live = append(live, w.Widget(oneOf(d, orgs), fmt.Sprint("w", step), content, storetest.OwnedBy(r)))
			note(live[len(live)-1])
		case choice < 6:
			note(w.do(ops, rewrite(r, content)).After)
		case choice < 10:
			w.do(ops, statusOf(r, fmt.Sprint(step)), store.WithoutContent)
		case choice < 11:
			w.Delete(r)
			w.CollectAll()
		default:
			historyPrune(t, w.Fixture, store.Retention{Age: time.Hour, Bytes: int64(10_000 + d.IntN(60_000))})
			w.wantContents(written)
			require.LessOrEqual(t, int64(w.number(`SELECT coalesce(sum(pg_column_size(spec)), 0) FROM resource_store.past_contents`)), w.historyBytes())
		}
	}
	require.NotZero(t, w.number(`SELECT count(*) FROM resource_store.past_contents`))
	historyPrune(t, w.Fixture, store.Retention{Bytes: math.MaxInt64})
	require.Zero(t, w.number(`SELECT count(*) FROM resource_store.past_contents`))
}

func (w *world) wantContents(written map[uuid.UUID]map[int64]*resource.Resource) {
	w.t.Helper()
	page, err := w.Store.History(w.t.Context(), ops, store.HistoryQuery{First: 1000, Filter: resource.HistoryFilter{Kinds: []string{"widgets"}}})
	require.NoError(w.t, err)
	require.NotEmpty(w.t, page.Changes)
	for _, change := range page.Changes {
		got, since := change.Resource, change.Resource.Revision
		for written[got.UID][since] == nil {
			since--
		}
		require.JSONEq(w.t, string(written[got.UID][since].Spec), string(got.Spec), "%s@%d", got.Path, got.Revision)
		require.Equal(w.t, written[got.UID][since].Annotations, got.Annotations, "%s@%d", got.Path, got.Revision)
	}
}

func TestPruningSparesTheContentOfAPendingRecord(t *testing.T) {
	w := newWorld(t)
	blue := w.Widget(w.acme, "blue", storetest.Spec(`{"n": 1}`))
	watchCursor(t, w.Fixture)
	w.SetStatus(blue, ready)
	w.do(ops, rewrite(w.Get(blue), storetest.Spec(`{"n": 2}`)))

	w.exec(`ALTER TABLE resource_store.changes ADD CONSTRAINT refuse CHECK (false) NOT VALID`)
	_, err := w.Store.Prune(t.Context(), store.Retention{Bytes: math.MaxInt64})
	require.Error(t, err, "numbering fails")
	require.Zero(t, w.number(`SELECT count(*) FROM resource_store.changes`), "and pruning goes on")
	w.exec(`ALTER TABLE resource_store.changes DROP CONSTRAINT refuse`)

	page, err := w.Store.History(t.Context(), ops, store.HistoryQuery{First: 10})
	require.NoError(t, err)
	require.Len(t, page.Changes, 2)
	require.JSONEq(t, `{"n": 1}`, string(page.Changes[1].Resource.Spec))
}

func TestWritesWithoutContentStoreTheSame(t *testing.T) {
	w, d := newWorld(t), dice{mathrand.New(mathrand.NewPCG(3, 19))}
	// PostgreSQL returns the last two at other lengths than they were sent.
	for i, content := range []storetest.Option{
		incompressible(10), incompressible(50_000), incompressible(500_000),
		storetest.Spec(`{"n":[` + strings.Repeat("1,", 200_000) + `1]}`), storetest.Spec(`{` + strings.Repeat(" ", 200_000) + `}`),
	} {
		whole, bare := w.Widget(w.acme, fmt.Sprint("whole", i), content), w.Widget(w.acme, fmt.Sprint("other", i), content)
		for range 25 {
			slot, add := oneOf(d, []string{d.slot(), `[1e300, "\u00e9",   1]`, `"` + strings.Repeat("x", 60_000) + `"`}), d.IntN(2) == 0
			input := oneOf(d, []func(*resource.Resource) any{
				func(r *resource.Resource) any { return statusOf(r, slot) },
				func(r *resource.Resource) any { return resource.ClearStatusInput{Ref: r.Ref()} },
				func(r *resource.Resource) any {
					return map[bool]any{true: adding(r, storetest.Cleanup), false: removing(r, storetest.Cleanup)}[add]
				},
			})
			actor := oneOf(d, []resource.Actor{ops, controller})
			want, got := w.do(actor, input(whole)), w.do(actor, input(bare), store.WithoutContent)
			require.Nil(t, got.After.Spec)
			require.Equal(t, []any{want.Outcome, want.After.Revision, want.After.Finalizers}, []any{got.Outcome, got.After.Revision, got.After.Finalizers})
			require.JSONEq(t, string(want.After.Status), string(got.After.Status))
			const size = `SELECT size FROM resource_store.resources WHERE uid = $1`
			require.InDelta(t, w.number(size, whole.UID), w.number(size, bare.UID), float64(len(`\u00e9`)), "a guess has another's slot as that was sent")
		}
		require.Equal(t, w.Get(whole).Spec, w.Get(bare).Spec)
		require.Equal(t, w.health(whole), w.health(bare))
	}
}

func TestPastContentCountsForAsLongAsItIsKept(t *testing.T) {
	w := newWorld(t)
	owner, globex := w.Widget(w.acme, "owner"), w.Organization("globex")
	for i := range 20 {
		w.Widget(globex, fmt.Sprint("w", i), incompressible(50_000), storetest.OwnedBy(owner))
	}
	w.Delete(owner)
	w.CollectAll()
	const held = `SELECT coalesce(sum(pg_column_size(spec)), 0) FROM resource_store.past_contents`
	require.Greater(t, w.number(held), 900_000)

	historyPrune(t, w.Fixture, store.Retention{Age: time.Hour, Bytes: 200_000})
	require.LessOrEqual(t, w.historyBytes(), int64(200_000))
	require.LessOrEqual(t, int64(w.number(held)), w.historyBytes())
	historyPrune(t, w.Fixture, store.Retention{Bytes: math.MaxInt64})
	require.Equal(t, []int{0, 0}, []int{w.number(held), w.number(`SELECT count(*) FROM resource_store.history_shares`)})
}

func TestRowThatWasMendedByHandCanStillBeWritten(t *testing.T) {
	w := newWorld(t)
	blue := w.Widget(w.acme, "blue")
	w.exec(`INSERT INTO resource_store.past_contents SELECT $1, until, '{}', '{}' FROM unnest(ARRAY[2, 9223372036854775807]) until`, blue.UID)
	w.do(ops, rewrite(blue, storetest.Spec(`{"n": 2}`)))
	w.Delete(blue)
	require.True(t, w.Gone(blue))
}
