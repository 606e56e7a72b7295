// Command arbor-gc is Arbor's garbage collector. Run two or more: one leads and the others stand by.
package main

import (
	"context"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"github.com/arbor-store/arbor/internal/gc"
	"github.com/arbor-store/arbor/internal/program"
	"github.com/arbor-store/arbor/internal/server"
	"github.com/arbor-store/arbor/store"
)

type command struct {
	program.Flags
	program.Database
	Listen string `placeholder:"ADDRESS" help:"Serve /healthz and /readyz on this address."`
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

	group, ctx := errgroup.WithContext(ctx)
	if c.Listen != "" {
		listener, err := server.Listen(ctx, c.Listen)
		if err != nil {
			return err
		}
		group.Go(func() error { return server.Serve(ctx, listener, server.Probes(s, log), log) })
	}
	gc.New(s, log).Run(ctx)
	return group.Wait()
}
