package main

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/valyala/fasthttp"
)

// endpoint sends requests at little cost, since the load shares its cores with the server.
type endpoint struct {
	client     *fasthttp.Client
	url, token string
}

// expectation is that a text occurs so many times in an answer.
type expectation struct {
	text  string
	times int
}

func (e endpoint) send(method, path, contentType, body string, check func(status int, answer []byte) error) error {
	req, resp := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(req)
	defer fasthttp.ReleaseResponse(resp)
	req.SetRequestURI(e.url + path)
	req.Header.SetMethod(method)
	req.Header.SetContentType(contentType)
	req.Header.Set("Authorization", "Bearer "+e.token)
	req.SetBodyString(body)
	if err := e.client.Do(req, resp); err != nil {
		return err
	}
	return check(resp.StatusCode(), resp.Body())
}

func (x expectation) check(status int, answer []byte) error {
	if got := bytes.Count(answer, []byte(x.text)); status >= 300 || got != x.times {
		return fmt.Errorf("expected %s %d times, and got it %d times with status %d: %.400s", x.text, x.times, got, status, answer)
	}
	return nil
}

// operation is a GraphQL query, encoded once.
type operation string

func newOperation(query string) operation {
	quoted, _ := json.Marshal(query)
	return operation(`{"query":` + string(quoted) + `,"variables":`)
}

func (o operation) with(variables string) string { return string(o) + variables + "}" }

func (e endpoint) graphql(o operation, variables string, want expectation) error {
	return e.send(fasthttp.MethodPost, "/graphql", "application/json", o.with(variables), want.check)
}
