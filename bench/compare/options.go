package compare

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/choice"
	"github.com/arbor-store/arbor/bench/fixture"
)

type options struct {
	build              *arbor.Build
	cache, json, chart string
	rounds             int
	scale              choice.Scale
	// arrivals is the rate of the mix, which is found before the rounds unless it is given.
	arrivals  *float64
	systems   []string
	workloads []workload
}

func (o options) runs(name string) bool {
	return slices.ContainsFunc(o.workloads, func(w workload) bool { return w.name == name })
}

func (o options) tree() fixture.Tree {
	return fixture.Tree{Widgets: 100, Gadgets: o.scale.Of(10_000, 100)}
}

// duration is how long a rate of reads or status writes is measured for.
func (o options) duration() time.Duration {
	return time.Duration(o.scale.Of(2000, 300)) * time.Millisecond
}

func (o options) pageReads() int { return o.scale.Of(100, 10) }

func (o options) items() int { return o.scale.Of(100_000, 1000) }

func parse(args []string) (o options, err error) {
	o.scale = 1
	cache, _ := os.UserCacheDir()
	flags := flag.NewFlagSet("compare", flag.ExitOnError)
	o.build = arbor.BuildFlag(flags)
	flags.StringVar(&o.cache, "cache", filepath.Join(cache, "arbor-bench"), "the `folder` that the peers are installed in")
	flags.StringVar(&o.json, "json", "", "write the JSON to this `file`, and not after the table")
	flags.StringVar(&o.chart, "chart", "", "draw the ratios into this SVG `file`")
	flags.IntVar(&o.rounds, "rounds", 3, "how many times to measure each system")
	flags.Var(&o.scale, "scale", choice.ScaleUsage)
	o.arrivals = flags.Float64("arrivals", 0, "the `requests` a second of the workload mixed, in place of half the better peer's peak")
	choice.Flag(flags, &o.systems, "systems", everySystem, func(name string) string { return name })
	choice.Flag(flags, &o.workloads, "workloads", allWorkloads, func(w workload) string { return w.name })
	o.workloads = defaultWorkloads
	if err = choice.Parse(flags, args); o.rounds < 1 || *o.arrivals < 0 {
		err = errors.New("-rounds must be at least 1, and -arrivals at least 0")
	}
	return o, err
}
