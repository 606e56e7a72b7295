package main

import (
	"context"
	"log/slog"
	"strings"

	"github.com/arbor-store/arbor/internal/auth"
	"github.com/arbor-store/arbor/internal/program"
	"github.com/arbor-store/arbor/store"
)

type serveCommand struct {
	program.Database
	ReadDatabaseURL string `placeholder:"URL" help:"Standbys, for queries that ask with the header Arbor-Consistency: eventual."`
	AuthConfig      string `required:"" placeholder:"FILE" help:"The identities, in YAML or JSON. SIGHUP reads it again."`
	apiFlags
}

func (c *serveCommand) Run(ctx context.Context, log *slog.Logger) error {
	a, err := c.newAPI(ctx, log, func() (auth.Config, error) { return auth.Load(c.AuthConfig) })
	if err != nil {
		return err
	}
	defer a.close()
	if err := a.open(ctx, c.DatabaseURL); err != nil {
		return err
	}
	if strings.TrimSpace(c.ReadDatabaseURL) != "" {
		if a.standby, err = store.Open(ctx, c.ReadDatabaseURL, store.Options{Logger: log, Standby: true, Tracer: a.traces.Database()}); err != nil {
			return err
		}
		defer a.standby.Close()
		a.metrics.Pool("standby", a.standby)
	}
	return a.serve(ctx)
}
