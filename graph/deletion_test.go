package graph_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/internal/testkit/apitest"
	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

func TestStuckDeletionIsExplainedAndReleased(t *testing.T) {
	t.Parallel()
	o := newOrchard(t)
	requireData(o.operator, `{ resource(ref: "organizations/acme") { deletionProgress { state } } }`, `{"resource": {"deletionProgress": null}}`)
	o.Delete(o.acme)
	o.CollectAll()

	requireData(o.operator, `{
		resource(ref: "organizations/acme") { deletionProgress {
			state origin { name } requestedBy remaining finalizers { finalizer count }
			causes { finalizer controller resource { finalizers parent { name } } chain { relationship blocking owner { kind } resource { name labels } } }
		} }
		resources(filter: {blocking: "organizations/acme"}) { nodes { name } }
	}`, `{
		"resource": {"deletionProgress": {
			"state": "WAITING_ON_FINALIZERS", "origin": {"name": "acme"}, "requestedBy": "ops@example.com", "remaining": 3,
			"finalizers": [{"finalizer": "controller.example.com/cleanup", "count": 1}],
			"causes": [{
				"finalizer": "controller.example.com/cleanup", "controller": "controller.example.com",
				"resource": {"finalizers": ["controller.example.com/cleanup"], "parent": {"name": "blue"}},
				"chain": [
					{"relationship": "STRUCTURAL_CHILD", "blocking": true, "owner": {"kind": "Organization"}, "resource": {"name": "blue", "labels": {"env": "prod", "tier": "web"}}},
					{"relationship": "STRUCTURAL_CHILD", "blocking": true, "owner": {"kind": "Widget"}, "resource": {"name": "axle", "labels": {}}}
				]
			}]
		}},
		"resources": {"nodes": [{"name": "acme"}, {"name": "blue"}, {"name": "axle"}]}
	}`)

	const release = `mutation($finalizer: String!, $dryRun: Boolean! = false) {
		removeFinalizer(finalizer: $finalizer, filter: {blocking: "organizations/acme"}, dryRun: $dryRun) { removed remaining }
	}`
	o.operator.Error(resource.Forbidden, release, apitest.Vars{"finalizer": resource.CascadeFinalizer})
	o.controller.Error(resource.Forbidden, release, apitest.Vars{"finalizer": storetest.Cleanup})
	for _, dryRun := range []bool{true, false} {
		got := o.operator.Data(release, apitest.Vars{"finalizer": storetest.Cleanup, "dryRun": dryRun})
		require.JSONEq(t, `{"removed": 1, "remaining": 0}`, got.Get("removeFinalizer").Raw)
		o.CollectAll()
		require.Equal(t, !dryRun, o.Gone(o.acme))
	}
}

func TestRemoveFinalizerTakesNoEmptyReferenceForEverything(t *testing.T) {
	t.Parallel()
	o := newOrchard(t)
	for _, field := range []string{"blocking", "under", "parent"} {
		o.operator.Error(resource.Invalid, `mutation { removeFinalizer(finalizer: "`+storetest.Cleanup+`", filter: {`+field+`: ""}) { removed } }`, nil)
	}
}

func TestAliasesGetTheirOwnCauses(t *testing.T) {
	t.Parallel()
	o := newOrchard(t)
	o.Gadget(o.red, "gear", storetest.Finalizer(storetest.Cleanup))
	o.Delete(o.acme)
	o.CollectAll()
	const query = `query($n: Int) { resource(ref: "organizations/acme") { deletionProgress {
		one: causes(first: 1) { resource { name } } some: causes(first: $n) { chain { resource { name } } } none: causes(first: 0) { finalizer }
	} } }`

	require.JSONEq(t, `{"one": [{"resource": {"name": "axle"}}], "none": [], "some": [
		{"chain": [{"resource": {"name": "blue"}}, {"resource": {"name": "axle"}}]},
		{"chain": [{"resource": {"name": "red"}}, {"resource": {"name": "gear"}}]}
	]}`, o.operator.Data(query, nil).Get("resource.deletionProgress").Raw)
	o.operator.Error(resource.Invalid, query, apitest.Vars{"n": -1})
	o.operator.Error(resource.Invalid, query, apitest.Vars{"n": 1001})
}

func TestAliasesGetTheirOwnPagesOfAPreview(t *testing.T) {
	t.Parallel()
	o := newOrchard(t)
	const query = `query($after: String) { resource(ref: "organizations/acme") { deletionPreview {
		totalCount outsideSubtreeCount hiddenCount kinds { kind count }
		all: resources { nodes { resource { name } } }
		...Page
	} } }
	fragment Page on DeletionPreview {
		page: resources(first: 2, after: $after) { totalCount edges { cursor node { resource { name kind } } } pageInfo { hasNextPage hasPreviousPage endCursor } }
	}`
	var paged []string
	for vars, more := (apitest.Vars{}), true; more; {
		p := o.operator.Data(query, vars).Get("resource.deletionPreview")
		require.JSONEq(t, `[5, 5, 1, 0, [{"kind": "Widget", "count": 3}, {"kind": "Gadget", "count": 2}]]`,
			p.Get("[totalCount,page.totalCount,outsideSubtreeCount,hiddenCount,kinds]").Raw)
		require.Equal(t, paged != nil, p.Get("page.pageInfo.hasPreviousPage").Bool())
		require.NotEmpty(t, p.Get("page.edges.0.node.resource.kind").Str)
		paged = append(paged, textsOf(p.Get("page.edges.#.node.resource.name"))...)
		require.Equal(t, textsOf(p.Get("all.nodes.#.resource.name"))[:len(paged)], paged)
		vars["after"], more = p.Get("page.pageInfo.endCursor").Str, p.Get("page.pageInfo.hasNextPage").Bool()
	}
	require.Equal(t, "green", paged[0])
	require.ElementsMatch(t, []string{"red", "blue"}, paged[1:3])
	require.ElementsMatch(t, []string{"cog", "axle"}, paged[3:])

	o.operator.Error(resource.Invalid, query, apitest.Vars{"after": "nonsense"})
	o.controller.Error(resource.Forbidden, `{ resource(ref: "widgets/acme/red") { deletionPreview { totalCount } } }`, nil)
	o.controller.Error(resource.Forbidden, `{ resource(ref: "gadgets/acme/blue/axle") { deletionProgress { state } } }`, nil)
}

func TestPendingDeletionsAreExplainedInOneBatch(t *testing.T) {
	t.Parallel()
	f, counter := storetest.New(t), new(statementCounter)
	c := apitest.Serve(t, storetest.Open(t, f.URL, store.Options{Tracer: counter}).Store)
	org := f.Organization("acme")
	for i := range 150 {
		f.Gadget(f.Widget(org, fmt.Sprint("w", i)), "cog", storetest.Finalizer(storetest.Cleanup))
	}
	f.Delete(org)
	f.CollectAll()
	statements := func(first int) int64 {
		counter.Store(0)
		got := c.Data(`query($first: Int!) { pendingDeletion(first: $first) { nodes {
			deletionProgress { causes { resource { parent { name } } chain { owner { name } resource { children { totalCount } } } } }
			deletionPreview { resources { nodes { resource { parent { name } } } } }
		} } }`, apitest.Vars{"first": first})
		require.Len(t, got.Get("pendingDeletion.nodes.#.deletionProgress.causes.0").Array(), first)
		return counter.Load()
	}
	statements(1) // The first read loads the catalog.

	few := statements(3)
	require.Positive(t, few)
	require.Equal(t, few, statements(10))
	require.Equal(t, few+2, statements(300), "the children are read in two halves")
}

func TestDeleteTakesTheDigestOfAPreview(t *testing.T) {
	t.Parallel()
	f := storetest.New(t)
	c, acme := apitest.Serve(t, f.Store), f.Organization("acme")
	preview := func() apitest.Vars {
		return apitest.Vars{"digest": c.Data(`{ resource(ref: "organizations/acme") { deletionPreview { digest } } }`, nil).Get("resource.deletionPreview.digest").Str}
	}
	const deletion = `mutation($digest: String) { deleteResource(input: {ref: "organizations/acme", previewDigest: $digest}) { outcome } }`
	stale := preview()
	f.Widget(acme, "unseen")
	c.Error(resource.Conflict, deletion, stale)
	c.Error(resource.Invalid, deletion, apitest.Vars{"digest": ""})
	require.Equal(t, "MARKED_FOR_DELETION", c.Data(deletion, preview()).Get("deleteResource.outcome").Str)
}
