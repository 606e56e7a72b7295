package graph

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/arbor-store/arbor/graph/internal/admission"
	"github.com/arbor-store/arbor/graph/internal/document"
	"github.com/arbor-store/arbor/graph/internal/transport"
	"github.com/arbor-store/arbor/graph/internal/typed"
	"github.com/arbor-store/arbor/graph/model"
	"github.com/arbor-store/arbor/store"
)

// schemas builds that of a catalog when it is first needed, and keeps the last two: the primary's, and a standby's.
type schemas struct {
	executable *ast.Schema
	built      *lru.Cache[uuid.UUID, func() *typedSchema]
	latest     atomic.Pointer[typedSchema]
}

type typedSchema struct {
	*typed.Schema
	parser  *document.Parser
	catalog uuid.UUID
}

// prepare returns a request's operation, as one of the executable schema.
func (s *typedSchema) prepare(ctx context.Context, pass *admission.Pass, req transport.Request) (*document.Operation, error) {
	op, err := operationOf(ctx, pass, s.parser, req)
	if err != nil {
		return nil, err
	}
	return s.Lower(op)
}

func newSchemas(executable *ast.Schema) *schemas {
	built, _ := lru.New[uuid.UUID, func() *typedSchema](2)
	return &schemas{executable: executable, built: built}
}

// current returns the schema of the kinds as they are now.
func (s *schemas) current(ctx context.Context, from *store.Store, subject string) (*typedSchema, error) {
	catalog, err := from.CatalogFor(ctx, subject)
	if err != nil {
		return nil, err
	}
	build := sync.OnceValue(func() *typedSchema {
		schema := typed.New(s.executable, catalog)
		made := &typedSchema{schema, document.NewParser(schema.Schema, model.CheckScalar), catalog.Version()}
		s.latest.Store(made)
		return made
	})
	if earlier, ok, _ := s.built.PeekOrAdd(catalog.Version(), build); ok {
		return earlier(), nil
	}
	return build(), nil
}

// knows reports whether a query has lately been found to need a typed schema.
func (s *schemas) knows(query string) (known bool) {
	if latest := s.latest.Load(); latest != nil {
		_, known = latest.parser.Cached(query)
	}
	return known
}
