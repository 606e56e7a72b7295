package main

import (
	"context"
	"errors"
	"log/slog"
	"net"

	"github.com/arbor-store/arbor/graph"
	"github.com/arbor-store/arbor/internal/auth"
	"github.com/arbor-store/arbor/internal/program"
	"github.com/arbor-store/arbor/internal/server"
	"github.com/arbor-store/arbor/internal/web"
	"github.com/arbor-store/arbor/store"
)

type serveCommand struct {
	program.Database
	AuthConfig string `required:"" placeholder:"FILE" help:"The identities, in YAML or JSON."`
	apiFlags
}

func (c *serveCommand) Run(ctx context.Context, log *slog.Logger) error {
	config, err := auth.Load(c.AuthConfig)
	if err != nil {
		return err
	}
	s, err := c.openStore(ctx, c.DatabaseURL, log)
	if err != nil {
		return err
	}
	defer s.Close()
	listener, err := server.Listen(ctx, c.Listen)
	if err != nil {
		return err
	}
	return c.serve(ctx, listener, s, config, log)
}

// apiFlags are those that serve and dev share.
type apiFlags struct {
	Listen string `default:"127.0.0.1:8080" help:"The address to serve on."`

	DefaultOrganization                string `placeholder:"NAME" help:"Create this Organization if there is none, require it otherwise, and refuse to delete it."`
	DefaultOrganizationControllerClass string `placeholder:"CLASS" help:"Set the default Organization's spec.deploymentControllerClass."`
	DefaultOrganizationNamespacePrefix string `placeholder:"PREFIX" help:"Set the default Organization's namespace prefix."`
}

func (f *apiFlags) openStore(ctx context.Context, databaseURL string, log *slog.Logger) (*store.Store, error) {
	organization := store.DefaultOrganization{
		Name: f.DefaultOrganization, ControllerClass: f.DefaultOrganizationControllerClass, NamespacePrefix: f.DefaultOrganizationNamespacePrefix,
	}
	switch {
	case organization == store.DefaultOrganization{}:
		return store.Open(ctx, databaseURL, store.Options{Logger: log})
	case organization.Name == "":
		return nil, errors.New("a controller class or namespace prefix needs --default-organization")
	}
	s, err := store.Open(ctx, databaseURL, store.Options{Logger: log, OrganizationGuards: []store.OrganizationGuard{organization.Guard}})
	if err != nil {
		return nil, err
	}
	if err := s.Bootstrap(ctx, organization); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (f *apiFlags) serve(ctx context.Context, listener net.Listener, s *store.Store, config auth.Config, log *slog.Logger) error {
	authenticator, err := auth.New(config)
	if err != nil {
		return err
	}
	mux := server.Probes(s, log)
	mux.Handle("/graphql", graph.NewHandler(graph.Config{Store: s, Authenticator: authenticator, Logger: log}))
	web.Mount(mux)
	return server.Serve(ctx, listener, mux, log)
}
