// Package load is the one load generator that every system gets. It shares its cores with the server,
// so it speaks HTTP/1.1 on kept connections, asks for no compression, and checks answers without parsing them.
package load

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"time"

	"github.com/valyala/fasthttp"
)

const jsonType = "application/json"

// Endpoint is a server, and a caller's token for it.
type Endpoint struct {
	URL, Token string
	client     *fasthttp.Client
}

// NewEndpoint takes a nil trust for plain HTTP.
func NewEndpoint(url, token string, trust *tls.Config) Endpoint {
	return Endpoint{url, token, &fasthttp.Client{TLSConfig: trust, ReadTimeout: 2 * time.Minute}}
}

// Request is a GET unless it has a method, and is JSON both ways unless it has other types.
type Request struct{ Method, Path, ContentType, Accept, Body string }

// Check judges an answer, which it must not keep.
type Check func(answer []byte) error

// Contains checks that a text occurs exactly so many times.
func Contains(text string, times int) Check {
	return func(answer []byte) error {
		if got := bytes.Count(answer, []byte(text)); got != times {
			return fmt.Errorf("expected %s %d times, and got it %d times: %.400q", text, times, got, answer)
		}
		return nil
	}
}

// InOrder checks that each text occurs after the one before.
func InOrder(texts ...string) Check {
	return func(answer []byte) error {
		rest := answer
		for _, text := range texts {
			var found bool
			if _, rest, found = bytes.Cut(rest, []byte(text)); !found {
				return fmt.Errorf("%s is missing or out of order: %.400q", text, answer)
			}
		}
		return nil
	}
}

// Into decodes the answer.
func Into(value any) Check {
	return func(answer []byte) error { return json.Unmarshal(answer, value) }
}

// Send fails unless the status is a success and the answer passes the checks.
func (e Endpoint) Send(r Request, checks ...Check) error {
	req, resp := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(req)
	defer fasthttp.ReleaseResponse(resp)
	req.SetRequestURI(e.URL + r.Path)
	req.Header.SetMethod(cmp.Or(r.Method, "GET"))
	req.Header.SetContentType(cmp.Or(r.ContentType, jsonType))
	req.Header.Set("Accept", cmp.Or(r.Accept, jsonType))
	req.Header.Set("Authorization", "Bearer "+e.Token)
	req.SetBodyString(r.Body)
	if err := e.client.Do(req, resp); err != nil {
		return err
	}
	if resp.StatusCode() >= 300 {
		return fmt.Errorf("%s: status %d: %.400q", r.Path, resp.StatusCode(), resp.Body())
	}
	for _, check := range checks {
		if err := check(resp.Body()); err != nil {
			return err
		}
	}
	return nil
}

// Operation is a GraphQL document, encoded once.
type Operation string

// NewOperation encodes a document.
func NewOperation(document string) Operation {
	quoted, _ := json.Marshal(document)
	return Operation(`{"query":` + string(quoted) + `,"variables":`)
}

// With returns the request that runs the operation with a JSON object of variables.
func (o Operation) With(variables string) Request {
	return Request{Method: "POST", Path: "/graphql", Body: string(o) + variables + "}"}
}
