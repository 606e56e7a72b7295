package store

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/arbor-store/arbor/internal/fair"
	"github.com/arbor-store/arbor/migrations"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/batch"
	"github.com/arbor-store/arbor/store/internal/catalog"
	"github.com/arbor-store/arbor/store/internal/changelog"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// The store's own actors.
var (
	system    = resource.Operator("system:arbor")
	collector = resource.Operator(table.CollectorSubject)
)

// Options configure a Store. The zero value works.
type Options struct {
	// Logger receives the audit log. The default is slog.Default().
	Logger *slog.Logger
	// OrganizationGuards can each refuse the deletion of an Organization.
	OrganizationGuards []OrganizationGuard
	// Standby is for a Store that only reads, and may lag. Among several hosts it prefers a standby.
	Standby bool
	// Tracer, if set, sees every statement. Most run in batches, so it should be a pgx.BatchTracer too.
	Tracer pgx.QueryTracer
}

// Store is a handle on one database. It is safe for concurrent use, and any number of processes may
// share the database.
type Store struct {
	pool    *pg.Pool
	changes *changelog.Log
	log     *slog.Logger
	guards  []OrganizationGuard
	// catalog is the latest that has been read. Each use of it is checked in the same round trip. It is replaced only
	// if it is still what it was before the read, so that a slow one cannot put it back.
	catalog  atomic.Pointer[catalog.Catalog]
	gets     batch.Batcher[get, got]
	writes   batch.Batcher[sharedJob, answer]
	guesses  batch.Batcher[guess, bool]
	recent   *recentRows
	holdings batch.Batcher[tokenDigest, holding]
	trusted  *lru.Cache[tokenDigest, holding]
	hinted   chan struct{}
	// costly has a place for each write whose rules may keep a core busy. No one subject gets them all.
	costly *fair.Room

	sharedFailures, sharedConflicts atomic.Int64
}

// Open connects to a database that migrations.Apply has prepared.
func Open(ctx context.Context, databaseURL string, options Options) (*Store, error) {
	log := cmp.Or(options.Logger, slog.Default())
	pool, err := pg.Open(ctx, databaseURL, options.Standby, options.Tracer, log)
	if err != nil {
		return nil, err
	}
	s := &Store{pool: pool, changes: changelog.New(pool, log, options.Standby), log: log, guards: options.OrganizationGuards, hinted: make(chan struct{}, 1)}
	s.catalog.Store(catalog.New())
	s.costly = fair.NewRoom(fair.Rules{Size: int64(max(2, runtime.GOMAXPROCS(0)/2)), KeepSpare: true})
	s.gets.Run, s.gets.Repeatable = s.getTogether, true
	s.holdings.Run, s.holdings.Repeatable = s.readHoldings, true
	s.trusted, _ = lru.New[tokenDigest, holding](trustedTokens)
	s.writes.Run, s.writes.Failed = s.writeTogether, s.noteSharedFailure
	s.guesses.Run, s.guesses.Failed, s.recent = s.storeGuesses, s.noteSharedFailure, newRecentRows()
	if err := s.Ready(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close waits for calls in progress, and closes the connections.
func (s *Store) Close() { s.pool.Close() }

// Ready returns an error unless the database answers and has the schema that this build needs.
func (s *Store) Ready(ctx context.Context) error {
	var version int
	var dirty bool
	err := s.pool.Probe(ctx, `SELECT version, dirty FROM resource_store.schema_migrations`, &version, &dirty)
	switch {
	case err != nil && !errors.Is(err, pgx.ErrNoRows) && pg.SQLState(err) != pgerrcode.UndefinedTable:
		return s.pool.Translate(ctx, err)
	case version > migrations.Latest:
		return resource.Errorf(resource.Unavailable, "the database is at migration %d, and this build knows only %d: upgrade Arbor", version, migrations.Latest)
	case version < migrations.Latest || dirty:
		return resource.Errorf(resource.Unavailable, "the database lacks migrations: run `arbor migrate --database-url URL`")
	}
	return nil
}
