package compare

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/proc"
)

const (
	perSecond    = "/s"
	milliseconds = "ms"
	megabytes    = "MB"
	betterPeer   = "the better peer"
)

type workload struct {
	name, title, unit string
	targets           []target
	measure           func(round, context.Context) (float64, error)
}

// target is that Arbor does so many times better than a peer.
type target struct {
	peer  string
	times float64
}

// workloads run in this order, each on what the one before has left.
var workloads = []workload{
	{"create", "create, 16 clients", perSecond, []target{{kubernetesName, 3}, {postgraphileName, 2}}, round.create},
	{"get", "get one, 16 clients", perSecond, []target{{kubernetesName, 2}, {postgraphileName, 2}}, round.get},
	{"status", "status write, 16 clients", perSecond, []target{{kubernetesName, 2}, {postgraphileName, 3}}, round.status},
	{"page", "page of 500 with specs", milliseconds, []target{{kubernetesName, 2}, {postgraphileName, 2}}, round.page},
	{"tree", "whole tree, four scalar fields", milliseconds, []target{{betterPeer, 5}}, wholeTree(false)},
	{"specs", "whole tree with specs", milliseconds, []target{{betterPeer, 5}}, wholeTree(true)},
	{"latency", "write until a watcher has it", milliseconds, []target{{kubernetesName, 2}}, round.latency},
	{"fanout", "events to 1,000 watchers", perSecond, []target{{kubernetesName, 2}}, round.fanOut},
	{"delete", "delete the tree", milliseconds, []target{{kubernetesName, 20}}, round.delete},
	{"memory", "server memory after the run", megabytes, []target{{betterPeer, 2}}, memory(false)},
	{"total-memory", "memory with the database", megabytes, nil, memory(true)},
}

// round is one system's turn.
type round struct {
	system system
	options
}

func (r round) run(ctx context.Context) (map[string]float64, error) {
	if err := r.warmUp(ctx); err != nil {
		return nil, fmt.Errorf("warm up: %w", err)
	}
	figures := map[string]float64{}
	for i, w := range workloads {
		// The first builds the tree that the others need.
		if i > 0 && !r.runs(w.name) {
			continue
		}
		if err := r.profile(ctx, w, figures); err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return nil, fmt.Errorf("%s: %w", w.name, err)
		}
	}
	return figures, nil
}

// warmUp builds and clears a fifth of the tree. The other workloads warm themselves up, by a fifth of their length.
func (r round) warmUp(ctx context.Context) error {
	small := r.tree()
	small.Gadgets /= 5
	if _, err := r.grow(ctx, small); err != nil {
		return err
	}
	return r.system.Clear(ctx)
}

func (r round) grow(ctx context.Context, tree fixture.Tree) (float64, error) {
	if err := r.system.Plant(ctx, tree); err != nil {
		return 0, err
	}
	return load.Rate(ctx, tree.Gadgets, r.system.Create)
}

func (r round) create(ctx context.Context) (float64, error) {
	rate, err := r.grow(ctx, r.tree())
	if err != nil {
		return 0, err
	}
	if err := r.system.Settle(ctx); err != nil {
		return 0, err
	}
	return rate, r.system.Tree(false)
}

func (r round) warmRate(ctx context.Context, request func(i int) error) (float64, error) {
	if _, err := load.RateFor(ctx, r.duration()/5, request); err != nil {
		return 0, err
	}
	return load.RateFor(ctx, r.duration(), request)
}

func (r round) get(ctx context.Context) (float64, error) {
	return r.warmRate(ctx, func(int) error { return r.system.Get(rand.IntN(r.tree().Gadgets)) })
}

// status gives every gadget a status first, so that a faster system is not left with more to list.
func (r round) status(ctx context.Context) (float64, error) {
	write := func(i int) error { return r.writeStatus(i, fixture.Status()) }
	if err := load.Each(ctx, load.Clients, r.tree().Gadgets, write); err != nil {
		return 0, err
	}
	return load.RateFor(ctx, r.duration(), write)
}

func (r round) writeStatus(i int, status string) error {
	return r.system.WriteStatus(i%r.tree().Gadgets, status)
}

func (r round) page(ctx context.Context) (float64, error) {
	return load.MedianTime(ctx, r.scale.Of(100, 10), func(int) error { return r.system.Page() })
}

func wholeTree(withSpecs bool) func(round, context.Context) (float64, error) {
	return func(r round, ctx context.Context) (float64, error) {
		return load.MedianTime(ctx, 11, func(int) error { return r.system.Tree(withSpecs) })
	}
}

func (r round) feed() (load.Feed, error) {
	if plane, ok := r.system.(controlPlane); ok {
		return load.Feed{Watch: plane.Watch, Write: r.writeStatus}, nil
	}
	return load.Feed{}, errors.ErrUnsupported
}

func (r round) latency(ctx context.Context) (float64, error) {
	feed, err := r.feed()
	if err != nil {
		return 0, err
	}
	return feed.Latency(ctx, r.scale.Of(250, 25))
}

func (r round) fanOut(ctx context.Context) (float64, error) {
	feed, err := r.feed()
	if err != nil {
		return 0, err
	}
	return feed.FanOut(ctx, 1000, r.scale.Of(320, 40))
}

func (r round) delete(ctx context.Context) (float64, error) {
	if _, ok := r.system.(controlPlane); !ok {
		return 0, errors.ErrUnsupported
	}
	return load.Time(func() error { return r.system.Clear(ctx) })
}

func memory(withDatabase bool) func(round, context.Context) (float64, error) {
	return func(r round, _ context.Context) (float64, error) {
		pids, database, err := r.system.Processes()
		if err != nil {
			return 0, err
		}
		if withDatabase {
			pids = append(pids, database...)
		}
		return proc.Megabytes(pids...)
	}
}
