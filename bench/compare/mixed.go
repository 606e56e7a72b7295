package compare

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
)

const (
	// mixPattern repeats: 80% gets, 15% status writes and 5% creates.
	mixPattern = "sggggsggggsggggcgggg"
	// statusGap is how far apart the status writes in mixPattern are.
	statusGap, statusesPerPattern = 5, 3
	mixWatchers                   = 100
	// watcherLag is how many status writes the watchers may be behind. So no system gains by neglecting them.
	watcherLag = 32
)

// findArrivals returns half the highest peak rate among the peers on the mix. With no peer, it takes Arbor's.
func findArrivals(ctx context.Context, contenders []contender) (float64, error) {
	peers := slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool { return c.name == arborName || c.name == floorName })
	if len(peers) == 0 {
		peers = slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool { return c.name != arborName })
	}
	peak := workload{name: "peak", prepare: (*turn).needMixedTree, measure: (*turn).peak}
	var highest float64
	for _, c := range peers {
		figures := map[string]float64{}
		record := func(name string, figure float64) { figures[name] = figure }
		if err := c.play(ctx, plan{[]workload{peak}, 1, record}); err != nil {
			return 0, err
		}
		log.Printf("peak rate on the mix: %s, %.0f/s", c.name, figures[peak.name])
		highest = max(highest, figures[peak.name])
	}
	return highest / 2, nil
}

// needMixedTree replaces any tree with a tenth of one, and runs the mix on it to warm the server and open the connections.
func (t *turn) needMixedTree(ctx context.Context) error {
	if t.planted.Gadgets > 0 {
		if err := t.clear(ctx); err != nil {
			return err
		}
	}
	if _, err := t.grow(ctx, fixture.Tree{Widgets: 100, Gadgets: t.scale.Of(1000, 100)}); err != nil {
		return err
	}
	if err := t.settle(ctx); err != nil {
		return err
	}
	_, err := t.saturate(ctx, t.scale.Of(3000, 200))
	return err
}

// peak takes the better of two tries, since the server has only just started.
func (t *turn) peak(ctx context.Context) (float64, error) {
	n := t.scale.Of(8000, 400)
	first, err := t.saturate(ctx, n)
	if err != nil {
		return 0, err
	}
	second, err := t.saturate(ctx, n)
	return max(first, second), err
}

// saturate returns the rate of the mix when every connection is kept busy.
func (t *turn) saturate(ctx context.Context, n int) (float64, error) {
	return t.withMix(ctx, n, func(n int, request func(int) error) (float64, error) {
		millis, err := load.Time(func() error { return load.Each(ctx, load.Connections, n, request) })
		return float64(n) / millis * 1000, err
	})
}

// mixed leaves out the first fifth of the requests.
func (t *turn) mixed(ctx context.Context) (float64, error) {
	return t.withMix(ctx, int(1.5*t.duration().Seconds()**t.arrivals), func(n int, request func(int) error) (float64, error) {
		times, err := load.Arrive(ctx, n, *t.arrivals, request)
		return load.Percentile(times[n/5:], 99), err
	})
}

// withMix has drive make about n requests of the mix, and checks that every watcher had every status.
func (t *turn) withMix(ctx context.Context, n int, drive func(n int, request func(int) error) (float64, error)) (float64, error) {
	patterns := n/len(mixPattern) + 1
	writes, err := t.gatherWatchers(ctx, patterns*statusesPerPattern)
	if err != nil {
		return 0, err
	}
	defer writes.close()
	firstNew := t.planted.Gadgets + t.reserve("Gadget", patterns)
	figure, err := drive(patterns*len(mixPattern), func(i int) error {
		switch pattern, place := i/len(mixPattern), i%len(mixPattern); mixPattern[place] {
		case 's':
			return writes.write(pattern*statusesPerPattern + place/statusGap)
		case 'c':
			return t.system.Create(firstNew + pattern)
		default:
			return t.getAny(i)
		}
	})
	if err != nil {
		return 0, err
	}
	return figure, writes.finish()
}

// statusWrites are the numbered status writes of one run of the mix.
type statusWrites struct {
	write  func(i int) error
	finish func() error
	close  func()
}

func (t *turn) gatherWatchers(ctx context.Context, n int) (statusWrites, error) {
	if _, watches := t.system.(controlPlane); !watches {
		return statusWrites{t.newStatus, func() error { return nil }, func() {}}, nil
	}
	audience, err := t.feed().Gather(ctx, mixWatchers, n)
	if err != nil {
		return statusWrites{}, fmt.Errorf("open the watches: %w", err)
	}
	write := func(i int) error {
		if i >= watcherLag {
			if err := audience.Await(i - watcherLag); err != nil {
				return err
			}
		}
		return audience.Write(i)
	}
	return statusWrites{write, func() error { return load.Each(ctx, 1, n, audience.Await) }, audience.Close}, nil
}
