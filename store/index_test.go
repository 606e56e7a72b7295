package store_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

func (w *world) sumTallies() {
	for more := true; more; {
		var err error
		more, err = w.Store.SumTallies(w.t.Context())
		require.NoError(w.t, err)
	}
}

// tiers counts the widgets of each tier.
func tiers(t *testing.T, s *store.Store, actor resource.Actor) string {
	page, err := s.List(t.Context(), actor, store.Query{Filter: where(`null`), CountOnly: true, Groupings: []resource.Grouping{{By: []string{"/spec/tier"}, First: 10}}})
	require.NoError(t, err)
	return strings.Join(xslices.Map(page.Groups[0], func(g resource.Group) string { return fmt.Sprintf("%s=%d", g.Keys[0], g.Count) }), " ")
}

func TestIndexThatCannotWorkIsRefused(t *testing.T) {
	w := newWorld(t)
	define := func(properties string, indexes ...string) resource.UpdateInput {
		return w.redefinition("widgets", func(d *resource.DefinitionSpec) {
			d.Indexes, d.Versions[0].Schema = indexes, []byte(`{"properties": {`+properties+`}}`)
		})
	}
	const properties = `"a": {"type": "integer"}, "free": {"type": "object"}, "list": {"type": "array", "items": {"properties": {"b": {}}}}`
	for index, want := range map[string]string{
		"/metadata/finalizers":               "cannot be indexed",
		"/metadata/labels/example.com/name":  "with ~1",
		"/spec/a, -/spec/free":               "both directions",
		"/spec/a,":                           "lacks a pointer",
		"/spec/a, /spec/a":                   "a pointer twice",
		"/spec/free,/spec/a":                 "listed twice",
		"/spec/a desc":                       "nothing that a schema declares",
		"/spec/a/":                           "nothing that a schema declares",
		"/spec/list/0/c":                     "nothing that a schema declares",
		"/status/phase":                      "a slot of its own",
		"/status/controllers/stranger/phase": "allowedStatusControllerIds",

		"/spec/a,/spec/free/1,/spec/free/2,/spec/free/3,/spec/free/4": "may have 4",
		"/spec/free/" + strings.Repeat("é", 600):                      "1024 bytes",
	} {
		err := w.refuses(resource.Invalid, ops, define(properties, "/spec/free, /spec/a", index))
		assert.Contains(t, err.Message, "/spec/indexes/1: ", index)
		assert.Contains(t, err.Message, want, index)
	}
	sound := []string{"/spec/a", "/spec/free/any", "/spec/list/0/b", "/metadata/labels/example.com~1name", "/status/controllers/" + controller.Subject + "/phase"}
	w.do(ops, define(properties, sound...))
	w.do(ops, define(`"other": {}`, sound...))
}

func TestWriteThatRacesANewIndexIsInIt(t *testing.T) {
	w := newWorld(t)
	blue := w.Widget(w.acme, "blue")
	status := w.replica().Store.Hold(t, ops, statusOf(blue, `7`))
	w.Store.Hold(t, ops, w.redefinition("widgets", indexed(modelStatus))).Commit()
	status.Commit()
	w.CollectAll()
	require.Equal(t, "blue", w.names(ops, store.Query{Filter: where(`{"pointer": "` + modelStatus + `", "eq": 7}`)}))
}

// interloper acts once, just before a statement is sent.
type interloper struct {
	explainer
	statement string
	act       func()
}

func (i *interloper) TraceBatchStart(ctx context.Context, _ *pgx.Conn, data pgx.TraceBatchStartData) context.Context {
	if slices.ContainsFunc(data.Batch.QueuedQueries, func(q *pgx.QueuedQuery) bool { return strings.Contains(q.SQL, i.statement) }) {
		i.act()
	}
	return ctx
}

func (*interloper) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}
func (*interloper) TraceBatchEnd(context.Context, *pgx.Conn, pgx.TraceBatchEndData)     {}

func TestRemovalThatRacesANewIndexIsNotInIt(t *testing.T) {
	w := newWorld(t)
	blue := w.Widget(w.acme, "blue", storetest.Spec(`{"tier": "a"}`), finalized)
	w.Delete(blue)
	w.do(ops, removing(blue, storetest.Cleanup))
	index := sync.OnceFunc(func() {
		w.do(ops, w.redefinition("widgets", indexed("/spec/tier")))
		assert.Equal(t, 1, w.number(`SELECT count(*) FROM resource_store.indexed_values`))
	})
	storetest.Open(t, w.URL, store.Options{Tracer: &interloper{statement: `DELETE FROM resource_store.collection_hints`, act: index}}).CollectAll()
	require.True(t, w.Gone(blue))
	require.Equal(t, 1, w.number(`SELECT count(*) FROM resource_store.tallies WHERE count < 0`))
	require.Empty(t, tiers(t, w.Store, ops))
}

func TestNamesakeOfARowDeletedByHandHasItsOwnEntries(t *testing.T) {
	w := newWorld(t)
	w.do(ops, w.redefinition("widgets", indexed("/spec/tier")))
	w.exec(`DELETE FROM resource_store.resources WHERE uid = $1`, w.Widget(w.acme, "blue", storetest.Spec(`{"tier": "old"}`)).UID)
	w.Widget(w.acme, "blue", storetest.Spec(`{"tier": "new"}`))
	require.Equal(t, `"new"=1`, tiers(t, w.Store, ops))
}

func TestWritesFindTheirEntriesByKeyWhateverTheStatistics(t *testing.T) {
	w := newWorld(t)
	w.exec(`ALTER TABLE resource_store.indexed_values SET (autovacuum_enabled = off)`)
	blue := w.Widget(w.acme, "blue", storetest.Spec(`{"n": 1}`))
	w.do(ops, w.redefinition("widgets", indexed("/spec/n", "/spec/tier", "/spec/tier, /spec/n")))
	explained := new(explainer)
	f := storetest.Open(t, w.URL, store.Options{Tracer: explained})
	_, err := f.Store.Update(t.Context(), ops, rewrite(blue, storetest.Spec(`{"n": 2}`)))
	require.NoError(t, err)
	f.Delete(blue)
	used := map[string]bool{}
	for _, node := range explained.nodes() {
		if name := node.Get("Index Name").Str; strings.HasPrefix(name, "indexed_values") {
			used[name] = true
		}
	}
	require.Equal(t, map[string]bool{"indexed_values_pkey": true}, used)
}

func TestIndexedQuestionsReadAboutAPage(t *testing.T) {
	w := newWorld(t)
	w.do(ops, w.redefinition("widgets", indexed("/spec/n", "/spec/tier")))
	w.exec(`ALTER TABLE resource_store.indexed_values SET (autovacuum_enabled = off); ALTER TABLE resource_store.resources SET (autovacuum_enabled = off)`)
	w.createMany(6000, func(i int, name string) resource.CreateInput {
		return w.widgetInput(name, storetest.Spec(fmt.Sprintf(`{"n": %d, "tier": %q}`, i*7919%6000, []string{"a", "b", "c"}[i%3])))
	})
	explained := new(explainer)
	s := storetest.Open(t, w.URL, store.Options{Tracer: explained}).Store
	flat := func(actor resource.Actor, q store.Query) {
		for q.First = 20; ; {
			page, err := s.List(t.Context(), actor, q)
			require.NoError(t, err)
			require.Len(t, page.Resources, q.First)
			assert.Less(t, explained.mostRows(), 300.0, "%s, for %s", storetest.JSON(q), actor.Subject)
			if q.After != "" {
				return
			}
			q.After = page.Cursor(q.First - 1)
		}
	}
	up, down := func(pointer string) []resource.Sort { return []resource.Sort{{Pointer: pointer}} }, func(pointer string) []resource.Sort { return []resource.Sort{{Pointer: pointer, Descending: true}} }
	sorted := []store.Query{
		{Filter: where(`null`), Sort: up("/spec/n")},
		{Filter: where(`null`), Sort: down("/spec/tier")},
		{Filter: where(`{"pointer": "/spec/n", "lt": 3000}`), Sort: down("/spec/n")},
	}
	for _, q := range sorted {
		flat(ops, q)
	}
	require.NoError(t, w.Store.RefreshStatistics(t.Context()))
	for _, q := range append(sorted,
		store.Query{Filter: where(`{"pointer": "/spec/tier", "eq": "c"}`)},
		store.Query{Filter: where(`{"pointer": "/spec/n", "gt": 5950}`)},
		store.Query{Filter: where(`{"pointer": "/spec/n", "in": ` + string(storetest.JSON(rand.New(rand.NewPCG(1, 1)).Perm(6000)[:45])) + `}`), Sort: down("/spec/n")},
		store.Query{Filter: where(`{"pointer": "/spec/tier", "eq": "c"}`), Sort: down("/spec/n")},
	) {
		flat(ops, q)
		flat(writerUnder(w.acme.Path), q)
	}
}

func TestCountsByAnIndexedValueReadNoResources(t *testing.T) {
	w := newWorld(t)
	w.do(ops, w.redefinition("widgets", indexed("/spec/tier")))
	w.createMany(600, func(i int, name string) resource.CreateInput {
		return w.widgetInput(name, storetest.Spec(fmt.Sprintf(`{"tier": %s}`, []string{`"a"`, `"a"`, `"a"`, `2.5`, `2.5`, `true`}[i%6])))
	})
	other := w.Widget(w.Organization("globex"), "other", storetest.Spec(`{"tier": true}`))
	explained := new(explainer)
	s := storetest.Open(t, w.URL, store.Options{Tracer: explained}).Store
	for _, table := range []string{"resources", "indexed_values"} {
		assert.Equal(t, `"a"=300 2.5=200 true=101`, tiers(t, s, ops))
		assert.Less(t, explained.rowsOf(table), 50.0, table)
	}
	assert.Equal(t, `"a"=300 2.5=200 true=100`, tiers(t, s, writerUnder(w.acme.Path)))
	assert.Less(t, explained.rowsOf("indexed_values"), 50.0)
	w.Widget(w.Organization("globex-two"), "another", storetest.Spec(`{"tier": true}`))
	assert.Equal(t, `true=1`, tiers(t, s, writerUnder("organizations/globex")))
	assert.Equal(t, `true=1`, tiers(t, s, writerUnder(other.Path)))
}

func TestWritersOfOneCountWaitNeitherForEachOtherNorForItsSum(t *testing.T) {
	w := newWorld(t)
	w.do(ops, w.redefinition("widgets", indexed("/spec/tier")))
	first := w.Widget(w.acme, "first", storetest.Spec(`{"tier": "a"}`))
	w.sumTallies()
	open := w.replica().Store.Hold(t, ops, w.widgetInput("open", storetest.Spec(`{"tier": "a"}`)))
	w.Widget(w.acme, "second", storetest.Spec(`{"tier": "a"}`))
	w.Widget(w.acme, "third", storetest.Spec(`{"tier": "b"}`))
	w.Delete(first)
	require.Equal(t, `"a"=1 "b"=1`, tiers(t, w.Store, ops))
	w.sumTallies()
	open.Commit()
	require.Equal(t, `"a"=2 "b"=1`, tiers(t, w.Store, ops))
	w.sumTallies()
	require.Equal(t, `"a"=2 "b"=1`, tiers(t, w.Store, ops))
	require.Equal(t, 2, w.number(`SELECT count(*) FROM resource_store.tallies`))
}

func TestIndexOfSeveralValuesReadsOnlyItsMatches(t *testing.T) {
	w := newWorld(t)
	w.do(ops, w.redefinition("widgets", indexed("/spec/n", "/spec/tier, /spec/n")))
	explained := new(explainer)
	s := storetest.Open(t, w.URL, store.Options{Tracer: explained}).Store
	top := func(tier string) []string {
		page, err := s.List(t.Context(), ops, store.Query{
			Filter: where(`{"pointer": "/spec/tier", "eq": ` + tier + `}`), Sort: []resource.Sort{{Pointer: "/spec/n", Descending: true}}, First: 2,
		})
		require.NoError(t, err)
		assert.Less(t, explained.rowsOf("indexed_values"), 10.0)
		return xslices.Map(page.Resources, func(r *resource.Resource) string { return string(r.Spec) })
	}
	require.Empty(t, top(`1`), "its plan is made while the tables are empty")
	w.createMany(2000, func(i int, name string) resource.CreateInput {
		return w.widgetInput(name, storetest.Spec(fmt.Sprintf(`{"n": %d, "tier": %d}`, i, i/500)))
	})
	explained.take()
	require.Equal(t, []string{`{"n": 999, "tier": 1}`, `{"n": 998, "tier": 1}`}, top(`1.0`))
	require.Empty(t, top(`"1"`))
}

func TestBuildingAnIndexHoldsUpNoDelete(t *testing.T) {
	w := newReferringWorld(t)
	blue := w.Widget(w.acme, "blue")
	w.Store.Hold(t, ops, w.redefinition("widgets", indexed("/metadata/name"))).Commit()
	w.Delete(blue)
	require.Equal(t, 1, w.number(`SELECT count(*) FROM resource_store.rebuilds`))
}
