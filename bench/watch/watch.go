// Package watch measures the change feed: how soon it delivers, and what it costs.
package watch

import (
	"context"
	"flag"
	"fmt"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/choice"
	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/proc"
	"github.com/arbor-store/arbor/bench/table"
)

// run is one use of the command.
type run struct {
	table.Checks
	build *arbor.Build
	scale choice.Scale
}

// check gets an empty folder.
type check struct {
	name string
	run  func(r *run, ctx context.Context, dir string) error
}

var checks = []check{
	{"latency", (*run).latency}, {"collector", (*run).collector}, {"crowd", (*run).crowd}, {"commits", (*run).commits}, {"log", (*run).logSize},
}

var tree = arbor.Tree{Tree: fixture.Tree{Widgets: 10, Gadgets: 1000}, Name: fixture.Organization}

// Run is the command.
func Run(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("watch", flag.ExitOnError)
	r := &run{build: arbor.BuildFlag(flags), scale: 1}
	var chosen []check
	flags.Var(&r.scale, "scale", choice.ScaleUsage)
	choice.Flag(flags, &chosen, "checks", checks, func(c check) string { return c.name })
	if err := choice.Parse(flags, args); err != nil {
		return err
	}
	defer r.Print()
	for _, c := range chosen {
		if err := proc.InScratch(func(dir string) error { return c.run(r, ctx, dir) }); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	return nil
}

// dev runs `arbor dev` with the tree loaded.
func (r *run) dev(ctx context.Context, dir string, args ...string) (*arbor.Server, error) {
	s, err := r.build.Dev(ctx, dir, nil, args...)
	if err != nil {
		return nil, err
	}
	if err = s.DefineTree(); err == nil {
		err = s.LoadTree(ctx, tree, tree.Gadget)
	}
	if err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func feed(writer, watched *arbor.Server) load.Feed {
	return load.Feed{
		Watch: func(ctx context.Context) (load.Stream, error) { return watched.WatchKind(ctx, "gadgets") },
		Write: func(i int, status string) error { return writer.SetStatus(tree.GadgetPath(i%tree.Gadgets), status) },
	}
}
