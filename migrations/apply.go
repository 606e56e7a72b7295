package migrations

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/golang-migrate/migrate/v4"
	pgxdriver "github.com/golang-migrate/migrate/v4/database/pgx/v5"
	"github.com/golang-migrate/migrate/v4/source/iofs"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	oldestPostgreSQL = 15
	connectTimeout   = 5 * time.Second
)

// Apply brings the database up to Latest. Several processes may call it together. It needs a direct
// connection, not one through PgBouncer, because golang-migrate's lock belongs to a session. ctx bounds
// only the connecting: a migration that was cut short would leave the database marked as dirty.
func Apply(ctx context.Context, databaseURL string) error {
	m, err := open(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer m.Close() //nolint:errcheck // The migration has committed or failed by then.

	// Another process may hold the lock for as long as its migration takes.
	m.LockTimeout = math.MaxInt64
	if version, _, err := m.Version(); err == nil && version > Latest {
		return fmt.Errorf("the database is at migration %d, and this build knows only %d: upgrade Arbor", version, Latest)
	}
	err = m.Up()
	if err == nil || errors.Is(err, migrate.ErrNoChange) {
		return nil
	}
	if version, dirty, _ := m.Version(); dirty {
		return fmt.Errorf("migration %d did not finish. It ran as one transaction, so once the cause is fixed, "+
			"run `%s` in psql and migrate again: %w", version, undoMark(version), err)
	}
	return fmt.Errorf("migrate: %w", err)
}

func undoMark(version uint) string {
	if version == 1 {
		return "DELETE FROM resource_store.schema_migrations"
	}
	return fmt.Sprintf("UPDATE resource_store.schema_migrations SET version = %d, dirty = false", version-1)
}

func open(ctx context.Context, databaseURL string) (*migrate.Migrate, error) {
	// The pool's parser takes out the pool_* parameters, so that one URL serves every command.
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		return nil, fmt.Errorf("read the database URL: %w", err)
	}
	source, err := iofs.New(Files, ".")
	if err != nil {
		return nil, err
	}
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectTimeout)
	if conn.ValidateConnect == nil {
		conn.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	db := stdlib.OpenDB(*conn, stdlib.OptionAfterConnect(refusePooler))
	if err := prepare(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	driver, err := pgxdriver.WithInstance(db, &pgxdriver.Config{SchemaName: "resource_store"})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return migrate.NewWithInstance("iofs", source, "pgx", driver)
}

// refusePooler comes before anything else, because through a pooler golang-migrate's lock could be
// left on a session for good, and every later migration would wait for it.
func refusePooler(ctx context.Context, conn *pgx.Conn) error {
	pooled, err := BehindPooler(ctx, conn)
	if pooled {
		err = errors.New("the URL leads to a connection pooler: migrate over a direct connection to PostgreSQL")
	}
	if err != nil {
		return errors.Join(err, conn.Close(ctx))
	}
	return nil
}

// BehindPooler reports whether conn's transactions may run on different server sessions. A pooler
// gives itself away by inventing the process id that it announces.
func BehindPooler(ctx context.Context, conn *pgx.Conn) (bool, error) {
	var pid uint32
	err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&pid)
	return err == nil && pid != conn.PgConn().PID(), err
}

// prepare checks the server, and creates the schema that golang-migrate keeps its own table in.
func prepare(ctx context.Context, db *sql.DB) error {
	var major int
	var encoding string
	err := db.QueryRowContext(ctx, `SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding')`).
		Scan(&major, &encoding)
	switch {
	case err != nil:
		return fmt.Errorf("connect to the database: %w", err)
	case major < oldestPostgreSQL:
		return fmt.Errorf("the server runs PostgreSQL %d, and Arbor needs %d or later", major, oldestPostgreSQL)
	case encoding != "UTF8":
		return fmt.Errorf("the database's encoding is %s: create it with ENCODING 'UTF8'", encoding)
	}
	_, err = db.ExecContext(ctx, `
		DO $$ BEGIN
			PERFORM pg_advisory_xact_lock(hashtext('resource_store'));
			IF to_regnamespace('resource_store') IS NULL THEN CREATE SCHEMA resource_store; END IF;
		END $$`)
	if err != nil {
		return fmt.Errorf("create the schema resource_store: %w", err)
	}
	return nil
}
