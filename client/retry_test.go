package client_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/client"
	"github.com/arbor-store/arbor/internal/testkit/apitest"
	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/resource"
)

func TestLostAnswer(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	p := newProxy(t, w.url)
	c := connect(t, p.url)

	// The first read leaves a connection to reuse, which is when net/http resends what it deems safe.
	for name, allowance := range map[string]int{"nothing": 0, "half": 400} {
		must(c.Viewer(ctx))
		w.requests.Store(0)
		p.cutAfter(allowance)
		_, err := c.Create(ctx, storetest.Input("Widget", w.acme, name))
		require.True(t, coded(t, err, resource.Unavailable).OutcomeUnknown)
		require.EqualValues(t, 1, w.requests.Load())

		p.cutAfter(allowance)
		require.EqualValues(t, 1, must(c.Get(ctx, "widgets/acme/"+name)).Revision)
		require.EqualValues(t, 3, w.requests.Load(), "the read is sent twice")
	}
}

// script is a transport that gives one answer again and again.
type script struct {
	status int
	header http.Header
	body   string
	err    error
	sent   []*http.Request
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	if s.sent = append(s.sent, r); s.err != nil {
		return nil, s.err
	}
	return &http.Response{StatusCode: s.status, Header: s.header, Body: io.NopCloser(strings.NewReader(s.body)), Request: r}, nil
}

func (s *script) client(t *testing.T, options ...client.Option) *client.Client {
	return connect(t, "http://127.0.0.1:1", append(options, client.WithHTTPClient(&http.Client{Transport: s}), client.WithRetries(2))...)
}

func TestOnlyRefusedWritesAreSentAgain(t *testing.T) {
	t.Parallel()
	const unavailable = `"extensions": {"code": "UNAVAILABLE"}`
	for name, tc := range map[string]struct {
		script  script
		sent    int
		unknown bool
	}{
		"no connection":       {script{err: &net.OpError{Op: "dial", Err: errors.New("refused")}}, 3, false},
		"overload":            {script{status: 503, body: `{"errors": [{` + unavailable + `}]}`}, 3, false},
		"database away":       {script{status: 200, body: `{"data": {"a": null}, "errors": [{"path": ["a"], ` + unavailable + `}]}`}, 3, false},
		"a proxy's limit":     {script{status: 429}, 3, false},
		"a redirect":          {script{status: 307, header: http.Header{"Location": {"/elsewhere"}}}, 1, false},
		"a reset":             {script{err: &net.OpError{Op: "read", Err: errors.New("reset")}}, 1, true},
		"a proxy's failure":   {script{status: 503, body: "upstream reset"}, 1, true},
		"a web page":          {script{status: 200, body: "<html>"}, 1, true},
		"a lost commit":       {script{status: 200, body: `{"data": {"a": null}, "errors": [{"path": ["a"], "extensions": {"code": "UNAVAILABLE", "outcomeUnknown": true}}]}`}, 1, true},
		"a later field fails": {script{status: 200, body: `{"data": {"a": {}, "b": null}, "errors": [{"path": ["b"], ` + unavailable + `}]}`}, 1, true},
		"the result fails":    {script{status: 200, body: `{"data": {"a": null}, "errors": [{"path": ["a", 0, "resource"], ` + unavailable + `}]}`}, 1, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var e *resource.Error
				require.ErrorAs(t, tc.script.client(t).Do(t.Context(), "# A comment.\nmutation { a b }", nil, nil), &e)
				require.Equal(t, tc.unknown, e.OutcomeUnknown)
				require.Len(t, tc.script.sent, tc.sent)
			})
		})
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := script{status: 503, header: http.Header{"Retry-After": {"7"}}}
		start := time.Now()
		_, err := s.client(t).Viewer(t.Context())
		require.False(t, coded(t, err, resource.Unavailable).OutcomeUnknown)
		require.Equal(t, 14*time.Second, time.Since(start))

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = s.client(t).Viewer(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Equal(t, 15*time.Second, time.Since(start))
	})
}

func TestOptionsReachTheRequest(t *testing.T) {
	t.Parallel()
	s := script{status: 200, body: `{"data": {}}`}
	tokens := []string{"first\r\n", "second", ""}
	c := s.client(t, client.WithEventualConsistency(), client.WithTokenSource(func(context.Context) (string, error) { return tokens[len(s.sent)], nil }))
	require.NoError(t, c.Do(t.Context(), "{ a }", nil, nil))
	require.NoError(t, c.Do(t.Context(), "{ a }", nil, nil))
	require.ErrorIs(t, c.Do(t.Context(), "{ a }", nil, nil), resource.Unauthenticated)
	require.Equal(t, "Bearer first", s.sent[0].Header.Get("Authorization"))
	require.Equal(t, "Bearer second", s.sent[1].Header.Get("Authorization"))
	require.Equal(t, "eventual", s.sent[0].Header.Get("Arbor-Consistency"))
}

func TestServerURLs(t *testing.T) {
	t.Parallel()
	for _, url := range []string{"", "127.0.0.1:8080", "localhost:8080", "ftp://127.0.0.1", "http://", "http://me:secret@127.0.0.1"} {
		_, err := client.New(url, "token")
		require.NotContains(t, coded(t, err, resource.Invalid).Error(), "secret")
	}
	for _, suffix := range []string{"", "/", "/graphql", "/graphql/"} {
		s := &script{status: 200, body: `{"data": {}}`}
		require.NoError(t, connect(t, "http://127.0.0.1:1/arbor"+suffix, client.WithHTTPClient(&http.Client{Transport: s})).Do(t.Context(), "{ a }", nil, nil))
		require.Equal(t, "/arbor/graphql", s.sent[0].URL.Path)
	}
}

func TestConcurrentCallersKeepTheirConnections(t *testing.T) {
	t.Parallel()
	const callers = 32
	var arrived atomic.Pointer[sync.WaitGroup]
	var peers sync.Map
	c := connect(t, apitest.ServeHandler(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		peers.Store(r.RemoteAddr, true)
		arrived.Load().Done()
		arrived.Load().Wait()
		_, _ = io.WriteString(w, `{"data": {}}`)
	})).URL)
	for range 5 {
		var round sync.WaitGroup
		arrived.Store(new(sync.WaitGroup))
		arrived.Load().Add(callers)
		for range callers {
			round.Go(func() { assert.NoError(t, c.Do(t.Context(), "{ a }", nil, nil)) })
		}
		round.Wait()
	}
	connections := 0
	for range peers.Range {
		connections++
	}
	require.Less(t, connections, 2*callers)
}

func TestGetEachIsAReadWhateverItNames(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := script{status: 503, body: "upstream reset"}
		_, err := client.GetEach[struct{ Path string }](t.Context(), s.client(t), []string{"widgets/acme/mutation"}, "{ path }")
		require.False(t, coded(t, err, resource.Unavailable).OutcomeUnknown)
		require.Len(t, s.sent, 3)
	})
}
