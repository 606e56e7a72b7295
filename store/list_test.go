package store_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

func (w *world) related(relation store.Relation, r *resource.Resource) []string {
	w.t.Helper()
	pages, err := w.Store.Related(w.t.Context(), ops, relation, []uuid.UUID{r.UID}, store.Query{First: 100, Count: true})
	require.NoError(w.t, err)
	require.Len(w.t, pages[0].Resources, pages[0].Total)
	return pathsOf(pages[0].Resources)
}

func TestEveryFilter(t *testing.T) {
	w := newWorld(t)
	blue := w.Widget(w.acme, "blue", storetest.Labels(map[string]string{"env": "prod", "tier": "web"}), storetest.Spec(`{"n":9007199254740993}`))
	red := w.Widget(w.acme, "red", finalized, storetest.Labels(map[string]string{"env": "dev"}), storetest.Spec(`{"n":9007199254740992}`))
	w.Gadget(blue, "gear")
	w.Widget(w.Organization("acme-2"), "bluer")
	w.do(controller, statusOf(blue, `{"phase":"Ready","n":1}`))
	w.Delete(red)

	type filter = resource.Filter
	widgets := []string{"widgets"}
	for _, c := range []struct {
		filter filter
		names  string
	}{
		{filter{}, "acme blue gear red acme-2 bluer gadgets.example.dev widgets.example.dev"},
		{filter{Kinds: []string{"Gadget", "organizations", "gadgets"}}, "acme gear acme-2"},
		{filter{Kinds: []string{}}, ""},
		{filter{APIVersions: []string{storetest.APIVersion}}, "blue gear red bluer"},
		{filter{APIVersions: []string{}}, ""},
		{filter{Parent: w.acme.Path}, "blue red"},
		{filter{Parent: blue.Ref()}, "gear"},
		{filter{Parent: "organizations/absent"}, ""},
		{filter{Under: w.acme.Path}, "acme blue gear red"},
		{filter{Under: w.acme.Ref()}, "acme blue gear red"},
		{filter{Under: "widgets/uid:" + w.acme.Ref()}, ""},
		{filter{Root: new(true), NameContains: "cm"}, "acme acme-2"},
		{filter{Root: new(false), Deleting: new(false)}, "blue gear bluer"},
		{filter{Deleting: new(true)}, "red"},
		{filter{NameContains: "%"}, ""},
		{filter{Finalizer: storetest.Cleanup}, "red"},
		{filter{LabelSelector: "env=prod"}, "blue"},
		{filter{LabelSelector: "env"}, "blue red"},
		{filter{LabelSelector: "env in (prod,dev),!tier"}, "red"},
		{filter{LabelSelector: "env!=prod", Kinds: widgets}, "red bluer"},
		{filter{LabelSelector: "env notin (prod,dev)", Kinds: widgets}, "bluer"},
		{filter{SpecContains: []byte(`{"n":9007199254740993}`)}, "blue"},
		{filter{StatusContains: []byte(`{"controllers":{"controller.example.com":{"phase":"Ready"}}}`)}, "blue"},
	} {
		page, err := w.Store.List(t.Context(), ops, store.Query{Filter: c.filter, First: 100, Count: true})
		require.NoError(t, err)
		var names []string
		for _, r := range page.Resources {
			names = append(names, r.Name)
		}
		require.Equal(t, c.names, strings.Join(names, " "), string(storetest.JSON(c.filter)))
		require.Len(t, names, page.Total)
	}
}

func TestBadQueryNamesItsFault(t *testing.T) {
	w := newWorld(t)
	page, err := w.Store.List(t.Context(), ops, store.Query{First: 1})
	require.NoError(t, err)
	for _, c := range []struct {
		path  string
		query store.Query
	}{
		{"/first", store.Query{First: -1}},
		{"/first", store.Query{First: resource.MaxPageSize + 1}},
		{"/order", store.Query{Order: "SIZE"}},
		{"/after", store.Query{After: "\x00"}},
		{"/after", store.Query{After: "dAAs"}}, // A cursor of the tree order whose key holds U+0000.
		{"/after", store.Query{After: page.Cursor(0), Order: resource.OrderName}},
		{"/filter/labelSelector", store.Query{Filter: resource.Filter{LabelSelector: "a in"}}},
		{"/filter/labelSelector", store.Query{Filter: resource.Filter{LabelSelector: "a>1"}}},
		{"/filter/specContains", store.Query{Filter: resource.Filter{SpecContains: []byte(`{`)}}},
	} {
		_, err := w.Store.List(t.Context(), ops, c.query)
		require.Equal(t, c.path, wantCode(t, resource.Invalid, err).Violations[0].Path)
	}
	_, err = w.Store.PendingDeletion(t.Context(), ops, store.Query{First: 0})
	wantCode(t, resource.Invalid, err)
	_, err = w.Store.List(t.Context(), ops, store.Query{Filter: resource.Filter{Kinds: []string{"unknown"}}})
	wantCode(t, resource.NotFound, err)
}

func TestPagingAmidWritesRepeatsAndMissesNothing(t *testing.T) {
	w := newWorld(t)
	parents := w.widgets(20, w.acme)
	all := w.createMany(1000, func(i int, _ string) resource.CreateInput {
		return storetest.Input("Gadget", parents[i%20], "tie-"+strconv.Itoa(i/20))
	})
	gadgets := resource.Filter{Kinds: []string{"gadgets"}}
	for order, key := range map[resource.Order]func(*resource.Resource) string{
		resource.OrderTree:   func(r *resource.Resource) string { return r.ParentPath + " " + r.Name },
		resource.OrderName:   func(r *resource.Resource) string { return r.Name + " " + r.Ref() },
		resource.OrderOldest: (*resource.Resource).Ref,
		resource.OrderNewest: (*resource.Resource).Ref,
	} {
		slices.SortFunc(all, func(a, b *resource.Resource) int { return strings.Compare(key(a), key(b)) })
		if order == resource.OrderNewest {
			slices.Reverse(all)
		}
		var seen []*resource.Resource
		for q, more := (store.Query{Filter: gadgets, Order: order, First: 73}), true; more; {
			passing := w.Gadget(parents[0], "passing")
			page, err := w.Store.List(t.Context(), ops, q)
			require.NoError(t, err)
			seen, more, q.After = append(seen, page.Resources...), page.HasNext, page.Cursor(len(page.Resources)-1)
			w.SetStatus(page.Resources[0], strconv.Quote(string(order)))
			w.Delete(passing)
		}
		require.Equal(t, pathsOf(all), pathsOf(slices.DeleteFunc(seen, func(r *resource.Resource) bool { return r.Name == "passing" })), order)
	}

	var yielded []*resource.Resource
	for r, err := range w.Store.All(t.Context(), ops, gadgets) {
		require.NoError(t, err)
		yielded = append(yielded, r)
	}
	require.Equal(t, slices.Sorted(slices.Values(pathsOf(all))), slices.Sorted(slices.Values(pathsOf(yielded))))
}

func TestPendingDeletionPagesOldestFirst(t *testing.T) {
	w := newWorld(t)
	all := w.widgets(4, w.acme, finalized)[1:]
	slices.Reverse(all)
	for _, r := range all {
		w.Delete(r)
	}
	first, err := w.Store.PendingDeletion(t.Context(), ops, store.Query{First: 2})
	require.NoError(t, err)
	rest, err := w.Store.PendingDeletion(t.Context(), ops, store.Query{First: 2, After: first.Cursor(1)})
	require.NoError(t, err)
	require.Equal(t, pathsOf(all), pathsOf(slices.Concat(first.Resources, rest.Resources)))
	require.Equal(t, []bool{true, false}, []bool{first.HasNext, rest.HasNext})
}

func TestRelationsOfALiveResource(t *testing.T) {
	w := newWorld(t)
	other := w.Organization("acme-2")
	child := w.Widget(w.acme, "child", storetest.Blocking(w.acme))
	gear := w.Gadget(child, "gear")
	blocker, loose := w.Widget(other, "blocker", storetest.Blocking(w.acme)), w.Widget(other, "loose", storetest.OwnedBy(w.acme))

	require.Equal(t, []string{child.Path}, w.related(store.Children, w.acme))
	require.Equal(t, []string{child.Path, gear.Path}, w.related(store.Descendants, w.acme))
	require.Equal(t, []string{child.Path, blocker.Path, loose.Path}, w.related(store.Dependents, w.acme))
	require.Equal(t, []string{child.Path, blocker.Path}, w.related(store.Blockers, w.acme))

	pages, err := w.Store.Related(t.Context(), ops, store.Children, []uuid.UUID{other.UID, gear.UID, child.UID}, store.Query{First: 1, Order: resource.OrderNewest})
	require.NoError(t, err)
	for i, want := range [][]string{{loose.Path}, {}, {gear.Path}} {
		require.Equal(t, want, pathsOf(pages[i].Resources))
		require.Equal(t, i == 0, pages[i].HasNext)
	}
	ancestors, err := w.Store.Ancestors(t.Context(), ops, []*resource.Resource{gear, w.acme}, 0)
	require.NoError(t, err)
	require.Equal(t, []string{w.acme.Path, child.Path}, pathsOf(ancestors[0]))
	require.Empty(t, ancestors[1])
}

func TestRelationReadInHalvesEqualsItOneByOne(t *testing.T) {
	w := newWorld(t)
	widgets := w.widgets(65, w.acme)
	w.createMany(200, func(i int, name string) resource.CreateInput {
		return storetest.Input("Gadget", widgets[i*i%len(widgets)], name, storetest.OwnedBy(widgets[i%len(widgets)]))
	})
	uids := xslices.Map(widgets, func(r *resource.Resource) uuid.UUID { return r.UID })
	for _, relation := range []store.Relation{store.Children, store.Dependents} {
		read := func(of ...uuid.UUID) []store.Page {
			pages, err := w.Store.Related(t.Context(), ops, relation, of, store.Query{First: 3, Count: true})
			require.NoError(t, err)
			return xslices.Map(pages, func(p *store.Page) store.Page {
				return store.Page{Resources: p.Resources, HasNext: p.HasNext, Total: p.Total}
			})
		}
		var alone []store.Page
		total := 0
		for i, uid := range uids {
			alone = append(alone, read(uid)...)
			total += alone[i].Total
		}
		require.GreaterOrEqual(t, total, 200)
		require.Equal(t, alone, read(uids...))
	}
}

func TestBudgetBoundsAllReadsOfARequest(t *testing.T) {
	w := newWorld(t)
	for _, limits := range [][2]int64{{5, 1 << 20}, {100, 250}} {
		ctx, cancel := store.WithBudget(t.Context(), limits[0], limits[1])
		q := store.Query{First: 10, Fields: store.FieldIdentity}
		_, err := w.Store.List(ctx, ops, q)
		require.NoError(t, err)
		_, err = w.Store.List(ctx, ops, q)
		wantCode(t, resource.TooLarge, err)
		cancel(nil)
	}
}

func TestBudgetIsSpentOnceWhenTheCatalogWasStale(t *testing.T) {
	w := newWorld(t)
	w.widgets(3, w.acme)
	other := w.replica()
	w.Define("Thing", "")

	ctx, cancel := store.WithBudget(t.Context(), 3, 1<<20)
	defer cancel(nil)
	page, err := other.Store.List(ctx, ops, store.Query{First: 10, Filter: resource.Filter{Kinds: []string{"widgets"}}})
	require.NoError(t, err)
	require.Len(t, page.Resources, 3)
}
