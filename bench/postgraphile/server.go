// Package postgraphile installs and runs PostGraphile over Arbor's table, and over tables with a column for each member of a spec.
package postgraphile

import (
	"context"
	"embed"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/postgres"
	"github.com/arbor-store/arbor/bench/proc"
)

const nodeVersion = "22"

//go:embed app/.npmrc app/package.json app/package-lock.json app/server.js
var app embed.FS

// Installation is PostGraphile and Node.js in the cache.
type Installation struct{ node, app string }

// Install fetches what the cache lacks.
func Install(ctx context.Context, cache string) (Installation, error) {
	bin, err := proc.InstallConda(ctx, cache, "nodejs", nodeVersion)
	if err != nil {
		return Installation{}, err
	}
	path := "PATH=" + bin + ":" + os.Getenv("PATH")
	dir, err := proc.InstallFiles(ctx, cache, "postgraphile", app, "env", "--chdir=app", path, "npm", "ci", "--ignore-scripts")
	return Installation{filepath.Join(bin, "node"), filepath.Join(dir, "app")}, err
}

// Versions names what is installed.
func (in Installation) Versions(ctx context.Context) (string, error) {
	return proc.Output(ctx, in.app, in.node, "--print", "`PostGraphile ${require('./node_modules/postgraphile/package.json').version}, Node.js ${process.version}`")
}

// System is PostGraphile in the comparison.
type System struct {
	load.Endpoint
	database *postgres.Server
	node     *proc.Process
	tree     fixture.Tree
}

// Start runs PostgreSQL and PostGraphile in an empty folder.
func (in Installation) Start(ctx context.Context, build arbor.Build, dir string) (*System, error) {
	ports, portsErr := proc.FreePorts(1)
	certificate, err := load.NewCertificate(dir)
	if err := errors.Join(portsErr, err); err != nil {
		return nil, err
	}
	s := &System{Endpoint: load.NewEndpoint("https://127.0.0.1:"+ports[0], "none", certificate.Trust)}
	if s.database, err = postgres.Start(ctx, build, dir); err != nil {
		return nil, err
	}
	if err := postgres.Exec(ctx, s.database.URL, typedTables); err != nil {
		s.Stop()
		return nil, err
	}
	// PostgreSQL and the load need the other half of the cores.
	workers := strconv.Itoa(max(1, runtime.NumCPU()/2))
	s.node, err = proc.Server{
		Program: in.node, Args: []string{filepath.Join(in.app, "server.js"), s.database.URL, ports[0], workers, certificate.CertFile, certificate.KeyFile},
		Env: []string{"NODE_ENV=production", "GRAPHILE_ENV=production"}, Dir: dir, StopSignal: syscall.SIGKILL,
	}.Start()
	if err == nil {
		err = s.node.AwaitReady(ctx, func() error { return s.Send(load.NewOperation(`{ __typename }`).With(`{}`), load.Contains("Query", 1)) })
	}
	if err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func (s *System) Stop() {
	s.node.Stop()
	s.database.Stop()
}

func (s *System) Processes() (server, database []int, err error) {
	if server, err = proc.Family(s.node.Pid); err == nil {
		database, err = proc.Family(s.database.Pid)
	}
	return server, database, err
}
