// Command arbor-gc is Arbor's garbage collector. Run two or more: one leads and the others stand by.
package main

import (
	"context"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"github.com/arbor-store/arbor/internal/gc"
	"github.com/arbor-store/arbor/internal/program"
	"github.com/arbor-store/arbor/internal/server"
	"github.com/arbor-store/arbor/internal/telemetry"
	"github.com/arbor-store/arbor/store"
)

type command struct {
	program.Flags
	program.Database
	Listen string `placeholder:"ADDRESS" help:"Serve /healthz, /readyz and /metrics on this address."`
	program.History
}

func main() {
	var cli command
	program.Main("arbor-gc", "Finishes deletions in an Arbor database.", &cli, &cli.Flags)
}

func (c *command) Run(ctx context.Context, log *slog.Logger) error {
	s, err := store.Open(ctx, c.DatabaseURL, store.Options{Logger: log})
	if err != nil {
		return err
	}
	defer s.Close()

	collector, metrics := gc.New(s, log), telemetry.NewMetrics(s)
	collector.Retention = c.Retention()
	metrics.Collector(s, collector)

	group, ctx := errgroup.WithContext(ctx)
	if c.Listen != "" {
		listener, err := server.Listen(ctx, c.Listen)
		if err != nil {
			return err
		}
		group.Go(func() error { return server.Serve(ctx, listener, server.Probes(s, metrics, log), log) })
	}
	collector.Run(ctx)
	return group.Wait()
}
