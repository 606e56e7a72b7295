package growth

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/postgres"
	"github.com/arbor-store/arbor/bench/proc"
	"github.com/arbor-store/arbor/bench/table"
)

// doomed is a tree with two widgets, whose gadgets all go when the first widget does.
type doomed struct {
	arbor.Tree
	bulk   arbor.Bulk
	gadget func(i int) arbor.New
}

func newDoomed(n int) doomed {
	return doomed{Tree: scratch("doomed", fixture.Tree{Widgets: 2, Gadgets: n}), bulk: arbor.Parallel}
}

// Even gadgets are the first widget's children, and odd ones the second's.
func children(n int) doomed {
	d := newDoomed(n)
	d.gadget = func(i int) arbor.New { return d.Gadget(2 * i) }
	return d
}

func dependents(n int) doomed {
	d := newDoomed(n)
	d.gadget = func(i int) arbor.New { return d.Gadget(2*i + 1).OwnedBy(d.WidgetPath(0)) }
	return d
}

func chain(n int) doomed {
	d := newDoomed(n)
	d.bulk, d.gadget = arbor.InOrder, func(i int) arbor.New {
		owner := d.WidgetPath(0)
		if i > 0 {
			owner = d.GadgetPath(2*i - 1)
		}
		return d.Gadget(2*i + 1).OwnedBy(owner)
	}
	return d
}

type cost struct{ millisEach, peakMegabytes float64 }

func (r *run) deletions(ctx context.Context) error {
	few, many := r.scale.Of(10_000, 100), r.scale.Of(100_000, 1000)
	for _, shape := range []struct {
		name string
		make func(n int) doomed
	}{{"children", children}, {"dependents", dependents}} {
		small, err := r.small.costOf(ctx, shape.make(few))
		if err != nil {
			return err
		}
		large, err := r.large.costOf(ctx, shape.make(many))
		if err != nil {
			return err
		}
		what := fmt.Sprintf("deleting %d %s, against %d: ", many, shape.name, few)
		r.Ratio(what+"time for each", 1000*large.millisEach, 1000*small.millisEach, "µs", flat)
		r.Ratio(what+"peak memory", large.peakMegabytes, small.peakMegabytes, "MB", flat)
	}
	links := r.scale.Of(2000, 100)
	c, err := r.large.costOf(ctx, chain(links))
	if err == nil {
		r.Add(fmt.Sprintf("a link in a chain of %d owners", links), c.millisEach, "ms", table.AtMost(2))
	}
	return err
}

// costOf deletes on a server that has just started, so that its memory owes nothing to the loading.
func (s *site) costOf(ctx context.Context, d doomed) (c cost, err error) {
	err = s.visit(ctx, func() error {
		widgets := d.Tree
		widgets.Gadgets = 0
		if err := s.LoadTree(ctx, widgets, nil); err != nil {
			return err
		}
		if err := s.Load(ctx, d.bulk, d.Gadgets, d.gadget); err != nil {
			return err
		}
		return postgres.AwaitQuiet(ctx, s.DatabaseURL)
	})
	if err != nil {
		return c, err
	}
	err = s.running(ctx, func() error {
		if err := s.awaitCollector(ctx); err != nil {
			return err
		}
		millis, err := load.Time(func() error { return s.Remove(ctx, d.WidgetPath(0)) })
		peak, peakErr := proc.PeakMegabytes(s.Pid)
		c = cost{millis / float64(d.Gadgets), peak}
		return errors.Join(err, peakErr, s.ExpectCount(fmt.Sprintf(`{under: %q, kinds: ["gadgets"]}`, d.Path()), 0))
	})
	return c, err
}

// awaitCollector returns once the collector has shown that it is at work.
func (s *site) awaitCollector(ctx context.Context) error {
	_, err := s.freshDeletion(ctx)
	return err
}

// freshDeletion returns the milliseconds that a new tree of three levels takes to go.
func (s *site) freshDeletion(ctx context.Context) (float64, error) {
	fresh := scratch("fresh", hundred)
	if err := s.LoadTree(ctx, fresh, fresh.Gadget); err != nil {
		return 0, err
	}
	return load.Time(func() error { return s.RemoveTree(ctx, fresh) })
}

// idleShare returns the percentage of a core that the server and its database connections use when left alone.
func (s *site) idleShare(ctx context.Context, duration time.Duration) (float64, error) {
	if err := postgres.AwaitQuiet(ctx, s.DatabaseURL); err != nil {
		return 0, err
	}
	shares, err := load.Slopes(func() error { return load.Sleep(ctx, duration) },
		func() (float64, error) { return proc.CPUSeconds(s.Pid) },
		func() (float64, error) { return postgres.CPUSeconds(ctx, s.DatabaseURL) })
	if err != nil {
		return 0, err
	}
	return 100 * (shares[0] + shares[1]), nil
}
