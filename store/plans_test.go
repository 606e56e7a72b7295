package store_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

// explainer gathers what auto_explain says of each statement, which is EXPLAIN ANALYZE of the plan
// that the connection has really cached.
type explainer struct {
	mu    sync.Mutex
	plans []gjson.Result
}

func (e *explainer) TraceConnectStart(ctx context.Context, data pgx.TraceConnectStartData) context.Context {
	for name, value := range map[string]string{
		"session_preload_libraries": "auto_explain", "auto_explain.log_min_duration": "0", "auto_explain.log_level": "notice",
		"auto_explain.log_format": "json", "auto_explain.log_analyze": "on", "auto_explain.log_timing": "off",
		"auto_explain.log_buffers": "on", "auto_explain.log_nested_statements": "on",
	} {
		data.ConnConfig.RuntimeParams[name] = value
	}
	data.ConnConfig.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		if _, plan, ok := strings.Cut(notice.Message, "plan:\n"); ok {
			e.mu.Lock()
			defer e.mu.Unlock()
			e.plans = append(e.plans, gjson.Parse(plan))
		}
	}
	return ctx
}

func (*explainer) TraceConnectEnd(context.Context, pgx.TraceConnectEndData) {}

func (*explainer) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}

func (*explainer) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

func (e *explainer) take() []gjson.Result {
	e.mu.Lock()
	defer e.mu.Unlock()
	plans := e.plans
	e.plans = nil
	return plans
}

// scans calls visit for each node of a plan that reads one of the tables that grow.
func scans(node gjson.Result, visit func(node gjson.Result)) {
	table, _, _ := strings.Cut(cmp.Or(node.Get("Relation Name").Str, node.Get("Index Name").Str), "_")
	if strings.HasSuffix(node.Get("Node Type").Str, "Scan") && slices.Contains([]string{"resources", "changes", "past", "uses", "indexed"}, table) {
		visit(node)
	}
	for _, child := range node.Get("Plans").Array() {
		scans(child, visit)
	}
}

// mostRows takes the plans, and returns the most rows that any scan in them read each time that it ran.
func (e *explainer) mostRows() (most float64) {
	for _, plan := range e.take() {
		scans(plan.Get("Plan"), func(node gjson.Result) {
			most = max(most, node.Get("Actual Rows").Float()+node.Get("Rows Removed by Filter").Float())
		})
	}
	return most
}

// nodes takes the plans, and returns all of their nodes.
func (e *explainer) nodes() (all []gjson.Result) {
	all = xslices.Map(e.take(), func(plan gjson.Result) gjson.Result { return plan.Get("Plan") })
	for i := 0; i < len(all); i++ {
		all = append(all, all[i].Get("Plans").Array()...)
	}
	return all
}

// rowsOf takes the plans, and returns how many rows of a table they read in all.
func (e *explainer) rowsOf(table string) (rows float64) {
	for _, node := range e.nodes() {
		if node.Get("Relation Name").Str == table {
			rows += (node.Get("Actual Rows").Float() + node.Get("Rows Removed by Filter").Float()) * node.Get("Actual Loops").Float()
		}
	}
	return rows
}

// hotPaths does each common thing once, on a few resources of its own.
func hotPaths(t *testing.T, f *storetest.Fixture, name string) {
	ctx, s, operator := t.Context(), f.Store, storetest.Operator
	check := func(_ any, err error) {
		t.Helper()
		require.NoError(t, err)
	}
	cursor, err := s.WatchCursor(ctx)
	require.NoError(t, err)
	org := f.Organization(name)
	owner := f.Widget(org, "owner", storetest.Labels(map[string]string{"only": name}))
	gadget := f.Gadget(owner, "gadget", storetest.Finalizer(storetest.Cleanup))
	dependent := f.Create(resource.CreateInput{APIVersion: storetest.APIVersion, Kind: "Widget", Name: "dependent", Parent: org.Path})
	check(s.Patch(ctx, operator, resource.PatchInput{
		Ref: dependent.Path, Revision: &dependent.Revision, OwnerReferences: []resource.OwnerReferenceInput{{Ref: owner.Path, BlockOwnerDeletion: true}},
	}))
	for _, status := range []string{`1`, `2`} {
		check(s.UpdateStatus(ctx, operator, statusOf(gadget, status), store.WithoutContent))
	}
	user := f.Create(storetest.Input("App", org, "app", using("owner"), protected))
	check(s.References(ctx, operator, []uuid.UUID{user.UID}, 0))
	_, err = s.Delete(ctx, operator, deletionOf(owner))
	require.ErrorIs(t, err, resource.InUse)
	check(s.Patch(ctx, operator, resource.PatchInput{Ref: user.Path, Spec: []byte(`{"uses": "dependent"}`), Protected: new(false)}))

	for _, actor := range []resource.Actor{operator, storetest.Controller} {
		check(s.Get(ctx, actor, gadget.Path))
		check(s.Get(ctx, actor, gadget.Ref()))
		check(s.GetEach(ctx, actor, []uuid.UUID{owner.UID}, 0))
		check(s.Ancestors(ctx, actor, []*resource.Resource{gadget}, 0))
	}
	for _, order := range []resource.Order{resource.OrderTree, resource.OrderName, resource.OrderOldest, resource.OrderNewest} {
		page, err := s.List(ctx, operator, store.Query{Order: order, First: 2})
		require.NoError(t, err)
		check(s.List(ctx, operator, store.Query{Order: order, First: 2, After: page.Cursor(1)}))
		for _, relation := range []store.Relation{store.Children, store.Descendants, store.Dependents, store.Blockers, store.Users} {
			check(s.Related(ctx, operator, relation, []uuid.UUID{org.UID, owner.UID}, store.Query{Order: order, First: 2, Count: true}))
		}
	}
	for _, filter := range []resource.Filter{{Under: org.Path}, {Under: org.Ref()}, {Parent: org.Path}, {Kinds: []string{"gadgets"}}, {Root: new(true)}} {
		check(s.List(ctx, operator, store.Query{Filter: filter, First: 2}))
	}
	check(s.DeletionPreview(ctx, operator, []uuid.UUID{org.UID}, store.PreviewQuery{Pages: []store.PageRequest{{First: 5}}}))

	f.Delete(org)
	f.CollectAll()
	check(s.PendingDeletion(ctx, operator, store.Query{First: 2}))
	check(s.DeletionProgress(ctx, operator, []uuid.UUID{org.UID}, store.ProgressQuery{Causes: 5, Chains: true}))
	f.Release(gadget, storetest.Cleanup)
	f.CollectAll()
	require.True(t, f.Gone(org))

	check(s.History(ctx, operator, store.HistoryQuery{First: 2}))
	check(s.History(ctx, operator, store.HistoryQuery{First: 2, Filter: resource.HistoryFilter{Ref: gadget.Path}}))
	check(s.HistoryOf(ctx, operator, []uuid.UUID{gadget.UID}, store.HistoryQuery{First: 2}))
	for event, err := range s.Watch(ctx, operator, resource.Watch{After: cursor}) {
		if check(nil, err); event.Type == resource.EventBookmark {
			break
		}
	}
}

// newLoader has the kind App too, which refers to widgets.
func newLoader(t *testing.T) *storetest.Fixture {
	f, apps := storetest.New(t), storetest.Definition("App", "Organization")
	refer(&apps)
	f.Create(storetest.DefinitionInput(apps))
	return f
}

// fill adds 20,000 resources: owned, labelled, protected, referring, and stuck in deletion.
func fill(t *testing.T, f *storetest.Fixture) {
	org := f.Organization("bulk")
	for batch := range 20 {
		parent := f.Widget(org, fmt.Sprint("parent-", batch))
		operations := make([]resource.Operation, 1000)
		for i := range operations {
			options := []storetest.Option{storetest.Labels(map[string]string{"n": fmt.Sprint(i)}), storetest.Finalizer(storetest.Cleanup)}
			if i%4 == 0 {
				options = append(options, storetest.Blocking(org))
			}
			operations[i].Create = new(storetest.Input("Gadget", parent, fmt.Sprint("gadget-", i), options...))
			if batch%10 == 1 {
				operations[i].Create = new(storetest.Input("App", org, fmt.Sprint("app-", batch, "-", i), using(parent.Name), protected))
			}
		}
		_, err := f.Store.Transact(t.Context(), storetest.Operator, operations)
		require.NoError(t, err)
		if batch%4 == 0 {
			f.Delete(parent)
		}
	}
	f.CollectAll()
	_, err := f.Store.WatchCursor(t.Context())
	require.NoError(t, err)
}

func TestHotStatementsUseTheirIndexes(t *testing.T) {
	for _, statistics := range []string{"never analysed", "analysed while tiny", "analysed when large"} {
		t.Run(statistics, func(t *testing.T) {
			t.Parallel()
			loader := newLoader(t)
			sql := func(statement string) {
				_, err := loader.Connect().Exec(t.Context(), statement)
				require.NoError(t, err)
			}
			sql(`ALTER TABLE resource_store.resources SET (autovacuum_enabled = off); ALTER TABLE resource_store.changes SET (autovacuum_enabled = off);
				ALTER TABLE resource_store.uses SET (autovacuum_enabled = off)`)
			explained := new(explainer)
			// One connection, so that the second run uses the plans that the first has cached.
			f := storetest.Open(t, loader.URL+"&pool_max_conns=1", store.Options{Tracer: explained})
			if statistics == "analysed while tiny" {
				sql(`VACUUM ANALYZE`)
			}
			hotPaths(t, f, "first")
			fill(t, loader)
			if statistics == "analysed when large" {
				sql(`ANALYZE`)
			}
			explained.take()
			hotPaths(t, f, "second")

			nodes := 0
			for _, plan := range explained.take() {
				scans(plan.Get("Plan"), func(node gjson.Result) {
					nodes++
					loops := max(1, node.Get("Actual Loops").Float())
					blocks := (node.Get("Shared Hit Blocks").Float() + node.Get("Shared Read Blocks").Float()) / loops
					rows := node.Get("Actual Rows").Float() + node.Get("Rows Removed by Filter").Float()
					if node.Get("Node Type").Str == "Seq Scan" || blocks > 50 || rows > 50 {
						t.Errorf("a %s on %s read %.0f rows in %.0f blocks, for: %.900s",
							node.Get("Node Type"), node.Get("Index Name"), rows, blocks, strings.Join(strings.Fields(plan.Get("Query Text").Str), " "))
					}
				})
			}
			require.Greater(t, nodes, 200, "auto_explain reported too little")
		})
	}
}

// Until the table is analysed, a kind or a subtree looks so small that sorting all of it for each page seems cheap.
func TestPageOfWhatWasJustLoadedReadsOnlyThatPage(t *testing.T) {
	t.Parallel()
	loader := newLoader(t)
	_, err := loader.Connect().Exec(t.Context(), `ALTER TABLE resource_store.resources SET (autovacuum_enabled = off)`)
	require.NoError(t, err)
	fill(t, loader)
	explained := new(explainer)
	f := storetest.Open(t, loader.URL, store.Options{Tracer: explained})

	const first = 500
	tenant := resource.Actor{Subject: "ann", Role: resource.RoleUser, Grants: []resource.Grant{{Access: resource.AccessRead, Under: "organizations/bulk"}}}
	gadgets, bulk := resource.Filter{Kinds: []string{"gadgets"}}, resource.Filter{Under: "organizations/bulk"}
	for _, list := range []struct {
		actor  resource.Actor
		filter resource.Filter
	}{{storetest.Operator, gadgets}, {storetest.Operator, bulk}, {storetest.Controller, gadgets}, {tenant, gadgets}, {tenant, resource.Filter{}}} {
		page, err := f.Store.List(t.Context(), list.actor, store.Query{Filter: list.filter, First: first})
		require.NoError(t, err)
		require.Len(t, page.Resources, first)
		assert.InDelta(t, first, explained.mostRows(), first/2, "rows read for %s, with %+v", list.actor.Subject, list.filter)
	}
}

// With one parent, statistics say that any row is a child of any resource, and that its kinds are mixed.
func TestChildrenBesideAVeryWideParentAreFoundByTheirIndex(t *testing.T) {
	t.Parallel()
	loader := storetest.New(t)
	loader.Define("Sprocket", "Widget")
	org := loader.Organization("acme")
	wide := loader.Widget(org, "wide")
	operations := make([]resource.Operation, 1000)
	for batch, kind := range []string{"Gadget", "Gadget", "Gadget", "Gadget", "Sprocket"} {
		for i := range operations {
			operations[i].Create = new(storetest.Input(kind, wide, fmt.Sprint("n-", batch, "-", i)))
		}
		_, err := loader.Store.Transact(t.Context(), storetest.Operator, operations)
		require.NoError(t, err)
	}
	leaf := loader.Gadget(wide, "leaf")
	_, err := loader.Connect().Exec(t.Context(), `ANALYZE`)
	require.NoError(t, err)
	explained := new(explainer)
	s := storetest.Open(t, loader.URL, store.Options{Tracer: explained}).Store

	// twoPages requires that the first two pages are full, and cost no more than their size.
	twoPages := func(what string, filter resource.Filter, list func(store.Query) (*store.Page, error)) {
		q := store.Query{Filter: filter, First: 100}
		for range 2 {
			page, err := list(q)
			require.NoError(t, err)
			require.Len(t, page.Resources, q.First, what)
			assert.Less(t, explained.mostRows(), 150.0, "%s, with %+v", what, filter)
			q.After = page.Cursor(q.First - 1)
		}
	}
	related := func(relation store.Relation, of ...uuid.UUID) func(store.Query) (*store.Page, error) {
		return func(q store.Query) (*store.Page, error) {
			pages, err := s.Related(t.Context(), storetest.Operator, relation, of, q)
			return append(pages, nil)[0], err
		}
	}
	twoPages("blockers", resource.Filter{}, related(store.Blockers, wide.UID, leaf.UID))
	for _, filter := range []resource.Filter{{}, {Kinds: []string{"gadgets"}}, {Kinds: []string{"sprockets"}}} {
		twoPages("children", filter, related(store.Children, wide.UID, leaf.UID))
		filter.Parent = wide.Path
		twoPages("descendants", filter, related(store.Descendants, org.UID))
		twoPages("resources", filter, func(q store.Query) (*store.Page, error) { return s.List(t.Context(), storetest.Operator, q) })

		filter.Parent = leaf.Path
		_, err = s.List(t.Context(), storetest.Operator, store.Query{Filter: filter, First: 100})
		require.NoError(t, err)
		assert.Less(t, explained.mostRows(), 150.0, "%+v", filter)
	}
}

// PostgreSQL clears a hash table for all the rows that it expects of a recursion, however few there are.
func TestReachOfALeafBesideAVeryWideParentIsExpectedToBeSmall(t *testing.T) {
	w := newWorld(t)
	w.createMany(2000, func(_ int, name string) resource.CreateInput { return w.widgetInput(name) })
	w.Widget(w.acme, "guarded", protected)
	leaf := w.Widget(w.acme, "leaf")
	w.exec(`ANALYZE`)
	explained := new(explainer)
	s := storetest.Open(t, w.URL, store.Options{Tracer: explained}).Store

	_, err := s.DeletionPreview(t.Context(), ops, []uuid.UUID{leaf.UID}, store.PreviewQuery{})
	require.NoError(t, err)
	_, err = s.Delete(t.Context(), ops, deletionOf(leaf))
	require.NoError(t, err)
	recursions := slices.DeleteFunc(explained.nodes(), func(node gjson.Result) bool { return node.Get("Node Type").Str != "Recursive Union" })
	require.NotEmpty(t, recursions)
	for _, node := range recursions {
		assert.Less(t, node.Get("Plan Rows").Float(), 10_000.0)
	}
}
