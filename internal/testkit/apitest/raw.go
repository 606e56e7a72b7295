package apitest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// Answer is the JSON body of an HTTP response, with its status and header.
type Answer struct {
	gjson.Result
	Status int
	Header http.Header
}

// Code returns that of the first error.
func (a Answer) Code() string { return a.Get("errors.0.extensions.code").Str }

// Send sends JSON with c's token. Headers come in pairs, and an empty value removes one.
func (c Client) Send(method, query string, body io.Reader, headers ...string) Answer {
	c.T.Helper()
	req, err := http.NewRequestWithContext(c.T.Context(), method, c.URL+"/graphql?"+query, body)
	require.NoError(c.T, err)
	req.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + c.Token}}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Del(headers[i])
		if headers[i+1] != "" {
			req.Header.Set(headers[i], headers[i+1])
		}
	}
	resp, err := http.DefaultClient.Do(req)
	require.NoError(c.T, err)
	defer resp.Body.Close() //nolint:errcheck // It was only read.
	text, err := io.ReadAll(resp.Body)
	require.NoError(c.T, err)
	require.True(c.T, json.Valid(text), "not JSON: %.500s", text)
	return Answer{gjson.ParseBytes(text), resp.StatusCode, resp.Header}
}

// Post is Send for a POST with a body as it is.
func (c Client) Post(body string, headers ...string) Answer {
	c.T.Helper()
	return c.Send(http.MethodPost, "", strings.NewReader(body), headers...)
}

// SubscribeMessage returns the message that starts an operation on a Socket.
func SubscribeMessage(id any, query string) string {
	return fmt.Sprintf(`{"type": "subscribe", "id": "%v", "payload": {"query": %q}}`, id, query)
}
