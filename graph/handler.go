package graph

import (
	"context"
	"log/slog"
	"maps"

	"github.com/99designs/gqlgen/graphql"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/arbor-store/arbor/graph/generated"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

const cachedDocuments = 256

// Authenticator says who holds a bearer token.
type Authenticator interface {
	// Authenticate returns a resource.Unauthenticated error for a token that it does not accept.
	Authenticate(ctx context.Context, token string) (resource.Actor, error)
}

// Config is what a Handler needs.
type Config struct {
	Store         *store.Store
	Authenticator Authenticator
	Logger        *slog.Logger
}

// Handler is the http.Handler of the GraphQL endpoint.
type Handler struct {
	config     Config
	schema     *ast.Schema
	executable graphql.ExecutableSchema
	documents  *lru.Cache[string, *document]
	// plainLists turns on the fast path of plain.go.
	plainLists bool
}

// NewHandler returns the GraphQL endpoint of a store.
func NewHandler(config Config) *Handler {
	// gqlparser declares @defer in every schema, but no transport here delivers a response in parts.
	schema := *generated.NewExecutableSchema(generated.Config{}).Schema()
	schema.Directives = maps.Clone(schema.Directives)
	delete(schema.Directives, "defer")

	documents, _ := lru.New[string, *document](cachedDocuments)
	return &Handler{
		config:     config,
		schema:     &schema,
		executable: generated.NewExecutableSchema(generated.Config{Schema: &schema, Resolvers: resolvers{}}),
		documents:  documents,
		plainLists: true,
	}
}

// call is one caller's request, as resolvers find it in their context.
type call struct {
	id    string
	store *store.Store
	actor resource.Actor
	log   *slog.Logger
}

type callKey struct{}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }
