// Package transport carries requests to a Service and its responses back, over HTTP, SSE and WebSocket.
//
// On each, a request is authenticated, received, prepared, admitted and then run. One that fails a step is
// refused in the way of its protocol.
package transport

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/arbor-store/arbor/graph/internal/admission"
	"github.com/arbor-store/arbor/graph/internal/document"
	"github.com/arbor-store/arbor/internal/fair"
	"github.com/arbor-store/arbor/resource"
)

// keepAliveInterval is the longest that a stream stays silent.
const keepAliveInterval = 12 * time.Second

// ErrShuttingDown ends watches, and refuses new operations on a WebSocket, once a server is draining.
var ErrShuttingDown = resource.Errorf(resource.Unavailable, "the server is shutting down: subscribe again with the last cursor")

// Service is what answers requests.
type Service interface {
	// Authenticate returns a resource.Unauthenticated error for a token that it does not accept.
	Authenticate(ctx context.Context, token string) (resource.Actor, error)
	// Prepare makes an operation of a request.
	Prepare(context.Context, *Call, Request) (*document.Operation, error)
	// Run executes a query or a mutation that was admitted.
	Run(context.Context, *Call) Response
	// Watch sends the events of a subscription that was admitted. It returns nil if the client has gone.
	Watch(context.Context, *Call, Sink) error
	// Present returns what the caller may see of an error, and nil for nil.
	Present(context.Context, *Call, error) gqlerror.List
	// Report is told the errors that a call ended with.
	Report(context.Context, *Call, gqlerror.List)
}

// Call is one request, from its first byte to the last of its answer.
type Call struct {
	ID    string
	Began time.Time
	Token string
	Actor resource.Actor
	// Eventual means that a query may be served by a standby.
	Eventual bool
	// Fence, if set, is the turn at a lease that its writes are under.
	Fence *resource.Fence
	Pass  *admission.Pass
	// Repeatable means that Run may answer with Again, and Presumed is for the Service to note why it would.
	Repeatable bool
	Presumed   uuid.UUID
	// Operation is set once the request has been understood.
	Operation *document.Operation
}

// Sink takes a stream's responses. more means that the next is ready, so this one may wait for it.
type Sink func(r Response, more bool) error

// Server is the http.Handler of all three transports.
type Server struct {
	Service Service
	Rooms   *admission.Rooms
	Logger  *slog.Logger
	// Origins are those, beside the server's own, whose pages may open a WebSocket.
	Origins []string
	// WriteTimeout is how long the client of a stream may take nothing.
	WriteTimeout time.Duration
	// Draining ends when the server begins to shut down. Each WebSocket then closes once its operations have ended.
	Draining context.Context

	// sockets is held for reading by each WebSocket, which http.Server does not keep track of.
	sockets sync.RWMutex
}

// AwaitSockets returns once no WebSocket is open.
func (s *Server) AwaitSockets() {
	s.sockets.Lock()
	defer s.sockets.Unlock()
}

// requestIDPattern is what a caller's own request id must look like to be kept.
var requestIDPattern = regexp.MustCompile(`^[\w.:=-]{1,128}$`)

func requestID(r *http.Request) string {
	if id := r.Header.Get("X-Request-Id"); id != "" && requestIDPattern.MatchString(id) {
		return id
	}
	return strconv.FormatUint(rand.Uint64()|1<<63, 16)
}

func newCall(r *http.Request) Call {
	return Call{ID: requestID(r), Began: time.Now(), Eventual: strings.EqualFold(r.Header.Get(consistencyHeader), "eventual")}
}

// authenticate sets c's actor.
func (s *Server) authenticate(ctx context.Context, c *Call, authorization string) (err error) {
	scheme, token, _ := strings.Cut(authorization, " ")
	token = strings.TrimSpace(token)
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		return resource.Errorf(resource.Unauthenticated, "the request has no token: send the header Authorization: Bearer <token>")
	}
	c.Token = token
	c.Actor, err = s.Service.Authenticate(ctx, token)
	return err
}

// stream sends the responses of any operation that was admitted, and returns the errors that ended a subscription.
func (s *Server) stream(ctx context.Context, c *Call, send Sink) gqlerror.List {
	if c.Operation.Type() == ast.Subscription {
		err := s.Service.Watch(ctx, c, send)
		if admission.WasShed(ctx) {
			err = fair.ErrOverloaded
		}
		return s.conclude(ctx, c, err)
	}
	r := s.Service.Run(ctx, c)
	c.Pass.FinishWork()
	_ = send(r, false)
	s.Service.Report(ctx, c, r.Errors)
	return nil
}

// conclude reports that a call has ended with err, which may be nil, and returns what to tell the caller.
func (s *Server) conclude(ctx context.Context, c *Call, err error) gqlerror.List {
	errs := s.Service.Present(ctx, c, err)
	s.Service.Report(ctx, c, errs)
	return errs
}

// Recovered makes an error of a panic, with the stack for the log.
func Recovered(_ context.Context, value any) error {
	return fmt.Errorf("panic: %v\n%s", value, debug.Stack())
}
