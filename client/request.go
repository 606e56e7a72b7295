package client

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/arbor-store/arbor/resource"
)

const (
	mediaResponse = "application/graphql-response+json"
	mediaStream   = "text/event-stream"

	// maxResponseBytes is well past the server's own limit.
	maxResponseBytes = 128 << 20
)

// request is one GraphQL operation.
type request struct {
	Query      string         `json:"query"`
	Variables  map[string]any `json:"variables,omitempty"`
	Extensions map[string]any `json:"extensions,omitempty"`
	// write means that sending it twice may differ from sending it once.
	write bool
	// harmless, unless nil, picks the errors that leave the operation a success.
	harmless func(wireError) bool
}

func (r request) succeededDespite(f *failure) bool {
	harmful := func(e wireError) bool { return !r.harmless(e) }
	return r.harmless != nil && len(f.reported) > 0 && !slices.ContainsFunc(f.reported, harmful)
}

type response struct {
	Data   jsontext.Value `json:"data"`
	Errors []wireError    `json:"errors"`
}

// mayMutate errs on the safe side: a query that merely has the word is retried like a write.
var mayMutate = regexp.MustCompile(`\bmutation\b`)

// Do runs any query or mutation, and decodes its data into out, which may be nil. Numbers that land
// in an interface value are json.Number, so that they keep every digit. If some fields fail, out
// has the others, and the first error is returned.
func (c *Client) Do(ctx context.Context, query string, variables map[string]any, out any) error {
	data, err := c.do(ctx, request{Query: query, Variables: variables, write: mayMutate.MatchString(query)})
	if out == nil || len(data) == 0 {
		return err
	}
	if decodeErr := decode(data, out); err == nil && decodeErr != nil {
		return &resource.Error{Code: resource.Invalid, Message: "the operation ran, but its data does not fit the value given", Cause: decodeErr}
	}
	return err
}

// fetch runs an operation whose one root field has the alias "it", and returns that field.
func fetch[T any](ctx context.Context, c *Client, req request) (T, error) {
	var out struct{ It T }
	data, err := c.do(ctx, req)
	if err != nil {
		return out.It, err
	}
	if err := jsonv2.Unmarshal(data, &out, answers); err != nil {
		return *new(T), &resource.Error{Code: resource.Internal, Message: "the server's answer cannot be read", Cause: err, OutcomeUnknown: req.write}
	}
	return out.It, nil
}

// do sends req until it is answered, or must not be sent again.
func (c *Client) do(ctx context.Context, req request) (jsontext.Value, error) {
	req.Query = c.atVersion(req.Query)
	if fence := ctx.Value(fenceKey{c.http}); fence != nil && req.write {
		req.Extensions = map[string]any{"fence": fence}
	}
	body, err := encode(req)
	if err != nil {
		return nil, err
	}
	for attempt := 0; ; attempt++ {
		data, f := c.attempt(ctx, body)
		if f == nil || req.succeededDespite(f) {
			return data, nil
		}
		if req.write && f.mayHaveRun && !f.OutcomeUnknown {
			f.Message = "the write's outcome is unknown, so read before you send it again: " + f.Message
		}
		f.OutcomeUnknown = req.write && (f.OutcomeUnknown || f.mayHaveRun)
		if !f.transient() || f.OutcomeUnknown || attempt >= c.retries || ctx.Err() != nil {
			return data, f.Error
		}
		if err := c.pause(ctx, attempt, f); err != nil {
			return nil, err
		}
	}
}

func (c *Client) attempt(ctx context.Context, body []byte) (jsontext.Value, *failure) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	resp, f := c.post(ctx, body, mediaResponse)
	if f != nil {
		return nil, f
	}
	defer func() { _ = resp.Body.Close() }()
	return c.read(resp)
}

func (c *Client) post(ctx context.Context, body []byte, accept string) (*http.Response, *failure) {
	if ctx.Err() != nil {
		return nil, &failure{Error: interrupted(ctx)}
	}
	token, err := c.token(ctx)
	token = strings.TrimSpace(token)
	if err != nil || token == "" || strings.ContainsFunc(token, unicode.IsControl) {
		return nil, &failure{Error: &resource.Error{Code: resource.Unauthenticated, Message: "the client has no usable token", Cause: err}, enRoute: true}
	}
	// net/http resends a POST only if none of it was written, as long as it has no Idempotency-Key.
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, &failure{Error: &resource.Error{Code: resource.Invalid, Message: "the request cannot be made", Cause: err}}
	}
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", accept)
	if c.eventual {
		req.Header.Set("Arbor-Consistency", "eventual")
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, networkFailure(err)
	}
	return resp, nil
}

// read returns the data of a response that is not a stream. There may be both data and a failure.
func (c *Client) read(resp *http.Response) (jsontext.Value, *failure) {
	body := bytes.NewBuffer(make([]byte, 0, min(max(resp.ContentLength, 0), maxResponseBytes)+bytes.MinRead))
	if _, err := body.ReadFrom(io.LimitReader(resp.Body, maxResponseBytes)); err != nil {
		return nil, networkFailure(err)
	}
	var r response
	err := jsonv2.Unmarshal(body.Bytes(), &r)
	f := r.failure()
	if err != nil || f == nil && r.Data.Kind() != '{' {
		r, f = response{}, foreignFailure(c.endpoint, resp)
	}
	if f == nil {
		return r.Data, nil
	}
	f.retryAfter = retryAfter(resp.Header)
	return r.Data, f
}

// pause waits before the attempt that follows f.
func (c *Client) pause(ctx context.Context, attempt int, f *failure) error {
	delay := max(backoff(attempt), f.retryAfter)
	c.log.WarnContext(ctx, "trying again", slog.Any("error", f.Error), slog.Duration("delay", delay))
	return sleep(ctx, delay)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return interrupted(ctx)
	}
}

func encode(value any) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, &resource.Error{Code: resource.Invalid, Message: "the input cannot be written as JSON", Cause: err}
	}
	return bytes.TrimSpace(out.Bytes()), nil
}
