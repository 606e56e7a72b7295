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
	"strings"
	"time"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/proc"
)

type options struct {
	build              *arbor.Build
	cache, json, chart string
	rounds             int
	scale              float64
	tls                bool
	systems, workloads []string
}

func (o options) scaled(n, least int) int { return max(least, int(float64(n)*o.scale)) }

func (o options) tree() fixture.Tree {
	return fixture.Tree{Widgets: 100, Gadgets: o.scaled(10_000, 100)}
}

// duration is how long a rate of reads or status writes is measured for.
func (o options) duration() time.Duration {
	return time.Duration(o.scaled(3000, 300)) * time.Millisecond
}

func parse(args []string) (o options, err error) {
	var workloadNames []string
	for _, w := range workloads {
		workloadNames = append(workloadNames, w.name)
	}
	cache, _ := os.UserCacheDir()
	flags := flag.NewFlagSet("compare", flag.ExitOnError)
	o.build = arbor.BuildFlag(flags)
	flags.StringVar(&o.cache, "cache", filepath.Join(cache, "arbor-bench"), "the `folder` that the peers are installed in")
	flags.StringVar(&o.json, "json", "", "write the JSON to this `file`, and not after the table")
	flags.StringVar(&o.chart, "chart", "", "draw the ratios into this SVG `file`")
	flags.IntVar(&o.rounds, "rounds", 3, "how many times to start and measure each system")
	flags.Float64Var(&o.scale, "scale", 1, "the share of the full size to run, up to 1")
	flags.BoolVar(&o.tls, "tls", false, "call Arbor over TLS, as Kubernetes must be called")
	choose(flags, &o.systems, "systems", systemNames)
	choose(flags, &o.workloads, "workloads", workloadNames)
	err = flags.Parse(args)
	if o.rounds < 1 || o.scale <= 0 || o.scale > 1 || flags.NArg() > 0 {
		err = errors.New("give only flags, with -rounds at least 1 and -scale above 0 and at most 1")
	}
	return o, err
}

// choose declares a flag that narrows a list.
func choose(flags *flag.FlagSet, chosen *[]string, name string, all []string) {
	*chosen = all
	flags.Func(name, "some of "+strings.Join(all, ","), func(value string) error {
		names := strings.Split(value, ",")
		for _, name := range names {
			if !slices.Contains(all, name) {
				return fmt.Errorf("%q is not one of %v", name, all)
			}
		}
		*chosen = slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !slices.Contains(names, name) })
		return nil
	})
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
