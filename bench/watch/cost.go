package watch

import (
	"context"
	"fmt"
	"log"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/postgres"
	"github.com/arbor-store/arbor/bench/proc"
	"github.com/arbor-store/arbor/bench/table"
)

// level allows for noise in a figure that should not rise.
var level = table.AtMost(1.1)

func (r *run) crowd(ctx context.Context, dir string) error {
	s, err := r.dev(ctx, dir)
	if err != nil {
		return err
	}
	defer s.Stop()
	one, err := r.burdenOf(ctx, s, 1)
	if err != nil {
		return err
	}
	many, err := r.burdenOf(ctx, s, 1000)
	if err != nil {
		return err
	}
	// A server that fell behind would seem to need less of the database.
	r.Ratio("writes delivered to 1,000 watchers, against 1", many.writes, one.writes, "/s", table.AtLeast(0.95))
	r.Ratio("database transactions with 1,000 watchers, against 1", many.transactions, one.transactions, "/s", level)
	r.Ratio("database CPU with 1,000 watchers, against 1", 100*many.cores, 100*one.cores, "% of a core", table.Target{})
	r.Add("server memory with 1,000 watchers", many.megabytes, "MB", table.AtMost(300))
	return nil
}

type burden struct{ transactions, cores, writes, megabytes float64 }

// burdenOf measures while watchers get 20 writes a second.
func (r *run) burdenOf(ctx context.Context, s *arbor.Server, watchers int) (burden, error) {
	// PostgreSQL can take 10 s to count a transaction, so those that opened the watches are given that long.
	const perSecond, settling = 20, 11 * 20
	writes := r.scale.Of(20, 5) * perSecond
	audience, err := feed(s, s).Gather(ctx, watchers, settling+writes)
	if err != nil {
		return burden{}, err
	}
	defer audience.Close()
	var delivered atomic.Int64
	deliver := func(from, n int) error {
		return load.Paced(ctx, n, perSecond, func(i int) error {
			_, err := audience.Deliver(from + i)
			delivered.Add(1)
			return err
		})
	}
	if err := deliver(0, settling); err != nil {
		return burden{}, err
	}
	slopes, err := load.Slopes(func() error { return deliver(settling, writes) },
		func() (float64, error) {
			return postgres.Number(ctx, s.DatabaseURL, `SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = current_database()`)
		},
		func() (float64, error) { return postgres.CPUSeconds(ctx, s.DatabaseURL) },
		func() (float64, error) { return float64(delivered.Load()), nil })
	if err != nil {
		return burden{}, err
	}
	megabytes, err := proc.Megabytes(s.Pid)
	return burden{slopes[0], slopes[1], slopes[2], megabytes}, err
}

func (r *run) commits(ctx context.Context, dir string) error {
	s, err := r.dev(ctx, dir)
	if err != nil {
		return err
	}
	defer s.Stop()
	if err := postgres.DelayCommits(ctx, s.DatabaseURL, 2*time.Millisecond); err != nil {
		return err
	}
	f, writes := feed(s, s), r.scale.Of(10_000, 1000)
	write := func(i int) error { return f.Write(i, fixture.Status()) }
	if err := load.Each(ctx, load.Clients, tree.Gadgets, write); err != nil {
		return err
	}
	alone, err := load.Rate(ctx, writes, write)
	if err != nil {
		return err
	}
	watched, err := rateWhileWatched(ctx, f, writes, write)
	if err != nil {
		return err
	}
	// Commits that took turns could not pass 500 a second.
	r.Add("status writes with 2 ms commits and a watcher", watched, "/s", table.AtLeast(1000))
	r.Ratio("the same, against no watcher", watched, alone, "/s", table.Target{})
	return nil
}

// rateWhileWatched does not make writers wait for the watcher, but fails unless it gets an event for each write.
func rateWhileWatched(ctx context.Context, f load.Feed, writes int, write func(int) error) (rate float64, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	stream, err := f.Watch(ctx)
	if err != nil {
		return 0, err
	}
	group.Go(func() (err error) {
		for i := 0; i < writes && err == nil; i++ {
			_, err = stream.Past(fixture.AttemptKey)
		}
		return err
	})
	group.Go(func() (err error) {
		rate, err = load.Rate(ctx, writes, write)
		return err
	})
	err = group.Wait()
	return rate, err
}

// logSize writes for five minutes, since space is reused only after autovacuum, which comes once a minute.
func (r *run) logSize(ctx context.Context, dir string) error {
	const (
		maxMegabytes, perSecond, steps = 5, 300, 20
		kept                           = `SELECT (max(total_bytes) - (SELECT counted_bytes FROM resource_store.change_floor) + (SELECT coalesce(sum(bytes), 0) FROM resource_store.history_shares)) / 1e6 FROM resource_store.changes`
		onDisk                         = `SELECT (pg_total_relation_size('resource_store.changes') + pg_total_relation_size('resource_store.pending_changes') + pg_total_relation_size('resource_store.past_contents')) / 1e6`
	)
	s, err := r.dev(ctx, dir, fmt.Sprintf("--history-max-bytes=%dMB", maxMegabytes))
	if err != nil {
		return err
	}
	defer s.Stop()
	f, sizes := feed(s, s), map[string][]float64{}
	for range steps {
		if err := load.Paced(ctx, r.scale.Of(15, 1)*perSecond, perSecond, func(i int) error { return f.Write(i, fixture.Status()) }); err != nil {
			return err
		}
		for _, query := range []string{kept, onDisk} {
			size, err := postgres.Number(ctx, s.DatabaseURL, query)
			if err != nil {
				return err
			}
			sizes[query] = append(sizes[query], size)
		}
	}
	log.Printf("the log on disk, in MB: %.0f", sizes[onDisk])
	r.Ratio("most history kept, against --history-max-bytes", slices.Max(sizes[kept]), maxMegabytes, "MB", level)
	r.Ratio("the log on disk at the end, against a quarter earlier", sizes[onDisk][steps-1], sizes[onDisk][steps*3/4-1], "MB", level)
	return nil
}
