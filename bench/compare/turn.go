package compare

import (
	"context"
	"fmt"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/proc"
)

// plan is what one start of a system is for.
type plan struct {
	workloads []workload
	repeats   int
	record    func(name string, figure float64)
}

// turn is a running system, and what its workloads have left in it.
type turn struct {
	options
	system system

	warm bool
	// planted is the tree that the system holds, and settled tells whether it is ready for reads.
	planted        fixture.Tree
	settled, typed bool
	// counts has how many resources of each kind there are, once it is filled.
	counts     map[string]int
	controller *proc.Process
}

func (t *turn) run(ctx context.Context, p plan) error {
	defer t.stopController()
	for range p.repeats {
		for _, w := range p.workloads {
			if err := t.take(ctx, w, p); err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
		}
	}
	return nil
}

func (t *turn) plane() controlPlane { return t.system.(controlPlane) }

func (t *turn) take(ctx context.Context, w workload, p plan) error {
	if err := w.prepare(t, ctx); err != nil {
		return fmt.Errorf("prepare: %w", err)
	}
	return t.profile(ctx, w, p.record)
}

// warmRate measures a rate after an untimed fifth of its length.
func (t *turn) warmRate(ctx context.Context, request func(i int) error) (float64, error) {
	if _, err := load.RateFor(ctx, t.duration()/5, request); err != nil {
		return 0, err
	}
	return load.RateFor(ctx, t.duration(), request)
}

func memory(withDatabase bool) func(*turn, context.Context) (float64, error) {
	return func(t *turn, _ context.Context) (float64, error) {
		pids, database, err := t.system.Processes()
		if err != nil {
			return 0, err
		}
		if withDatabase {
			pids = append(pids, database...)
		}
		return proc.Megabytes(pids...)
	}
}
