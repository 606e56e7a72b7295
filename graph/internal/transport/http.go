package transport

import (
	"cmp"
	"context"
	"errors"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/munnerz/goautoneg"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/arbor-store/arbor/internal/fair"
	"github.com/arbor-store/arbor/resource"
)

const (
	mediaJSON     = "application/json"
	mediaResponse = "application/graphql-response+json"
	mediaStream   = "text/event-stream"
	inUTF8        = "; charset=utf-8"

	consistencyHeader = "Arbor-Consistency"

	// transferTimeout is how long a client may take to send its request, and to take each chunk of the answer.
	transferTimeout  = 30 * time.Second
	answerChunkBytes = 256 << 10
)

// exchange is one HTTP request and its answer.
type exchange struct {
	Call
	server *Server
	w      http.ResponseWriter
	r      *http.Request
	media  string
}

// ServeHTTP follows the GraphQL-over-HTTP specification.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if asksForWebSocket(r) {
		s.serveWebSocket(w, r)
		return
	}
	x := &exchange{Call: newCall(r), server: s, w: w, r: r, media: negotiate(r)}
	w.Header().Set("X-Request-Id", x.ID)
	w.Header().Set("Cache-Control", "no-store")

	err := s.authenticate(r.Context(), &x.Call, r.Header.Get("Authorization"))
	ctx, pass := s.Rooms.Open(r.Context(), x.Actor.Subject, x.hangUp)
	defer pass.Close()
	x.Pass = pass
	if err != nil {
		x.refuse(resource.CodeOf(err).Status(), err)
		return
	}
	req, status, err := x.read(ctx)
	if err != nil {
		x.refuse(status, err)
		return
	}
	x.Repeatable = x.media != mediaStream
	x.serve(ctx, req)
}

// hangUp fails whatever is being read or written.
func (x *exchange) hangUp() {
	control := http.NewResponseController(x.w)
	_ = control.SetReadDeadline(time.Now())
	_ = control.SetWriteDeadline(time.Now())
}

func (x *exchange) serve(ctx context.Context, req Request) {
	var kind ast.Operation
	op, err := x.server.Service.Prepare(ctx, &x.Call, req)
	if err == nil {
		x.Operation, kind = op, op.Type()
	}
	streams := x.media == mediaStream || kind == ast.Subscription && acceptsStream(x.r)
	switch {
	case errors.Is(err, fair.ErrOverloaded):
		x.refuse(http.StatusServiceUnavailable, err)
	case kind == ast.Mutation && x.r.Method == http.MethodGet:
		x.w.Header().Set("Allow", "POST")
		x.refuse(http.StatusMethodNotAllowed, resource.Errorf(resource.Invalid, "a mutation must be sent with POST"))
	case err != nil && streams:
		x.serveSSE(ctx, err)
	case err != nil && x.media == mediaJSON:
		// Clients that know only this media type take any other status for a failure of the network.
		x.refuse(http.StatusOK, err)
	case errors.Is(err, resource.TooLarge):
		x.refuse(http.StatusRequestEntityTooLarge, err)
	case err != nil:
		x.refuse(http.StatusBadRequest, err)
	case kind == ast.Subscription && !streams:
		x.refuse(http.StatusNotAcceptable, errNeedsStream)
	default:
		x.run(ctx, req, streams)
	}
}

// run sheds before anything is written, so that a stream too is refused with a status.
func (x *exchange) run(ctx context.Context, req Request, streams bool) {
	switch err := x.Pass.Admit(ctx, x.Operation); {
	case err != nil:
		x.refuse(resource.CodeOf(err).Status(), err)
	case streams:
		x.serveSSE(ctx, nil)
	default:
		x.runOnce(ctx, req)
	}
}

func (x *exchange) runOnce(ctx context.Context, req Request) {
	used := x.Pass.Memory.Used()
	r := x.server.Service.Run(ctx, &x.Call)
	if !r.Again {
		x.answer(http.StatusOK, r)
		return
	}
	x.Pass.FinishWork()
	x.Pass.Memory.Rewind(used)
	x.Repeatable, x.Presumed, x.Operation = false, uuid.Nil, nil
	x.serve(ctx, req)
}

// negotiate returns the media type to answer in, or "" if the client accepts none.
func negotiate(r *http.Request) string {
	accept := strings.Join(r.Header.Values("Accept"), ",")
	if accept == "" || accept == mediaJSON || accept == mediaResponse {
		return cmp.Or(accept, mediaJSON)
	}
	best, bestQ := "", 0.0
	for _, clause := range goautoneg.ParseAccept(strings.ToLower(accept)) {
		media := clause.Type + "/" + clause.SubType
		if media == "*/*" || media == "application/*" {
			media = mediaJSON
		}
		if (media == mediaJSON || media == mediaResponse) && (clause.Q > bestQ || clause.Q == bestQ && best == mediaJSON) {
			best, bestQ = media, clause.Q
		}
	}
	if best == "" && acceptsStream(r) {
		return mediaStream
	}
	return best
}

func acceptsStream(r *http.Request) bool {
	return slices.ContainsFunc(r.Header.Values("Accept"), func(accept string) bool { return strings.Contains(accept, mediaStream) })
}

// read returns the request, or an error with the HTTP status that goes with it.
func (x *exchange) read(ctx context.Context) (Request, int, error) {
	switch {
	case x.media == "":
		return Request{}, http.StatusNotAcceptable, resource.Errorf(resource.Invalid, "multipart and other media types are not offered: Accept must allow %s, %s or %s", mediaResponse, mediaJSON, mediaStream)
	case !x.Eventual && x.r.Header.Get(consistencyHeader) != "" && !strings.EqualFold(x.r.Header.Get(consistencyHeader), "strong"):
		return Request{}, http.StatusBadRequest, resource.Errorf(resource.Invalid, "%s must be eventual or strong", consistencyHeader)
	case x.r.Method == http.MethodGet:
		if err := x.Pass.ReceiveURL(ctx, x.r.URL.RawQuery); err != nil {
			return Request{}, resource.CodeOf(err).Status(), err
		}
		req, err := parseURL(x.r.URL.RawQuery)
		return req, http.StatusBadRequest, err
	case x.r.Method != http.MethodPost:
		x.w.Header().Set("Allow", "GET, POST")
		return Request{}, http.StatusMethodNotAllowed, resource.Errorf(resource.Invalid, "the method must be GET or POST")
	case !isJSON(x.r.Header.Get("Content-Type")):
		return Request{}, http.StatusUnsupportedMediaType, resource.Errorf(resource.Invalid, "Content-Type must be %s, in UTF-8", mediaJSON)
	default:
		req, err := x.readBody(ctx)
		return req, resource.CodeOf(err).Status(), err
	}
}

func isJSON(contentType string) bool {
	media, params, err := mime.ParseMediaType(contentType)
	return err == nil && media == mediaJSON && (params["charset"] == "" || strings.EqualFold(params["charset"], "utf-8"))
}

func (x *exchange) readBody(ctx context.Context) (Request, error) {
	control := http.NewResponseController(x.w)
	_ = control.SetReadDeadline(time.Now().Add(transferTimeout))
	body, err := x.Pass.Receive(ctx, x.r.Body, x.r.ContentLength)
	if err != nil {
		return Request{}, err
	}
	_ = control.SetReadDeadline(time.Time{})
	return parseRequest(body)
}

func (x *exchange) refuse(status int, err error) {
	switch status {
	case http.StatusUnauthorized:
		x.w.Header().Set("WWW-Authenticate", `Bearer realm="arbor"`)
	case http.StatusServiceUnavailable:
		x.w.Header().Set("Retry-After", "1")
	}
	x.answer(status, Response{Errors: x.server.Service.Present(x.r.Context(), &x.Call, err)})
}

func (x *exchange) answer(status int, r Response) {
	x.Pass.FinishWork()
	x.server.Service.Report(x.r.Context(), &x.Call, r.Errors)
	head, tail := r.frame()
	contentType := mediaJSON + inUTF8
	if x.media == mediaResponse {
		contentType = mediaResponse + inUTF8
	}
	x.w.Header().Set("Content-Type", contentType)
	x.w.Header().Set("Content-Length", strconv.Itoa(len(head)+len(r.Data)+len(tail)))
	x.w.WriteHeader(status)
	// If the client has gone, there is nobody to tell.
	_ = x.Pass.Transfer(func() error { return writeInChunks(x.w, answerChunkBytes, transferTimeout, head, r.Data, tail) })
}

// writeInChunks gives each chunk its own deadline, so that a slow client survives and a stalled one does not.
func writeInChunks(w http.ResponseWriter, chunkBytes int, timeout time.Duration, parts ...[]byte) error {
	control, left := http.NewResponseController(w), 0
	for _, part := range parts {
		for chunk := range slices.Chunk(part, chunkBytes) {
			if len(chunk) > left {
				_ = control.SetWriteDeadline(time.Now().Add(timeout))
				left = chunkBytes
			}
			left -= len(chunk)
			if _, err := w.Write(chunk); err != nil {
				return err
			}
		}
	}
	return nil
}
