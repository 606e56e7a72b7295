package graph_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/internal/testkit/apitest"
	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/store"
)

type statementCounter struct{ atomic.Int64 }

var _ pgx.BatchTracer = (*statementCounter)(nil)

func (*statementCounter) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}

func (*statementCounter) TraceBatchStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceBatchStartData) context.Context {
	return ctx
}

func (c *statementCounter) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) { c.Add(1) }

func (c *statementCounter) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {
	c.Add(1)
}

func (*statementCounter) TraceBatchEnd(context.Context, *pgx.Conn, pgx.TraceBatchEndData) {}

func TestStatementsDoNotGrowWithRows(t *testing.T) {
	t.Parallel()
	f, counter := storetest.New(t), new(statementCounter)
	links := storetest.Definition("Link", "Widget")
	links.Versions[0].Schema = []byte(`{"properties": {"to": {"type": "string", "x-arbor-ref": {"to": "gadgets"}}}}`)
	f.Create(storetest.DefinitionInput(links))
	c := apitest.Serve(t, storetest.Open(t, f.URL, store.Options{Tracer: counter}).Store)
	const query = `query($ref: ID!) { resource(ref: $ref) {
		descendants(first: 1000) { totalCount nodes { ...Relations } }
		children { edges { node { ...Relations children { nodes { ...Relations } } } } }
	} }
	fragment Relations on Resource {
		viewerCanWrite apiVersion(version: "v1") parent { name } ancestors { name } owners { name parent { name } }
		health { state } healthCauses { chain { owner { parent { name } } } } references { resource { name parent { name } } } usedBy { totalCount nodes { name } }
		dependents { totalCount nodes { name } } below: descendants { totalCount }
		kindInfo { definition { name } versions { resourceCount } parent { definition { name } } }
		deletionBlockers { totalCount nodes { owner { name } } edges { node { resource { parent { name } } } } }
	}`
	statements := func(widgets, gadgetsEach int) int64 {
		org := f.Organization(fmt.Sprint("org-", widgets))
		for w := range widgets {
			widget := f.Widget(org, fmt.Sprint("w", w))
			for g := range gadgetsEach {
				f.Gadget(widget, fmt.Sprint("g", g), storetest.Blocking(widget))
			}
			f.Create(storetest.Input("Link", widget, "link", storetest.Spec(`{"to": "g0"}`)))
		}
		counter.Store(0)
		got := c.Data(query, apitest.Vars{"ref": org.Ref()})
		require.EqualValues(t, widgets*(2+gadgetsEach), got.Get("resource.descendants.nodes.#").Int())
		return counter.Load()
	}
	c.Data(`{ kinds { plural } }`, nil) // The first read loads the catalog.

	few := statements(2, 4)
	require.Positive(t, few)
	require.Equal(t, few, statements(6, 8))
	// From 64 lists on, a relation is read in two halves.
	many := statements(64, 1)
	require.Less(t, many, 2*few)
	require.Equal(t, many, statements(100, 8))
}
