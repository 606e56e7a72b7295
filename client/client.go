// Package client is the Go client of Arbor's GraphQL API. It speaks in the types of package
// resource, and links no server or database code.
//
// A failed request returns a *resource.Error, so errors.Is(err, resource.Conflict) works. Reads, and
// writes that were certainly refused, are retried a few times while the server is unavailable. A
// write that may have committed is never sent again: its error has OutcomeUnknown set.
//
// An argument named ref is a uid or a path such as widgets/acme/blue. A path can pass to a new
// resource, so whatever takes several requests goes on by uid after the first.
package client

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/arbor-store/arbor/resource"
)

const (
	// defaultTimeout is more than the longest operation, and than three keep-alives of a watch.
	defaultTimeout  = 45 * time.Second
	defaultRetries  = 5
	idleConnections = 128
)

// Client talks to one server. It is safe for concurrent use.
type Client struct {
	endpoint string
	http     *http.Client
	token    TokenSource
	log      *slog.Logger
	timeout  time.Duration
	retries  int
	eventual bool
	// apiVersion is the one given to At, and versioned then takes the place of resourceFields.
	apiVersion, versioned string
}

// TokenSource returns the bearer token. It is called for every request, from many goroutines.
type TokenSource func(ctx context.Context) (string, error)

// Option configures a Client.
type Option func(*Client)

// WithHTTPClient sends requests through h, for its TLS settings or its tracing. Its redirect policy
// is not used, and neither is its Timeout, which would cut watches short: see WithTimeout. Its
// transport must not resend requests.
func WithHTTPClient(h *http.Client) Option {
	return func(c *Client) { c.http = &http.Client{Transport: h.Transport, Jar: h.Jar} }
}

// WithTokenSource replaces the fixed token, for tokens that expire or are rotated.
func WithTokenSource(source TokenSource) Option { return func(c *Client) { c.token = source } }

// WithEventualConsistency lets the server answer reads with state that lags behind the latest write.
func WithEventualConsistency() Option { return func(c *Client) { c.eventual = true } }

// WithTimeout sets how long one attempt at a request may take, and how long a watch may hear nothing
// before it takes its connection for dead. The default is 45 s. A quiet watch hears something every 12 s.
func WithTimeout(d time.Duration) Option { return func(c *Client) { c.timeout = d } }

// WithRetries sets how often a request is sent again while the server is unavailable. The default is 5.
func WithRetries(n int) Option { return func(c *Client) { c.retries = n } }

// WithLogger reports the failures that the client recovers from. By default it logs nothing.
func WithLogger(log *slog.Logger) Option { return func(c *Client) { c.log = log } }

// New returns a client of the server at a URL such as http://127.0.0.1:8080, with or without
// /graphql. It sends nothing yet.
func New(serverURL, token string, options ...Option) (*Client, error) {
	u, err := url.Parse(serverURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil {
		return nil, resource.Errorf(resource.Invalid, "the server's URL must look like https://arbor.example.com or http://127.0.0.1:8080")
	}
	u.Path, u.Fragment = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/graphql")+"/graphql", ""
	c := &Client{
		endpoint: u.String(),
		http:     &http.Client{Transport: NewTransport()},
		token:    func(context.Context) (string, error) { return token, nil },
		log:      slog.New(slog.DiscardHandler),
		timeout:  defaultTimeout,
		retries:  defaultRetries,
	}
	for _, option := range options {
		option(c)
	}
	if c.timeout <= 0 {
		return nil, resource.Errorf(resource.Invalid, "the timeout must be more than zero")
	}
	// Following a redirect would send a write, and the token, a second time.
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c, nil
}

// NewTransport returns a transport like the one that a client has by default, to adjust or wrap for WithHTTPClient.
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		MaxIdleConnsPerHost: idleConnections,
		// This is less than the server's, so that no write races the closing of its connection.
		IdleConnTimeout:   90 * time.Second,
		ForceAttemptHTTP2: true,
		// Without pings, a watch would be resumed on the connection that has died under it.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 20 * time.Second},
	}
}

// Close closes the idle connections. Requests and watches in progress go on.
func (c *Client) Close() { c.http.CloseIdleConnections() }
