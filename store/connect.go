package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	connectTimeout = 5 * time.Second
	// cancelGrace is how long a cancelled statement has to stop before its connection is dropped.
	cancelGrace = time.Second
)

// connect opens a pool. What the URL says stands, and what it leaves out gets a default that is right
// for a failover and behind a pooler.
func connect(ctx context.Context, databaseURL string, options Options) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		return nil, fmt.Errorf("read the database URL: %w", err)
	}
	given := func(parameter string) bool { return strings.Contains(databaseURL, parameter) }
	if !given("pool_max_conns") {
		config.MaxConns = int32(min(max(16, 2*runtime.GOMAXPROCS(0)), 32))
	}
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectTimeout)
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "arbor")
	conn.RuntimeParams["client_encoding"] = "UTF8"
	conn.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: cancelGrace}
	}
	switch {
	case conn.ValidateConnect != nil || given("target_session_attrs"):
	case options.Standby:
		conn.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsPreferStandby
	default:
		conn.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	if !given("default_query_exec_mode") {
		if pooled, err := behindPooler(ctx, conn); err != nil {
			return nil, fmt.Errorf("connect to the database: %w", err)
		} else if pooled {
			conn.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
		}
	}
	conn.Tracer = options.Tracer
	return pgxpool.NewWithConfig(ctx, config)
}

// behindPooler reports whether transactions may run on different server sessions, where named
// statements would be lost. A pooler gives itself away by inventing the process id that it announces.
func behindPooler(ctx context.Context, config *pgx.ConnConfig) (bool, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return false, err
	}
	var pid uint32
	err = conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&pid)
	return pid != conn.PgConn().PID(), errors.Join(err, conn.Close(ctx))
}
