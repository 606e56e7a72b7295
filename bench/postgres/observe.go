package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/arbor-store/arbor/bench/proc"
)

// DelayCommits makes every flush of the log take so much longer, as on a cloud disk. Zero undoes it.
func DelayCommits(ctx context.Context, databaseURL string, delay time.Duration) error {
	if err := configure(ctx, databaseURL, "commit_siblings", "0"); err != nil {
		return err
	}
	return configure(ctx, databaseURL, "commit_delay", fmt.Sprint(delay.Microseconds()))
}

// configure changes a setting of the whole server, and waits until it is in force.
func configure(ctx context.Context, databaseURL, name, value string) error {
	if err := Exec(ctx, databaseURL, `ALTER SYSTEM SET `+name+` = '`+value+`'`, `SELECT pg_reload_conf()`); err != nil {
		return err
	}
	return awaitZero(ctx, databaseURL, `SELECT (current_setting('`+name+`') <> '`+value+`')::int`)
}

// Overhear returns PostgreSQL's log of the statements that it runs during do, for `arbor dev` in a folder.
func Overhear(ctx context.Context, databaseURL, dir string, do func() error) (string, error) {
	if err := configure(ctx, databaseURL, "log_statement", "all"); err != nil {
		return "", err
	}
	path := filepath.Join(dir, "postgres.log")
	before, beforeErr := os.ReadFile(path)
	doErr := do()
	after, afterErr := os.ReadFile(path)
	if err := errors.Join(beforeErr, doErr, afterErr); err != nil {
		return "", err
	}
	return string(after[len(before):]), configure(ctx, databaseURL, "log_statement", "none")
}

// AwaitQuiet waits until every change is in the log and autovacuum is at rest.
func AwaitQuiet(ctx context.Context, databaseURL string) error {
	return awaitZero(ctx, databaseURL, `
		SELECT (SELECT count(*) FROM (SELECT FROM resource_store.pending_changes LIMIT 1) pending)
		     + (SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'autovacuum worker')`)
}

func awaitZero(ctx context.Context, databaseURL, query string) error {
	return proc.Await(ctx, 200*time.Millisecond, func() error {
		n, err := Number(ctx, databaseURL, query)
		if n != 0 {
			return errors.New("still not zero: " + query)
		}
		return err
	})
}

// CPUSeconds returns the time that the processes which serve Arbor's present connections have run for.
func CPUSeconds(ctx context.Context, databaseURL string) (float64, error) {
	var pids []int
	err := with(ctx, databaseURL, func(conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT array_agg(pid) FROM pg_stat_activity WHERE application_name LIKE 'arbor%'`).Scan(&pids)
	})
	if err != nil || len(pids) == 0 {
		return 0, errors.Join(errors.New("find Arbor's connections"), err)
	}
	return proc.CPUSeconds(pids...)
}
