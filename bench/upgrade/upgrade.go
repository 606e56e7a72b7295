// Package upgrade times `arbor migrate` on a large database in the first format, and checks what it leaves.
package upgrade

import (
	"context"
	"flag"
	"fmt"
	"log"
	"path/filepath"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/choice"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/postgres"
	"github.com/arbor-store/arbor/bench/proc"
	"github.com/arbor-store/arbor/bench/table"
)

// run is one use of the command.
type run struct {
	table.Checks
	build    arbor.Build
	dir, url string
}

// Run is the command.
func Run(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("upgrade", flag.ExitOnError)
	build, scale := arbor.BuildFlag(flags), choice.Scale(1)
	flags.Var(&scale, "scale", choice.ScaleUsage)
	if err := choice.Parse(flags, args); err != nil {
		return err
	}
	return proc.InScratch(func(dir string) error {
		server, err := postgres.Start(ctx, *build, dir)
		if err != nil {
			return err
		}
		defer server.Stop()
		r := &run{build: *build, dir: dir}
		log.Print("filling a database in the first format")
		if r.url, err = fill(ctx, server, scale.Of(100, 1)); err != nil {
			return fmt.Errorf("fill: %w", err)
		}
		defer r.Print()
		return r.all(ctx)
	})
}

func (r *run) all(ctx context.Context) error {
	before, err := takeStock(ctx, r.url)
	if err != nil {
		return err
	}
	if err := r.migrate(ctx, before); err != nil {
		return err
	}
	server, err := r.build.Serve(ctx, r.dir, r.url)
	if err != nil {
		return err
	}
	defer server.Stop()
	if err := before.check(server.Client); err != nil {
		return fmt.Errorf("after the upgrade: %w", err)
	}
	log.Print("the API has the resources and their history")
	return nil
}

func (r *run) migrate(ctx context.Context, before stock) error {
	millis, err := load.Time(func() error {
		_, err := proc.Output(ctx, "", filepath.Join(string(r.build), "arbor"), "migrate", "--database-url", r.url)
		return err
	})
	if err != nil {
		return err
	}
	r.Add(fmt.Sprintf("arbor migrate, on %d resources and %d records", before.resources, before.records), millis/1000, "s", table.Target{})
	megabytes, err := postgres.Number(ctx, r.url, megabytesOnDisk)
	if err == nil {
		r.Ratio("the database on disk, against before", megabytes, float64(before.megabytes), "MB", table.Target{})
	}
	return err
}
