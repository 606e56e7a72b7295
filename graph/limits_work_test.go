package graph_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/arbor-store/arbor/graph"
	"github.com/arbor-store/arbor/internal/testkit/apitest"
	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/resource"
)

// allocatedBy counts the whole process's memory, so a test that uses it is not parallel.
func allocatedBy(work func()) (mebibytes int) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int((after.TotalAlloc - before.TotalAlloc) >> 20)
}

// In each query the last level alone has millions of objects, and all before it are within the limit.
func TestLevelPastTheLimitIsNotBuilt(t *testing.T) {
	f := storetest.New(t)
	acme := f.Organization("acme")
	for i := range 50 {
		f.Define(fmt.Sprint("Sort", i), "Organization")
	}
	var owners []storetest.Option
	for layer := range 4 {
		var next []storetest.Option
		for i := range 50 {
			next = append(next, storetest.OwnedBy(f.Widget(acme, fmt.Sprintf("w%d-%d", layer, i), owners...)))
		}
		owners = next
	}
	f.Widget(acme, "last", owners...)
	c := apitest.Serve(t, f.Store)

	for _, query := range []string{
		`{ kind(name: "organizations") {` + nestedIn(3, "childKinds { parent {", "childKinds { kind }", "} }") + `} }`,
		`{ resource(ref: "widgets/acme/last") {` + nestedIn(4, "owners {", "name", "}") + `} }`,
	} {
		allocated := allocatedBy(func() {
			require.Contains(t, c.Error(resource.TooLarge, query, nil).Get("message").Str, "200000 resources")
		})
		t.Log(allocated, "MiB")
		require.Less(t, allocated, 200, query)
	}
}

func serveBigWidget(t *testing.T) (*storetest.Fixture, *resource.Resource, apitest.Client) {
	f := storetest.New(t)
	return f, f.Widget(f.Organization("acme"), "big", storetest.Spec(mebibyteSpec)), apitest.Serve(t, f.Store)
}

var mebibyteSpec = `{"a": "` + strings.Repeat("x", 1<<20) + `"}`

func TestValueAtMarshalsAManifestOnce(t *testing.T) {
	_, _, c := serveBigWidget(t)
	allocated := allocatedBy(func() {
		got := c.Data(`{ resource(ref: "widgets/acme/big") {`+numbered(200, `a%d: valueAt(pointer: "/kind")`)+`} }`, nil)
		require.Equal(t, "Widget", got.Get("resource.a199").Str)
	})
	require.Less(t, allocated, 50)
}

func TestTimeLimitEndsWorkThatNeedsNoDatabase(t *testing.T) {
	t.Parallel()
	f := storetest.New(t)
	widget := f.Widget(f.Organization("acme"), "blue")
	var begun atomic.Int64
	outlastTheLimit := func(ctx context.Context, field *graphql.FieldContext) {
		if field.Field.Name == "valueAt" {
			begun.Add(1)
			<-ctx.Done()
		}
	}
	config := apitest.Config(t, f.Store)
	var got gjson.Result
	// The limit grows until the write itself fits in it.
	for limit := 200 * time.Millisecond; begun.Load() == 0; limit *= 2 {
		require.Less(t, limit, time.Minute, got.Raw)
		config.OperationTimeout = limit
		got = apitest.ServeHandler(t, graph.NewObservedHandler(config, outlastTheLimit)).Do(
			`mutation { updateStatus(input: {ref: "widgets/acme/blue", status: 1}) { resource {`+numbered(100, `a%d: valueAt(pointer: "/spec")`)+`} } }`, nil)
	}

	require.LessOrEqual(t, begun.Load(), int64(4), "no field begins after the limit")
	require.Equal(t, "null", got.Get("data").Raw)
	last := got.Get("errors.@reverse.0")
	require.EqualValues(t, resource.Unavailable, last.Get("extensions.code").Str)
	require.Regexp(t, "the limit of "+config.OperationTimeout.String()+".*have committed", last.Get("message").Str)
	require.EqualValues(t, 2, f.Get(widget).Revision)
}

func TestMutationThatStoredNothingIsNotSaidToHaveCommitted(t *testing.T) {
	t.Parallel()
	f, big, c := serveBigWidget(t)
	for _, mutation := range []string{
		`updateStatus(dryRun: true, input: {ref: "widgets/acme/big", status: 1}) { after {` + numbered(65, "a%d: manifest") + `} }`,
		`transaction(operations: [` + numbered(80, `{updateStatus: {ref: "widgets/acme/big", status: %d}}`) + `]) { resource { spec } }`,
	} {
		got := c.Error(resource.TooLarge, `mutation {`+mutation+`}`, nil)
		require.NotContains(t, got.Get("message").Str, "committed")
		require.False(t, got.Get("extensions.outcomeUnknown").Exists())
		require.EqualValues(t, 1, f.Get(big).Revision)
	}
}

func TestStatusWriteLoadsTheSpecOnlyIfItIsAskedFor(t *testing.T) {
	t.Parallel()
	_, big, c := serveBigWidget(t)
	many := c.Data(`mutation { transaction(operations: [`+numbered(80, `{updateStatus: {ref: "widgets/acme/big", status: %d}}`)+`]) { after { revision } } }`, nil)
	require.EqualValues(t, 81, many.Get("transaction.79.after.revision").Int(), "80 such specs would be past the limit")
	for asked, at := range map[string]string{
		`resource { spec }`: "resource.spec", `... on WriteResult { before { manifest } }`: "before.manifest.spec", `after { v: valueAt(pointer: "/spec") }`: "after.v",
	} {
		got := c.Data(`mutation($status: JSON!) { updateStatus(input: {ref: "widgets/acme/big", status: $status}) { `+asked+` } }`, apitest.Vars{"status": at})
		require.JSONEq(t, string(big.Spec), got.Get("updateStatus."+at).Raw, asked)
	}
}
