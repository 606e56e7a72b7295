// Package compare runs the same workloads against Arbor and its peers, one system at a time.
package compare

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/choice"
	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/proc"
)

type options struct {
	build              *arbor.Build
	cache, json, chart string
	rounds             int
	scale              choice.Scale
	systems            []string
	workloads          []workload
}

func (o options) runs(name string) bool {
	return slices.ContainsFunc(o.workloads, func(w workload) bool { return w.name == name })
}

func (o options) tree() fixture.Tree {
	return fixture.Tree{Widgets: 100, Gadgets: o.scale.Of(10_000, 100)}
}

// duration is how long a rate of reads or status writes is measured for.
func (o options) duration() time.Duration {
	return time.Duration(o.scale.Of(3000, 300)) * time.Millisecond
}

func parse(args []string) (o options, err error) {
	o.scale = 1
	cache, _ := os.UserCacheDir()
	flags := flag.NewFlagSet("compare", flag.ExitOnError)
	o.build = arbor.BuildFlag(flags)
	flags.StringVar(&o.cache, "cache", filepath.Join(cache, "arbor-bench"), "the `folder` that the peers are installed in")
	flags.StringVar(&o.json, "json", "", "write the JSON to this `file`, and not after the table")
	flags.StringVar(&o.chart, "chart", "", "draw the ratios into this SVG `file`")
	flags.IntVar(&o.rounds, "rounds", 3, "how many times to start and measure each system")
	flags.Var(&o.scale, "scale", choice.ScaleUsage)
	choice.Flag(flags, &o.systems, "systems", systemNames, func(name string) string { return name })
	choice.Flag(flags, &o.workloads, "workloads", workloads, func(w workload) string { return w.name })
	if err = choice.Parse(flags, args); o.rounds < 1 {
		err = errors.New("-rounds must be at least 1")
	}
	return o, err
}

// Run is the command.
func Run(ctx context.Context, args []string) error {
	o, err := parse(args)
	if err != nil {
		return err
	}
	contenders := make([]contender, len(o.systems))
	for i, name := range o.systems {
		if contenders[i], err = enter(ctx, o, name); err != nil {
			return err
		}
	}
	samples := samples{}
	for round := range o.rounds {
		for i := range contenders {
			// Each round starts with another system.
			c := contenders[(round+i)%len(contenders)]
			log.Printf("round %d of %d: %s", round+1, o.rounds, c.name)
			err := proc.InScratch(func(dir string) error {
				figures, err := c.measure(ctx, dir)
				samples.add(c.name, figures)
				return err
			})
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	return newReport(o, contenders, samples).write(o)
}
