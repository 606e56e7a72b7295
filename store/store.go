package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/arbor-store/arbor/migrations"
	"github.com/arbor-store/arbor/resource"
)

const (
	connectTimeout = 5 * time.Second
	// cancelGrace is how long a cancelled statement has to stop before its connection is dropped.
	cancelGrace = time.Second
)

// Options configure a Store. The zero value works.
type Options struct {
	// Logger receives the audit log. The default is slog.Default().
	Logger *slog.Logger
	// OrganizationGuards can each refuse the deletion of an Organization.
	OrganizationGuards []OrganizationGuard
	// Tracer, if set, sees every statement. Most run in batches, so it should be a pgx.BatchTracer too.
	Tracer pgx.QueryTracer
}

// Store is a handle on one database. It is safe for concurrent use, and any number of processes may
// share the database.
type Store struct {
	pool     *pgxpool.Pool
	log      *slog.Logger
	guards   []OrganizationGuard
	catalog  atomic.Pointer[Catalog]
	combiner combiner
	numberer numberer
	feed     feed
}

// Open connects to a database that migrations.Apply has prepared.
func Open(ctx context.Context, databaseURL string, options Options) (*Store, error) {
	config, err := poolConfig(databaseURL)
	if err != nil {
		return nil, err
	}
	config.ConnConfig.Tracer = options.Tracer
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	s := &Store{pool: pool, log: cmp.Or(options.Logger, slog.Default()), guards: options.OrganizationGuards}
	s.catalog.Store(newCatalog())
	s.numberer.turn, s.feed.wakeUp = make(chan struct{}, 1), make(chan struct{}, 1)
	if err := s.Ready(ctx); err != nil {
		pool.Close()
		return nil, err
	}
	return s, nil
}

func poolConfig(databaseURL string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		return nil, fmt.Errorf("read the database URL: %w", err)
	}
	if !strings.Contains(databaseURL, "pool_max_conns") {
		config.MaxConns = int32(min(max(16, 2*runtime.GOMAXPROCS(0)), 32))
	}
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectTimeout)
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "arbor")
	conn.RuntimeParams["client_encoding"] = "UTF8"
	conn.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: cancelGrace}
	}
	return config, nil
}

// Close waits for calls in progress, and closes the connections.
func (s *Store) Close() { s.pool.Close() }

// Ready returns an error unless the database answers and has the schema that this build needs.
func (s *Store) Ready(ctx context.Context) error {
	var version int
	var dirty bool
	err := s.pool.QueryRow(ctx, `SELECT version, dirty FROM resource_store.schema_migrations`).Scan(&version, &dirty)
	switch {
	case err != nil && !errors.Is(err, pgx.ErrNoRows) && sqlState(err) != pgerrcode.UndefinedTable:
		return s.translate(ctx, err)
	case version > migrations.Latest:
		return resource.Errorf(resource.Unavailable, "the database is at migration %d, and this build knows only %d: upgrade Arbor", version, migrations.Latest)
	case version < migrations.Latest || dirty:
		return resource.Errorf(resource.Unavailable, "the database lacks migrations: run `arbor migrate --database-url URL`")
	}
	return nil
}
