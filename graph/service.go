package graph

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/99designs/gqlgen/graphql"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/arbor-store/arbor/graph/generated"
	"github.com/arbor-store/arbor/graph/internal/admission"
	"github.com/arbor-store/arbor/graph/internal/document"
	"github.com/arbor-store/arbor/graph/internal/transport"
	"github.com/arbor-store/arbor/graph/internal/typed"
	"github.com/arbor-store/arbor/graph/model"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

// service is the transport.Service of a store.
type service struct {
	Config
	// parser is that of the static schema.
	parser     *document.Parser
	schemas    *schemas
	executable graphql.ExecutableSchema
	events     *lru.Cache[eventKey, json.RawMessage]
	errTimeout error
	draining   context.Context
}

func newService(draining context.Context, config Config) *service {
	executable := generated.NewExecutableSchema(generated.Config{Resolvers: resolvers{}})
	events, _ := lru.New[eventKey, json.RawMessage](cachedEvents)
	return &service{
		Config: config, events: events, draining: draining,
		executable: executable, schemas: newSchemas(executable.Schema()),
		parser:     document.NewParser(typed.Static(executable.Schema()), model.CheckScalar),
		errTimeout: resource.Errorf(resource.Unavailable, "the operation took more than the limit of %s: ask for less at a time", config.OperationTimeout),
	}
}

// errPersistedQuery makes a client send the query itself. Some know it by its code, and some by its message.
var errPersistedQuery = gqlerror.List{{
	Message:    "PersistedQueryNotSupported",
	Extensions: map[string]any{"code": "PERSISTED_QUERY_NOT_SUPPORTED", "status": http.StatusBadRequest},
}}

// Prepare is where a request meets its schema. One that the static schema can answer asks nothing of the catalog.
func (s *service) Prepare(ctx context.Context, c *transport.Call, req transport.Request) (_ *document.Operation, err error) {
	if req.Query == nil {
		return nil, errPersistedQuery
	}
	if c.Fence, err = req.Fence(); err != nil {
		return nil, err
	}
	if _, isStatic := s.parser.Cached(*req.Query); isStatic || !s.schemas.knows(*req.Query) {
		op, err := operationOf(ctx, c.Pass, s.parser, req)
		if err == nil && !typed.Concerns(op) || err != nil && !errors.Is(err, document.ErrAgainstSchema) {
			return op, err
		}
	}
	if op := s.presume(ctx, c, req); op != nil {
		return op, nil
	}
	schema, err := s.schemas.current(ctx, s.readerFor(c), c.Actor.Subject)
	if err != nil {
		return nil, err
	}
	return schema.prepare(ctx, c.Pass, req)
}

func operationOf(ctx context.Context, pass *admission.Pass, parser *document.Parser, req transport.Request) (*document.Operation, error) {
	doc, cached := parser.Cached(*req.Query)
	if !cached {
		place, err := pass.AdmitParsing(ctx, *req.Query)
		if err != nil {
			return nil, err
		}
		defer place.Release()
		if doc, err = parser.Parse(*req.Query); err != nil {
			return nil, err
		}
	}
	return doc.Operation(req.OperationName, req.Variables)
}

// readerFor returns the store that may serve a call's reads.
func (s *service) readerFor(c *transport.Call) *store.Store {
	if c.Eventual && s.Standby != nil {
		return s.Standby
	}
	return s.Store
}

func (s *service) Run(ctx context.Context, c *transport.Call) transport.Response {
	ctx, stop := s.whileIssued(ctx, c.Token)
	defer stop()
	if c.Operation.Type() == ast.Query {
		r := s.execute(ctx, c, &execution{store: s.readerFor(c)})
		r.Again = s.presumedWrongly(ctx, c, r)
		return r
	}
	if c.Fence != nil {
		ctx = store.WithFence(ctx, *c.Fence)
	}
	return s.execute(ctx, c, &execution{store: s.Store})
}
