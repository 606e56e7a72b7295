package watch

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/postgres"
	"github.com/arbor-store/arbor/bench/proc"
	"github.com/arbor-store/arbor/bench/table"
)

func (r *run) latency(ctx context.Context, dir string) error {
	dev, err := r.dev(ctx, dir)
	if err != nil {
		return err
	}
	defer dev.Stop()
	millis, err := feed(dev, dev).Latency(ctx, r.scale.Of(1000, 50))
	if err != nil {
		return err
	}
	r.Add("write to watcher, on one server", millis, "ms", table.AtMost(2))

	other, err := r.build.Serve(ctx, dir, dev.DatabaseURL)
	if err != nil {
		return err
	}
	defer other.Stop()
	writes := r.scale.Of(200, 20)
	audience, err := feed(dev, other).Gather(ctx, 1, writes)
	if err != nil {
		return err
	}
	defer audience.Close()
	millis, err = load.MedianOf(ctx, writes, func(i int) (float64, error) {
		fallOutOfStep(50 * time.Millisecond)
		return audience.Deliver(i)
	})
	if err == nil {
		r.Add("write to watcher, across two servers", millis, "ms", table.AtMost(25))
	}
	return err
}

// fallOutOfStep pauses, so that a request meets a process that polls at any point in its cycle.
func fallOutOfStep(cycle time.Duration) { time.Sleep(rand.N(cycle)) }

// collector does without `arbor dev`, whose own collector would hold the lease.
func (r *run) collector(ctx context.Context, dir string) error {
	db, err := postgres.Start(ctx, *r.build, dir)
	if err != nil {
		return err
	}
	defer db.Stop()
	s, err := r.build.Serve(ctx, dir, db.URL)
	if err != nil {
		return err
	}
	defer s.Stop()
	collector, err := r.build.Collector(dir, db.URL)
	if err != nil {
		return err
	}
	defer collector.Stop()
	if err := s.DefineTree(); err != nil {
		return err
	}
	millis, err := load.MedianOf(ctx, r.scale.Of(30, 5), func(int) (float64, error) { return reaction(ctx, s) })
	if err == nil {
		r.Add("from a delete's answer until a separate arbor-gc has removed three levels", millis, "ms", table.Target{})
	}
	return err
}

func reaction(ctx context.Context, s *arbor.Server) (float64, error) {
	t := arbor.Tree{Tree: fixture.Tree{Widgets: 1, Gadgets: 1}, Name: "brief"}
	if err := s.LoadTree(ctx, t, t.Gadget); err != nil {
		return 0, err
	}
	fallOutOfStep(time.Second)
	if err := s.Query(`mutation { deleteResource(input: {ref: "`+t.Path()+`"}) { outcome } }`, load.Contains(`"MARKED_FOR_DELETION"`, 1)); err != nil {
		return 0, err
	}
	return load.Time(func() error {
		return proc.Await(ctx, 2*time.Millisecond, func() error { return s.ExpectGone(t.Path()) })
	})
}
