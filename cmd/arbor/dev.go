package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"

	"github.com/alecthomas/kong"
	"golang.org/x/sync/errgroup"

	"github.com/arbor-store/arbor/internal/auth"
	"github.com/arbor-store/arbor/internal/demo"
	"github.com/arbor-store/arbor/internal/devdir"
	"github.com/arbor-store/arbor/internal/gc"
	"github.com/arbor-store/arbor/internal/localpg"
	"github.com/arbor-store/arbor/internal/server"
	"github.com/arbor-store/arbor/migrations"
	"github.com/arbor-store/arbor/store"
)

type devCommand struct {
	DataDir     devdir.Dir `default:"${dataDir}" help:"Where the database and the operator token are kept."`
	Demo        bool       `help:"Load a small example tree, once."`
	AuthConfig  string     `placeholder:"FILE" help:"More identities, beside the operator token."`
	PostgresBin string     `placeholder:"DIR" help:"The folder with initdb and postgres. By default they are looked for, or else downloaded."`
	apiFlags
}

func (c *devCommand) Run(ctx context.Context, log *slog.Logger) error {
	if c.DataDir == "" {
		return errors.New("--data-dir is empty: name a folder")
	}
	// A shell leaves the ~ of --data-dir=~/arbor as it is.
	c.DataDir = devdir.Dir(kong.ExpandPath(string(c.DataDir)))
	listener, err := server.Listen(ctx, c.Listen)
	if err != nil {
		return err
	}
	defer listener.Close() //nolint:errcheck // Serve has closed it, unless starting failed.

	pg, err := localpg.Start(ctx, localpg.Config{Dir: string(c.DataDir), BinDir: c.PostgresBin})
	if err != nil {
		return err
	}
	defer pg.Stop()
	token, identities, err := c.identities()
	if err != nil {
		return err
	}
	databaseURL := pg.URL("postgres")
	if err := migrations.Apply(ctx, databaseURL); err != nil {
		return err
	}
	s, err := c.openStore(ctx, databaseURL, log)
	if err != nil {
		return err
	}
	defer s.Close()

	url := browserURL(listener)
	defer c.DataDir.Remove(devdir.URL, devdir.DatabaseURL)
	if err := cmp.Or(c.loadDemo(ctx, s), c.DataDir.Write(devdir.DatabaseURL, databaseURL), c.DataDir.Write(devdir.URL, url)); err != nil {
		return err
	}
	fmt.Printf("\nArbor is running. Press Ctrl-C to stop it.\n\n"+
		"  GraphiQL  %[1]s/graphiql#token=%[2]s\n  API       %[1]s/graphql\n  Token     %[3]s/token\n  Database  %[4]s\n\n",
		url, token, c.DataDir, databaseURL)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.serve(ctx, listener, s, identities, log) })
	group.Go(func() error {
		gc.New(s, log).Run(ctx)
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

// identities returns the operator token, which is made on first use, and a config that has it.
func (c *devCommand) identities() (token string, config auth.Config, err error) {
	if c.AuthConfig != "" {
		if config, err = auth.Load(c.AuthConfig); err != nil {
			return "", config, err
		}
	}
	if token, err = c.DataDir.Read(devdir.Token); errors.Is(err, fs.ErrNotExist) || err == nil && token == "" {
		token = auth.NewSecret()
		err = c.DataDir.Write(devdir.Token, token)
	}
	entry, entryErr := auth.Entry(token, "dev", "operator")
	config.Tokens = append(config.Tokens, entry)
	return token, config, cmp.Or(err, entryErr)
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

func browserURL(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}
