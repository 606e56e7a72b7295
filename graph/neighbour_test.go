package graph_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/arbor-store/arbor/graph"
	"github.com/arbor-store/arbor/internal/auth"
	"github.com/arbor-store/arbor/internal/testkit/apitest"
	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

// neighbourhood serves a store to two tenants, and returns their clients.
func neighbourhood(t *testing.T, f *storetest.Fixture, configure func(*graph.Config)) (h *graph.Handler, loud, quiet apitest.Client) {
	identities, config := apitest.AuthConfig(), apitest.Config(t, f.Store)
	for _, name := range []string{"loud", "quiet"} {
		f.Widget(f.Organization(name), "blue")
		entry, err := auth.Entry(name, name, "user", auth.Grant{Access: resource.AccessWrite, Under: "organizations/" + name})
		require.NoError(t, err)
		identities.Tokens = append(identities.Tokens, entry)
	}
	var err error
	config.Authenticator, err = auth.New(identities)
	require.NoError(t, err)
	configure(&config)
	h = graph.NewHandler(config)
	c := apitest.ServeHandler(t, h)
	return h, c.As("loud"), c.As("quiet")
}

func TestTenantWithTheMostWatchesIsShed(t *testing.T) {
	apitest.OnBothTransports(t, func(t *testing.T, transport apitest.Transport) {
		_, loud, quiet := neighbourhood(t, storetest.New(t), func(c *graph.Config) { c.MaxWatches = 2 })
		first := loud.Subscribe(transport, watchTypes, nil)
		first.Bookmark()
		last := loud.Subscribe(transport, watchTypes, nil)
		last.Bookmark()

		quiet.Subscribe(transport, watchTypes, nil).Bookmark()
		last.Error(resource.Unavailable)
		loud.Data(relabel("loud", 1), nil)
		require.Equal(t, "MODIFIED", first.Event().Get("type").Str)
	})
}

func relabel(tenant string, n int) string {
	return fmt.Sprintf(`mutation { patchResource(input: {ref: "widgets/%s/blue", labels: {n: "%d"}}) { outcome } }`, tenant, n)
}

func TestTenantWhoseWritesWaitForARowIsShed(t *testing.T) {
	t.Parallel()
	f := storetest.New(t)
	_, loud, quiet := neighbourhood(t, f, func(c *graph.Config) { c.MaxOperations = 3 })
	_, err := f.Connect().Exec(t.Context(), `BEGIN; SELECT FROM resource_store.resources WHERE lineage = 'organizations,loud,widgets,blue,' FOR UPDATE`)
	require.NoError(t, err)
	answers := make(chan gjson.Result, 3)
	for i := range cap(answers) {
		stream := loud.Subscribe(apitest.SSE, relabel("loud", i), nil)
		go func() {
			if answer, err := stream.Read(); err == nil {
				answers <- answer
			}
		}()
	}
	awaitLockWaiters(t, f.Connect(), cap(answers))

	quiet.Data(relabel("quiet", 1), nil)
	shed := (<-answers).Get("errors.0.extensions")
	require.JSONEq(t, `{"code": "UNAVAILABLE", "status": 503}`, shed.Raw, "its outcome is known")
	require.Empty(t, answers)
}

// sendUnread sends a request on a connection of its own, and never reads the answer.
func sendUnread(t *testing.T, c apitest.Client, query string) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(c.URL, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "GET /graphql?query=%s HTTP/1.1\r\nHost: arbor\r\nAuthorization: Bearer %s\r\n\r\n", url.QueryEscape(query), c.Token)
	require.NoError(t, err)
}

func TestAnswersThatAreNotReadCountAgainstMemory(t *testing.T) {
	t.Parallel()
	f := storetest.New(t)
	const maxMemory = 100 << 20
	h, loud, quiet := neighbourhood(t, f, func(c *graph.Config) { c.MaxMemory = maxMemory })
	for name, count := range map[string]int{"loud": 16, "quiet": 12} {
		organization, err := f.Store.Get(t.Context(), storetest.Operator, "organizations/"+name)
		require.NoError(t, err)
		for i := range count {
			f.Widget(organization, fmt.Sprint("large-", i), storetest.Spec(mebibyteSpec))
		}
	}
	const page = `{ resources { nodes { spec } } }`
	for unread := range int64(2) {
		sendUnread(t, loud, page)
		storetest.Await(t, "the answer waits to be sent", func() bool { return h.MemoryInUse()>>20 == (unread+1)*32 })
	}
	loud.Error(resource.Unavailable, page, nil)

	require.Len(t, quiet.Data(page, nil).Get("resources.nodes").Array(), 14)
	storetest.Await(t, "only one of the answers is left", func() bool { return h.MemoryInUse()>>20 == 32 })
}

func TestRequestThatNeedsMoreThanAllMemoryIsTooLarge(t *testing.T) {
	t.Parallel()
	h, loud, _ := neighbourhood(t, storetest.New(t), func(c *graph.Config) { c.MaxMemory = 4 << 20 })
	loud.Error(resource.TooLarge, `{ `+numbered(1000, `a%d: viewer { subject } `)+` }`, nil)
	loud.Data(`{ `+numbered(10, `a%d: viewer { subject } `)+` }`, nil)
	storetest.Await(t, "all has been given back", func() bool { return h.MemoryInUse() == 0 })
}

// concurrency notes the most batches that were ever under way at once.
type concurrency struct {
	mu            sync.Mutex
	current, most int
}

func (c *concurrency) TraceBatchStart(ctx context.Context, _ *pgx.Conn, data pgx.TraceBatchStartData) context.Context {
	// The feed reads the log without a caller.
	if slices.ContainsFunc(data.Batch.QueuedQueries, func(q *pgx.QueuedQuery) bool {
		return strings.Contains(q.SQL, "resource_store.resources") && !strings.Contains(q.SQL, "resource_store.changes")
	}) {
		c.add(1)
		// This gives others the time to begin, if they may.
		time.Sleep(2 * time.Millisecond)
		c.add(-1)
	}
	return ctx
}

func (c *concurrency) add(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current += n
	c.most = max(c.most, c.current)
}

func (c *concurrency) takeMost() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	most := c.most
	c.most = 0
	return most
}

func (*concurrency) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}
func (*concurrency) TraceBatchEnd(context.Context, *pgx.Conn, pgx.TraceBatchEndData)     {}
func (*concurrency) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData)     {}
func (*concurrency) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}

func tracedFixture(t *testing.T) (*storetest.Fixture, *concurrency) {
	batches := new(concurrency)
	return storetest.Open(t, storetest.New(t).URL, store.Options{Tracer: batches}), batches
}

func TestOneOperationGetsAShareOfThePool(t *testing.T) {
	t.Parallel()
	f, batches := tracedFixture(t)
	_, loud, _ := neighbourhood(t, f, func(*graph.Config) {})
	loud.Data(`{ `+numbered(200, `a%d: resources { totalCount } `)+` }`, nil)
	require.LessOrEqual(t, batches.takeMost(), 4)
}

func TestShowingAnEventIsAdmittedLikeAQuery(t *testing.T) {
	t.Parallel()
	f, batches := tracedFixture(t)
	_, loud, _ := neighbourhood(t, f, func(c *graph.Config) { c.MaxOperations = 2 })
	var streams []*apitest.Stream
	for range 40 {
		stream := loud.Subscribe(apitest.SSE, `subscription { watch { type cursor resource { parent { name } } } }`, nil)
		stream.Bookmark()
		streams = append(streams, stream)
	}
	loud.Data(relabel("loud", 1), nil)
	for _, stream := range streams {
		require.Equal(t, "loud", stream.Response().Get("data.watch.resource.parent.name").Str)
	}
	require.LessOrEqual(t, batches.takeMost(), 2)
}

func TestInputsCountAsWhatTheyExpandTo(t *testing.T) {
	t.Parallel()
	_, loud, _ := neighbourhood(t, storetest.New(t), func(c *graph.Config) { c.MaxMemory = 64 << 20 })
	const create = `{create: {apiVersion: "example.dev/v1", kind: "Widget", parent: "organizations/loud", name: "w%d", spec: SPEC}} `
	creates := func(n int, spec string) string {
		return `transaction(dryRun: true, operations: [` + numbered(n, strings.Replace(create, "SPEC", spec, 1)) + `]) { outcome }`
	}
	large := apitest.Vars{"spec": json.RawMessage(mebibyteSpec)}
	loud.Data(`mutation($spec: JSON) { `+creates(2, "$spec")+` }`, large)
	for name, query := range map[string]string{
		"a variable in many operations": `mutation($spec: JSON) { ` + creates(100, "$spec") + ` }`,
		"a variable in a literal":       `query($spec: JSON) { resources(filter: {specContains: [` + strings.Repeat("$spec ", 100) + `]}) { totalCount } }`,
		"a literal in a fragment":       `{ ` + numbered(100, `a%d: resource(ref: "organizations/loud") { ...F } `) + `} fragment F on Resource { children(filter: {specContains: "` + strings.Repeat("x", 1<<20) + `"}) { totalCount } }`,
		"exponents":                     `mutation { ` + creates(30, `{a: [`+strings.Repeat("1e999 ", 1990)+`]}`) + ` }`,
	} {
		require.Contains(t, loud.Error(resource.TooLarge, query, large).Get("message").Str, "memory", name)
	}
}

func TestLargeRequestsTakeTurnsAndHoldUpNoOtherTenants(t *testing.T) {
	t.Parallel()
	f := storetest.New(t)
	_, loud, quiet := neighbourhood(t, f, func(*graph.Config) {})
	holder := f.Connect()
	_, err := holder.Exec(t.Context(), `BEGIN; SELECT FROM resource_store.resources WHERE lineage = 'organizations,loud,widgets,blue,' FOR UPDATE`)
	require.NoError(t, err)
	padding := strings.Repeat(" ", 1<<20)
	turns := runtime.GOMAXPROCS(0) + 1
	var streams []*apitest.Stream
	for i := range turns {
		streams = append(streams, loud.Subscribe(apitest.SSE, relabel("loud", i)+padding, nil))
	}
	answered := make(chan gjson.Result)
	go func() { answered <- loud.Do(`{ viewer { subject } }`+padding, nil) }()

	quiet.Data(relabel("quiet", 1)+padding, nil)
	loud.Data(`{ viewer { subject } }`, nil)
	select {
	case answer := <-answered:
		t.Fatalf("a large request did not wait for its turn: %s", answer.Raw)
	default:
	}
	require.NoError(t, holder.Close(t.Context()))
	require.Equal(t, "loud", (<-answered).Get("data.viewer.subject").Str)
	for _, stream := range streams {
		require.Empty(t, stream.Response().Get("errors").Raw)
	}
}

func TestOpenWatchKeepsLittleOfWhatItTookToReadIt(t *testing.T) {
	t.Parallel()
	h, loud, _ := neighbourhood(t, storetest.New(t), func(*graph.Config) {})
	loud.Subscribe(apitest.SSE, watchTypes+strings.Repeat(" ", 2000), nil).Bookmark()
	storetest.Await(t, "it holds about what the docs say", func() bool { return h.MemoryInUse() < 40<<10 })
}

func TestWatchesThatWaitForMemoryHoldNoConnection(t *testing.T) {
	t.Parallel()
	f := storetest.New(t)
	_, loud, _ := neighbourhood(t, f, func(c *graph.Config) { c.MaxMemory, c.OperationTimeout = 32<<20, 5*time.Second })
	_, err := f.Store.Patch(t.Context(), storetest.Operator, resource.PatchInput{
		Ref: "widgets/loud/blue", Annotations: storetest.JSON(map[string]string{"large": strings.Repeat("x", 1<<20)}),
	})
	require.NoError(t, err)

	// Between them they need more memory than there is, and more connections.
	var watchers sync.WaitGroup
	for range 100 {
		watchers.Go(func() {
			stream := loud.Subscribe(apitest.SSE, `subscription { watch(initial: true, filter: {kinds: ["widgets"]}) { type resource { parent { name } } } }`, nil)
			assert.Equal(t, "loud", stream.Response().Get("data.watch.resource.parent.name").Str)
		})
	}
	watchers.Wait()
}
