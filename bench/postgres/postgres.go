// Package postgres runs Arbor's PostgreSQL without Arbor: the same build, settings, tables and indexes.
package postgres

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/proc"
)

// Server is a running PostgreSQL, which listens only on a Unix socket.
type Server struct {
	*proc.Process
	URL string
}

// Start has `arbor dev` make a database in an empty folder, stops it, and starts PostgreSQL on what it left.
func Start(ctx context.Context, build arbor.Build, dir string) (*Server, error) {
	dev, err := build.Dev(ctx, dir, nil)
	if err != nil {
		return nil, err
	}
	dev.Stop()
	data := filepath.Join(dir, "postgres")
	server, err := launchLike(data)
	if err != nil {
		return nil, err
	}
	server.Dir = dir
	s := &Server{URL: "postgres:///postgres?" + url.Values{"host": {data}, "port": {"5432"}, "user": {"arbor"}}.Encode()}
	if s.Process, err = server.Start(); err != nil {
		return nil, err
	}
	err = s.AwaitReady(ctx, func() error {
		// Arbor plans its own statements so.
		return Exec(ctx, s.URL, `ALTER DATABASE postgres SET jit = off`, `ALTER DATABASE postgres SET enable_seqscan = off`)
	})
	if err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// Program returns the path of a program that comes with the PostgreSQL that `arbor dev` ran in a folder.
func Program(dir, name string) (string, error) {
	server, err := launchLike(filepath.Join(dir, "postgres"))
	return filepath.Join(filepath.Dir(server.Program), name), err
}

// launchLike repeats the command that last ran on the data, under the account that owns it.
func launchLike(data string) (proc.Server, error) {
	command, err := os.ReadFile(filepath.Join(data, "postmaster.opts"))
	if err != nil {
		return proc.Server{}, err
	}
	words := strings.Split(strings.TrimSpace(string(command)), ` "`)
	server := proc.Server{Program: words[0], Args: []string{"-D", data, "-k", data, "-h", ""}, Env: []string{"LC_ALL=C"}, StopSignal: syscall.SIGINT}
	for i, word := range words {
		if word == `-c"` {
			server.Args = append(server.Args, "-c", strings.TrimSuffix(words[i+1], `"`))
		}
	}
	var stat syscall.Stat_t
	if err = syscall.Stat(data, &stat); int(stat.Uid) != os.Getuid() {
		server.Account = &syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}
	}
	return server, err
}

// Exec runs statements, each in its own transaction.
func Exec(ctx context.Context, databaseURL string, statements ...string) error {
	return with(ctx, databaseURL, func(conn *pgx.Conn) error {
		for _, statement := range statements {
			if _, err := conn.Exec(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	})
}

// Insert adds a row to a table for each JSON object, whose members name its columns.
func Insert(ctx context.Context, databaseURL, table string, objects []string) error {
	return with(ctx, databaseURL, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `INSERT INTO `+table+` SELECT r.* FROM unnest($1::text[]) object, jsonb_populate_record(NULL::`+table+`, object::jsonb) r`, objects)
		return err
	})
}

// Hold runs a statement in a transaction, sends how that went, and keeps its locks until ctx ends.
func Hold(ctx context.Context, databaseURL, statement string, ran chan<- error) {
	err := with(ctx, databaseURL, func(conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, `BEGIN; `+statement); err != nil {
			return err
		}
		ran <- nil
		<-ctx.Done()
		return nil
	})
	if err != nil {
		ran <- err
	}
}

// Number runs a query that returns one number.
func Number(ctx context.Context, databaseURL, query string) (n float64, err error) {
	err = with(ctx, databaseURL, func(conn *pgx.Conn) error { return conn.QueryRow(ctx, query).Scan(&n) })
	return n, err
}

func with(ctx context.Context, databaseURL string, use func(*pgx.Conn) error) error {
	conn, err := pgx.Connect(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx) //nolint:errcheck // Every statement has had its answer.
	return use(conn)
}
