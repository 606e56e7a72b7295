package graph

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/arbor-store/arbor/graph/internal/document"
	"github.com/arbor-store/arbor/graph/internal/transport"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

// execution is one run of an operation, as resolvers find it in their context.
type execution struct {
	store   *store.Store
	schemas *schemas
	actor   resource.Actor
	meter   meter
	// derived holds what has been worked out once from loaded resources.
	derived sync.Map
	// watchCursor returns the same cursor however often it is called.
	watchCursor func() (string, error)
	// A subscription's resolver shows event if there is one, and otherwise sets watch.
	event *resource.Event
	watch *resource.Watch
}

type executionKey struct{}

func executionOf(ctx context.Context) *execution { return ctx.Value(executionKey{}).(*execution) }

// catalogOf reads the kinds on the caller's share of the database's connections.
func catalogOf(ctx context.Context) (*store.Catalog, error) {
	e := executionOf(ctx)
	return e.store.CatalogFor(ctx, e.actor.Subject)
}

// once returns what derive gave for a key, and calls it if it is the first to ask.
func once[T any](known *sync.Map, key any, derive func() (T, error)) (T, error) {
	result, ok := known.Load(key)
	if !ok {
		result, _ = known.LoadOrStore(key, sync.OnceValues(derive))
	}
	return result.(func() (T, error))()
}

// execute runs a query, a mutation, or a subscription for one event. Of the memory that this takes, it
// keeps what the response does, with one copy for the transport.
func (s *service) execute(ctx context.Context, c *transport.Call, e *execution) transport.Response {
	memory := &c.Pass.Memory
	used := memory.Used()
	if err := memory.Charge(ctx, c.Operation.RunningBytes); err != nil {
		return transport.Response{Errors: s.Present(ctx, c, err)}
	}
	r := s.resolve(ctx, c, e)
	memory.Rewind(min(used+2*len(r.Data), memory.Used()))
	return r
}

func (s *service) resolve(ctx context.Context, c *transport.Call, e *execution) transport.Response {
	ctx, stop := context.WithTimeoutCause(ctx, s.OperationTimeout, s.errTimeout)
	defer stop()
	ctx, abort := store.WithBudget(context.WithValue(ctx, executionKey{}, e), maxResources, maxResponseBytes)
	defer abort(nil)

	e.actor, e.schemas = c.Actor, s.schemas
	e.meter = meter{operation: ctx, abort: abort, memory: &c.Pass.Memory, resolvers: make(chan struct{}, maxResolvers)}
	op, m := c.Operation, &e.meter
	present := func(ctx context.Context, err error) *gqlerror.Error { return s.presentOne(ctx, c, err) }
	ctx = graphql.WithOperationContext(ctx, &graphql.OperationContext{
		Doc: op.Document.QueryDocument, Operation: op.Definition, Variables: op.Variables,
		RecoverFunc:            transport.Recovered,
		ResolverMiddleware:     m.resolve,
		RootResolverMiddleware: m.resolveRoot,
	})
	ctx = graphql.WithResponseContext(ctx, present, transport.Recovered)
	if op.Type() == ast.Query && slices.ContainsFunc(document.Fields(op.Definition.SelectionSet), isWatchCursor) {
		cursor, err := e.store.WatchCursor(ctx)
		e.watchCursor = func() (string, error) { return cursor, err }
	}
	var data json.RawMessage
	next := s.executable.Exec(ctx)
	if len(graphql.GetErrors(ctx)) == 0 {
		data = orZero(next(ctx)).Data
	}
	if data == nil {
		graphql.AddError(ctx, ctx.Err())
	}
	errs := graphql.GetErrors(ctx)
	errs = errs[:min(len(errs), document.MaxErrors)]

	if len(data) > maxResponseBytes {
		abort(errResponseTooLarge)
	}
	if m.stopped.Load() || errors.Is(context.Cause(ctx), resource.TooLarge) {
		return cutShort(ctx, errs, m.committed.Load(), present)
	}
	return transport.Response{Data: data, Errors: errs}
}

func isWatchCursor(field *ast.Field) bool { return field.Name == "watchCursor" }

// cutShort is the response of an operation that was ended before its data was whole.
func cutShort(ctx context.Context, errs gqlerror.List, committed bool, present graphql.ErrorPresenterFunc) transport.Response {
	cause := codedError(ctx, context.Cause(ctx))
	if cause.Code == resource.TooLarge && !errors.Is(cause, errTooManyFailures) {
		errs = nil
	}
	if committed {
		cause = &resource.Error{Code: cause.Code, Message: cause.Message + ". Mutations that ran before then have committed", OutcomeUnknown: true}
	}
	return transport.Response{Data: json.RawMessage("null"), Errors: append(errs, present(ctx, cause))}
}
