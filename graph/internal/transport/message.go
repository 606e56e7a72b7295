package transport

import (
	"encoding/json"
	"errors"
	"net/url"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/arbor-store/arbor/resource"
)

// Request is a GraphQL request, on any transport. Query is nil only if Extensions names a persisted query.
type Request struct {
	Query         *string        `json:"query"`
	OperationName string         `json:"operationName"`
	Variables     jsontext.Value `json:"variables"`
	Extensions    jsontext.Value `json:"extensions"`
}

// The answers to extensions of GraphQL over HTTP that clients try, and that Arbor does not have.
var (
	errBatched     = resource.Errorf(resource.Invalid, "batched requests are not offered: send each operation as a request of its own, or join them into one with aliases")
	errNeedsStream = resource.Errorf(resource.Invalid, "subscriptions in multipart or plain responses are not offered: use a WebSocket (graphql-ws), or the header Accept: %s (graphql-sse)", mediaStream)
)

func parseRequest(body []byte) (Request, error) {
	var req Request
	if err := jsonv2.Unmarshal(body, &req); err != nil {
		if jsontext.Value(body).Kind() == '[' {
			return req, errBatched
		}
		return req, malformed("the request", err)
	}
	return req, req.check()
}

func parseURL(rawQuery string) (Request, error) {
	params, err := url.ParseQuery(rawQuery)
	if err != nil {
		return Request{}, resource.Errorf(resource.Invalid, "the URL's parameters cannot be read: percent-encode them")
	}
	req := Request{OperationName: params.Get("operationName")}
	if params.Has("query") {
		req.Query = new(params.Get("query"))
	}
	for name, dest := range map[string]*jsontext.Value{"variables": &req.Variables, "extensions": &req.Extensions} {
		if text := params.Get(name); text != "" {
			if err := jsonv2.Unmarshal([]byte(text), dest); err != nil {
				return req, malformed(name, err)
			}
		}
	}
	return req, req.check()
}

// malformed explains an error of decoding without quoting the input.
func malformed(what string, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok:
		return resource.Errorf(resource.Invalid, "%s must be an object, in which query and operationName are strings", what)
	case strings.Count(string(syntax.JSONPointer), "/") > resource.MaxJSONDepth:
		return resource.Errorf(resource.TooLarge, "%s is nested past the limit of %d levels", what, resource.MaxJSONDepth)
	default:
		return resource.Errorf(resource.Invalid, "%s is not JSON: %v, at %.200q, after byte %d", what, syntax.Err, syntax.JSONPointer, syntax.ByteOffset)
	}
}

func (r Request) check() error {
	if r.Query == nil && !r.namesPersistedQuery() {
		return resource.Errorf(resource.Invalid, "the request has no query")
	}
	for _, value := range []jsontext.Value{r.Variables, r.Extensions} {
		if len(value) > 0 && value.Kind() != '{' && value.Kind() != 'n' {
			return resource.Errorf(resource.Invalid, "variables and extensions must be objects")
		}
	}
	return nil
}

func (r Request) namesPersistedQuery() bool {
	var extensions struct {
		PersistedQuery jsontext.Value `json:"persistedQuery"`
	}
	return jsonv2.Unmarshal(r.Extensions, &extensions) == nil && extensions.PersistedQuery.Kind() == '{'
}

// Response is a GraphQL response. Data is nil if the operation never began.
type Response struct {
	Data   json.RawMessage
	Errors gqlerror.List
	// Again is no answer. It asks for a Repeatable call to be prepared and run once more.
	Again bool
}

var dataHead, dataTail = []byte(`{"data":`), []byte(`}`)

// frame returns the JSON that comes before and after data, so that data need not be copied.
func (r Response) frame() (head, tail []byte) {
	if len(r.Errors) == 0 {
		return dataHead, dataTail
	}
	errs, _ := json.Marshal(r.Errors)
	head = append([]byte(`{"errors":`), errs...)
	if r.Data != nil {
		head = append(head, `,"data":`...)
	}
	return head, dataTail
}

// Fence returns the one that r carries, or nil. A malformed one must not pass for none.
func (r Request) Fence() (*resource.Fence, error) {
	var extensions struct {
		Fence *resource.Fence `json:"fence"`
	}
	if r.Extensions.Kind() == '{' && jsonv2.Unmarshal(r.Extensions, &extensions) != nil {
		return nil, resource.Errorf(resource.Invalid, `extensions.fence must be like {"name": "widgets", "number": 7}`)
	}
	return extensions.Fence, nil
}
