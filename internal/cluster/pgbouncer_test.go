//go:build cluster

package cluster

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/internal/pgtest"
	"github.com/arbor-store/arbor/internal/proctest"
	"github.com/arbor-store/arbor/internal/storetest"
	"github.com/arbor-store/arbor/store"
)

func TestEverythingWorksThroughPgBouncer(t *testing.T) {
	t.Parallel()
	node := pgtest.NewNode(t, "")
	prepare(t, pgtest.URL(node))
	url := pgtest.PgBouncer(t, node)
	api, other := proctest.Serve(t, url, "--default-organization=acme").API, proctest.Serve(t, url).API
	collector := proctest.Collector(t, url)
	f := storetest.Open(t, url, store.Options{})
	f.Define("Sprocket", "Gadget")

	w := watchFrom(other, watchCursor(api))
	org := f.Organization("doomed")
	widget := f.Widget(org, "blue", storetest.Finalizer(storetest.Cleanup), storetest.Labels(map[string]string{"tier": "web"}))
	f.Gadget(widget, "dial", storetest.Blocking(org))
	api.Data(`mutation { updateStatus(input: {ref: "widgets/doomed/blue", status: {ready: true}}) { outcome } }`, nil)
	w.expect("ADDED doomed", "ADDED blue", "ADDED dial", "MODIFIED blue")
	require.JSONEq(t, `{"resources": {"nodes": [{"children": {"totalCount": 1}, "deletionPreview": {"totalCount": 1}}]}}`,
		api.Data(`{ resources(filter: {labelSelector: "tier=web"}) { nodes { children { totalCount } deletionPreview { totalCount } } } }`, nil).Raw)

	api.Data(`mutation { deleteResource(input: {ref: "organizations/doomed"}) { outcome } }`, nil)
	awaitGone(api, "gadgets/doomed/blue/dial")
	require.Equal(t, storetest.Cleanup, api.Data(`{ resource(ref: "organizations/doomed") { deletionProgress { causes { finalizer } } } }`, nil).
		Get("resource.deletionProgress.causes.0.finalizer").Str)
	f.Release(widget, storetest.Cleanup)
	awaitGone(api, "organizations/doomed")
	require.JSONEq(t, `["doomed", "blue", "dial"]`,
		other.Data(`{ history(filter: {types: [DELETED]}) { nodes { resource { name } } } }`, nil).Get("history.nodes.#.resource.name").Raw)

	var writers sync.WaitGroup
	for i := range 16 {
		writers.Go(func() {
			for j := range 10 {
				assert.Empty(t, api.Do(applyWidget(fmt.Sprint("w", i, "-", j)), nil).Get("errors").Raw)
			}
		})
	}
	writers.Wait()
	require.EqualValues(t, 160, other.Data(`{ resources(filter: {kinds: ["widgets"]}) { totalCount } }`, nil).Get("resources.totalCount").Int())
	require.Empty(t, collector.Logs("collection failed"))
}

func TestMigrateRefusesPgBouncer(t *testing.T) {
	t.Parallel()
	node := pgtest.NewNode(t, "")
	require.Contains(t, proctest.Start(t, "arbor", "migrate", "--database-url", pgtest.PgBouncer(t, node)).Fails(), "direct connection")
	require.False(t, pgtest.Value[bool](node, `SELECT to_regnamespace('resource_store') IS NOT NULL`))
}
