// Package wide times the whole API, arborctl and the console on shapes of data that nothing was tuned for, to show what is out of line.
package wide

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/choice"
	"github.com/arbor-store/arbor/bench/postgres"
	"github.com/arbor-store/arbor/bench/proc"
)

// run is one use of the command.
type run struct {
	build   *arbor.Build
	scale   choice.Scale
	match   string
	parts   []part
	timings []timing
}

// The callers.
const operator, user = "operator", "user"

// part is one way to use a shape.
type part struct {
	name string
	time func(visit, context.Context) error
}

var parts = []part{{"graphql", visit.timeGraphQL}, {"cli", visit.timeCLI}, {"console", visit.timeConsole}, {"deletion", visit.timeDeletion}}

// visit is a run on one shape that is loaded.
type visit struct {
	*run
	shape     shape
	dir       string
	server    *arbor.Server
	landmarks replacers
	// tokens are by caller.
	tokens map[string]string
}

// Run is the command.
func Run(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("wide", flag.ExitOnError)
	r := &run{build: arbor.BuildFlag(flags), scale: 1}
	var chosen []shape
	flags.Var(&r.scale, "scale", choice.ScaleUsage)
	flags.StringVar(&r.match, "match", "", "time only the operations and commands whose names contain this `text`")
	choice.Flag(flags, &chosen, "shapes", shapes, func(s shape) string { return s.name })
	choice.Flag(flags, &r.parts, "parts", parts, func(p part) string { return p.name })
	if err := choice.Parse(flags, args); err != nil {
		return err
	}
	defer r.print()
	for _, s := range chosen {
		log.Printf("%s: loading", s.name)
		if err := proc.InScratch(func(dir string) error { return r.survey(ctx, dir, s) }); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

func (r *run) survey(ctx context.Context, dir string, s shape) error {
	tenant := arbor.Tenant("tenant", root)
	config, err := arbor.WriteAuthConfig(dir, tenant)
	if err != nil {
		return err
	}
	server, err := r.build.Dev(ctx, dir, nil, "--auth-config", config)
	if err != nil {
		return err
	}
	defer server.Stop()
	landmarks, err := s.prepare(ctx, server.Client, r.scale)
	if err != nil {
		return err
	}
	if err := postgres.AwaitQuiet(ctx, server.DatabaseURL); err != nil {
		return err
	}
	v := visit{r, s, dir, server, landmarks, map[string]string{operator: server.Token, user: tenant.Token}}
	for _, p := range r.parts {
		log.Printf("%s: %s", s.name, p.name)
		if err := p.time(v, ctx); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return nil
}
