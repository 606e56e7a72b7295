// Package compare runs the same workloads against Arbor and its peers, one system at a time.
package compare

import (
	"context"
	"log"
	"slices"
)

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
	if o.runs(mixedName) && *o.arrivals == 0 {
		if *o.arrivals, err = findArrivals(ctx, contenders); err != nil {
			return err
		}
	}
	samples := samples{}
	for _, stage := range stages {
		if err := stage.run(ctx, o, contenders, samples); err != nil {
			return err
		}
	}
	return newReport(o, contenders, samples).write(o)
}

func (s stage) run(ctx context.Context, o options, contenders []contender, samples samples) error {
	starts, repeats := o.rounds, 1
	if s.startOnce {
		starts, repeats = 1, o.rounds
	}
	for start := range starts {
		for i := range contenders {
			// Each round starts with another system.
			c := contenders[(start+i)%len(contenders)]
			chosen := s.chosen(o, c.name)
			if len(chosen) == 0 {
				continue
			}
			log.Printf("start %d of %d: %s, from %s", start+1, starts, c.name, chosen[0].name)
			if err := c.play(ctx, plan{chosen, repeats, samples.recorder(c.name)}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s stage) chosen(o options, system string) []workload {
	return slices.DeleteFunc(slices.Clone(s.workloads), func(w workload) bool { return !o.runs(w.name) || !slices.Contains(w.systems, system) })
}
