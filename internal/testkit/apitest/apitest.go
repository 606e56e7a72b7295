// Package apitest serves a test's store over HTTP, and talks GraphQL to that or any other server.
package apitest

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/arbor-store/arbor/graph"
	"github.com/arbor-store/arbor/internal/auth"
	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/store"
)

// The tokens of storetest.Operator and storetest.Controller.
const (
	OperatorToken   = "operator-token"
	ControllerToken = "controller-token"
)

// AuthConfig lets in OperatorToken and ControllerToken.
func AuthConfig() auth.Config {
	operator, _ := auth.Entry(OperatorToken, storetest.Operator.Subject, "operator")
	controller, _ := auth.Entry(ControllerToken, storetest.Controller.Subject, "controller")
	return auth.Config{Tokens: []auth.Token{operator, controller}}
}

// Config returns that of a handler on s, with AuthConfig and no log.
func Config(t testing.TB, s *store.Store) graph.Config {
	t.Helper()
	authenticator, err := auth.New(AuthConfig())
	require.NoError(t, err)
	return graph.Config{Store: s, Authenticator: authenticator, Logger: slog.New(slog.DiscardHandler)}
}

// Serve serves s for as long as the test lasts, and returns an operator's client.
func Serve(t testing.TB, s *store.Store) Client {
	t.Helper()
	return ServeHandler(t, graph.NewHandler(Config(t, s)))
}

// ServeHandler is Serve for a handler that the test has made.
func ServeHandler(t testing.TB, handler http.Handler) Client {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return Client{T: t, URL: server.URL, Token: OperatorToken}
}

// Client sends requests to the server at URL.
type Client struct {
	T          testing.TB
	URL, Token string
}

// Vars are the variables of a request.
type Vars = map[string]any

// As returns a client with another token.
func (c Client) As(token string) Client {
	c.Token = token
	return c
}

// Do returns the whole response, errors and all.
func (c Client) Do(query string, variables Vars) gjson.Result {
	c.T.Helper()
	body, err := json.Marshal(map[string]any{"query": query, "variables": variables})
	require.NoError(c.T, err)
	return c.Post(string(body)).Result
}

// Data returns the data of a response that must have no errors.
func (c Client) Data(query string, variables Vars) gjson.Result {
	c.T.Helper()
	response := c.Do(query, variables)
	require.Empty(c.T, response.Get("errors").Raw)
	return response.Get("data")
}

// Error returns the first error of a response, which must have the given code.
func (c Client) Error(code any, query string, variables Vars) gjson.Result {
	c.T.Helper()
	response := c.Do(query, variables)
	require.EqualValues(c.T, code, response.Get("errors.0.extensions.code").Str, "%.1000s", response.Raw)
	return response.Get("errors.0")
}
