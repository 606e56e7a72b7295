package graph

import (
	"context"
	"slices"

	"github.com/google/uuid"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/arbor-store/arbor/graph/internal/document"
	"github.com/arbor-store/arbor/graph/internal/transport"
)

// Each read of the store checks the catalog in its own round trip. So a typed query that is sure to read need not ask first: it runs on
// the schema that it had last time, and runs again if the catalog then turns out to be another.

// presume returns such a query's operation, or nil.
func (s *service) presume(ctx context.Context, c *transport.Call, req transport.Request) *document.Operation {
	if !c.Repeatable || !s.schemas.knows(*req.Query) {
		return nil
	}
	schema := s.schemas.latest.Load()
	if schema.catalog != s.readerFor(c).LatestCatalog().Version() {
		return nil
	}
	op, err := schema.prepare(ctx, c.Pass, req)
	if err != nil || op.Type() != ast.Query || !slices.ContainsFunc(document.Fields(op.Definition.SelectionSet), readsStore) {
		return nil
	}
	c.Presumed = schema.catalog
	return op
}

func readsStore(root *ast.Field) bool { return root.Name == "resource" || root.Name == "resources" }

func (s *service) presumedWrongly(ctx context.Context, c *transport.Call, r transport.Response) bool {
	if c.Presumed == uuid.Nil {
		return false
	}
	if len(r.Errors) == 0 {
		return s.readerFor(c).LatestCatalog().Version() != c.Presumed
	}
	// It may have failed before it read anything.
	catalog, err := s.readerFor(c).CatalogFor(ctx, c.Actor.Subject)
	return err == nil && catalog.Version() != c.Presumed
}
