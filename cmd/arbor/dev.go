package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/arbor-store/arbor/internal/auth"
	"github.com/arbor-store/arbor/internal/demo"
	"github.com/arbor-store/arbor/internal/devdir"
	"github.com/arbor-store/arbor/internal/gc"
	"github.com/arbor-store/arbor/internal/localpg"
	"github.com/arbor-store/arbor/internal/program"
	"github.com/arbor-store/arbor/migrations"
	"github.com/arbor-store/arbor/store"
)

type devCommand struct {
	DataDir     devdir.Dir `default:"${dataDir}" help:"Where the database and the operator token are kept."`
	Demo        bool       `help:"Load a small example tree, once."`
	AuthConfig  string     `placeholder:"FILE" help:"More identities, beside the operator token."`
	PostgresBin string     `placeholder:"DIR" help:"The folder with initdb and postgres. By default they are looked for, or else downloaded."`
	apiFlags
	program.History
}

func (c *devCommand) Run(ctx context.Context, log *slog.Logger) error {
	if c.DataDir == "" {
		return errors.New("--data-dir is empty: name a folder")
	}
	c.DataDir = c.DataDir.Expand()
	token, err := c.token()
	if err != nil {
		return err
	}
	a, err := c.newAPI(ctx, log, func() (auth.Config, error) { return c.identities(token) })
	if err != nil {
		return err
	}
	pg, err := localpg.Start(ctx, localpg.Config{Dir: string(c.DataDir), BinDir: c.PostgresBin})
	if err != nil {
		return err
	}
	defer pg.Stop()
	defer a.close()
	databaseURL := pg.URL("postgres")
	if err := migrations.Apply(ctx, databaseURL); err != nil {
		return err
	}
	if err := a.open(ctx, databaseURL); err != nil {
		return err
	}
	collector := gc.New(a.store, log)
	collector.Retention = c.Retention()
	a.metrics.Collector(a.store, collector)

	if err := c.loadDemo(ctx, a.store); err != nil {
		return err
	}
	url := a.browserURL()
	for _, file := range [][2]string{{devdir.DatabaseURL, databaseURL}, {devdir.URL, url}} {
		withdraw, err := c.DataDir.Announce(file[0], file[1])
		if err != nil {
			return err
		}
		defer withdraw()
	}
	fmt.Printf("\nArbor is running. Press Ctrl-C to stop it.\n\n"+
		"  Console   %[1]s/#token=%[2]s\n  GraphiQL  %[1]s/graphiql#token=%[2]s\n  API       %[1]s/graphql\n  Token     %[3]s/token\n  Database  %[4]s\n\n",
		url, token, c.DataDir, databaseURL)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return a.serve(ctx) })
	group.Go(func() error {
		collector.Run(ctx)
		return nil
	})
	group.Go(func() error {
		select {
		case <-pg.Exited():
			return fmt.Errorf("PostgreSQL stopped: see %s/postgres.log", c.DataDir)
		case <-ctx.Done():
			return nil
		}
	})
	return group.Wait()
}

// token returns the operator token, which is made on first use.
func (c *devCommand) token() (string, error) {
	token, err := c.DataDir.Read(devdir.Token)
	if errors.Is(err, fs.ErrNotExist) || err == nil && token == "" {
		token = auth.NewSecret()
		err = cmp.Or(os.MkdirAll(string(c.DataDir), 0o700), c.DataDir.Write(devdir.Token, token))
	}
	return token, err
}

// identities returns those of --auth-config, and the operator.
func (c *devCommand) identities(token string) (config auth.Config, err error) {
	if c.AuthConfig != "" {
		config, err = auth.Load(c.AuthConfig)
	}
	entry, entryErr := auth.Entry(token, "dev", "operator")
	config.Tokens = append(config.Tokens, entry)
	return config, cmp.Or(err, entryErr)
}

func (c *devCommand) loadDemo(ctx context.Context, s *store.Store) error {
	if _, err := c.DataDir.Read(devdir.DemoLoaded); err == nil || !c.Demo {
		return nil
	}
	if err := demo.Load(ctx, s); err != nil {
		return fmt.Errorf("load the demo: %w", err)
	}
	return c.DataDir.Write(devdir.DemoLoaded, "Remove this file to load the demo again.")
}

func (a *api) browserURL() string {
	address := *a.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	if a.certificate != nil {
		return "https://" + address.String()
	}
	return "http://" + address.String()
}
