package store_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

func where(condition string) resource.Filter {
	f := resource.Filter{Kinds: []string{"widgets"}}
	if err := json.Unmarshal([]byte(condition), &f.Where); err != nil {
		panic(err)
	}
	return f
}

func (w *world) names(actor resource.Actor, q store.Query) string {
	w.t.Helper()
	q.First = 100
	page, err := w.Store.List(w.t.Context(), actor, q)
	require.NoError(w.t, err)
	return strings.Join(xslices.Map(page.Resources, func(r *resource.Resource) string { return r.Name }), " ")
}

func TestBadQuestionsAreRefusedByName(t *testing.T) {
	w := newWorld(t)
	exists := resource.Condition{Pointer: "/spec/a", Exists: new(true)}
	for want, q := range map[string]store.Query{
		"/filter/where: must have":           {Filter: where(`{}`)},
		"/filter/where/not: must have":       {Filter: where(`{"not": {"pointer": "/spec/a", "eq": 1, "all": []}}`)},
		"/filter/where/any/0: needs a test":  {Filter: where(`{"any": [{"pointer": "/spec/a"}]}`)},
		"/filter/where/gt: must be a number": {Filter: where(`{"pointer": "/spec/a", "gt": true}`)},
		"/filter/where/pointer":              {Filter: where(`{"pointer": "spec.a", "eq": 1}`)},
		"/filter/where/startsWith":           {Filter: where(`{"pointer": "/spec/a", "startsWith": "\u0000"}`)},
		"/sort/0/pointer":                    {Sort: []resource.Sort{{Pointer: "/metadata/nmae"}}},
		"a slot of its own":                  {Filter: where(`{"pointer": "/status/phase", "eq": "Ready"}`)},
		"/by/0":                              {Groupings: []resource.Grouping{{By: []string{"/spec/~"}}}},
		"/first":                             {Groupings: []resource.Grouping{{First: -1}}},
		"/filter/version":                    {Filter: resource.Filter{Version: "v1"}},
		"/after":                             {Sort: []resource.Sort{{Pointer: "/spec/a"}}, After: "dA"},
		"conditions in where: 101":           {Filter: resource.Filter{Where: &resource.Condition{All: slices.Repeat([]resource.Condition{exists}, 100)}}},
		"values for in":                      {Filter: where(`{"pointer": "/spec/a", "in": [` + strings.Repeat(`1,`, 1000) + `1]}`)},
		"bytes of the values":                {Filter: where(`{"pointer": "/spec/a", "eq": "` + strings.Repeat(`a`, 300_000) + `"}`)},
		"text for contains":                  {Filter: where(`{"pointer": "/spec/a", "contains": "` + strings.Repeat(`a`, 513) + `"}`)},
		"values to sort by":                  {Sort: slices.Repeat([]resource.Sort{{Pointer: "/spec/a"}}, 5)},
	} {
		_, err := w.Store.List(t.Context(), ops, q)
		assert.Contains(t, []resource.Code{resource.Invalid, resource.TooLarge}, resource.CodeOf(err), want)
		assert.ErrorContains(t, err, want)
	}
}

func TestTimesCompareAsTimes(t *testing.T) {
	w := newWorld(t)
	first := w.Widget(w.acme, "first")
	w.exec(`UPDATE resource_store.resources SET updated_at = '2030-01-01T00:00:00Z' WHERE uid = $1`, first.UID)
	w.exec(`UPDATE resource_store.resources SET updated_at = '2030-01-01T00:00:00.5Z' WHERE uid = $1`, w.Widget(w.acme, "second").UID)
	require.Equal(t, "second", w.names(ops, store.Query{Filter: where(`{"pointer": "/metadata/updatedAt", "gt": "2030-01-01T01:00:00+01:00"}`)}))
	require.Contains(t, w.names(ops, store.Query{Filter: where(`{"pointer": "/metadata/createdAt", "eq": "` + first.CreatedAt.Format(time.RFC3339Nano) + `"}`)}), "first")
}

func TestQuestionsSeeOnlyWhatTheCallerMayRead(t *testing.T) {
	w := newWorld(t)
	w.do(ops, w.redefinition("widgets", indexed("/spec/n")))
	w.Widget(w.acme, "mine", storetest.Spec(`{"n": 1}`))
	w.Widget(w.Organization("other"), "theirs", storetest.Spec(`{"n": 2}`))
	q := store.Query{Filter: where(`{"pointer": "/spec/n", "gt": 0}`), Sort: []resource.Sort{{Pointer: "/spec/n"}}, Groupings: []resource.Grouping{{Sum: []string{"/spec/n"}, First: 5}}}
	require.Equal(t, "mine", w.names(writerUnder(w.acme.Path), q))
	page, err := w.Store.List(t.Context(), writerUnder(w.acme.Path), q)
	require.NoError(t, err)
	require.JSONEq(t, `[[{"keys": [], "count": 1, "sums": [1]}]]`, string(storetest.JSON(page.Groups)))

	ctx, cancel := store.WithBudget(t.Context(), 1, 1<<20)
	defer cancel(nil)
	_, err = w.Store.List(ctx, ops, store.Query{CountOnly: true, Groupings: []resource.Grouping{{By: []string{"/spec/n"}, First: 5}}})
	wantCode(t, resource.TooLarge, err)
}

func TestQuestionsReadOlderRowsAsTheyConvert(t *testing.T) {
	for _, indexes := range [][]string{nil, {"/spec/scale/replicas", "/spec/tier"}} {
		t.Run(fmt.Sprint(indexes), func(t *testing.T) {
			w := newWorld(t)
			v1 := resource.Version{Name: "v1", Served: true, Storage: true, Schema: []byte(`{"properties": {"size": {}}}`)}
			v2 := resource.Version{
				Name: "v2", Served: true, Conversion: &resource.Conversion{Moves: []resource.Move{{From: "/size", To: "/scale/replicas"}}},
				Schema: []byte(`{"properties": {"scale": {"properties": {"replicas": {}}}, "tier": {"default": "low"}}}`),
			}
			define := func() {
				w.do(ops, w.redefinition("widgets", func(d *resource.DefinitionSpec) { d.Versions, d.Indexes = []resource.Version{v1, v2}, indexes }))
			}
			define()
			w.Widget(w.acme, "old", storetest.Spec(`{"size": 5}`))
			w.Widget(w.acme, "early", atVersion("example.dev/v2"), storetest.Spec(`{"scale": {"replicas": 1}, "tier": "high"}`))
			v1.Storage, v2.Storage = false, true
			define()
			w.Widget(w.acme, "new", atVersion("example.dev/v2"), storetest.Spec(`{"scale": {"replicas": 3}}`))

			require.Equal(t, "old new early", w.names(ops, store.Query{Filter: where(`null`), Sort: []resource.Sort{{Pointer: "/spec/scale/replicas", Descending: true}}}))
			require.Equal(t, "new old", w.names(ops, store.Query{Filter: where(`{"pointer": "/spec/tier", "eq": "low"}`)}))
			require.Equal(t, "early", w.names(ops, store.Query{Filter: resource.Filter{Where: where(`{"pointer": "/spec/tier", "eq": "high"}`).Where}}))
			bySize := where(`{"pointer": "/spec/size", "gt": 2}`)
			require.Empty(t, w.names(ops, store.Query{Filter: bySize}))
			bySize.Version = "v1"
			require.Equal(t, "new old", w.names(ops, store.Query{Filter: bySize}))
		})
	}
}
