// Package gc runs the garbage collector: a loop around the store's passes, on whichever process holds
// the lease. Leadership only saves effort. Two collectors at once are still correct.
package gc

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

const (
	leaseSeconds     = 15
	renewInterval    = 5 * time.Second
	standbyPoll      = 500 * time.Millisecond
	idlePoll         = 100 * time.Millisecond
	tidyInterval     = time.Second
	analysisInterval = 5 * time.Second
	sweepInterval    = 5 * time.Minute
	// passTimeout ends a pass that hangs, say on a connection that was cut without a word.
	passTimeout = time.Minute

	firstBackoff = 100 * time.Millisecond
	maxBackoff   = time.Minute
)

var collector = resource.Operator("system:gc")

// DefaultRetention keeps 7 days of history, or 10 GiB if that is less.
var DefaultRetention = store.Retention{Age: 7 * 24 * time.Hour, Bytes: 10 << 30}

// Collector collects tombstones, and prunes history, while it is the leader.
type Collector struct {
	store *store.Store
	log   *slog.Logger
	lease resource.LeaseInput
	// turn is the latest that it has had.
	turn resource.Fence
	// Retention says how much history to keep. Change it only before Run.
	Retention store.Retention
	Stats     Stats

	leading                                    bool
	renewAt, nextTidy, nextSweep, nextAnalysis time.Time
	sweep                                      store.Sweep
}

// Stats may be read while a Collector runs.
type Stats struct {
	// Leader is 1 while it holds the lease. Stuck is the count of its last sweep.
	Leader, Stuck             atomic.Int64
	Marked, Removed, Failures atomic.Int64
}

// New returns a Collector with an identity of its own.
func New(s *store.Store, log *slog.Logger) *Collector {
	host, _ := os.Hostname()
	return &Collector{
		store: s, log: log,
		lease:     resource.LeaseInput{Name: "collector", Holder: host + "/" + rand.Text()[:8], Seconds: leaseSeconds},
		Retention: DefaultRetention,
	}
}

// Run collects until ctx ends, and then gives up the lease. It outlasts any failure.
func (c *Collector) Run(ctx context.Context) {
	defer c.resign(ctx)
	for failures := 0; ; {
		wait, err := c.pass(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			wait = backoff(failures)
			failures++
			c.Stats.Failures.Add(1)
			// It cannot be sure of the lease any more, and asks for it again.
			c.Stats.Leader.Store(0)
			c.renewAt = time.Time{}
			c.log.ErrorContext(ctx, "collection failed", slog.Any("error", err), slog.String("retry_in", wait.String()))
		default:
			failures = 0
		}
		var queued <-chan struct{}
		if c.leading && err == nil {
			queued = c.store.Queued()
		}
		select {
		case <-ctx.Done():
			return
		case <-queued:
		case <-time.After(wait):
		}
	}
}

// backoff doubles with each failure in a row, up to a minute.
func backoff(earlierFailures int) time.Duration {
	return min(firstBackoff<<min(earlierFailures, 20), maxBackoff)
}

// pass does a bounded amount of work, and says how long to wait before the next.
func (c *Collector) pass(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	if err := c.campaign(ctx); err != nil || !c.leading {
		return standbyPoll, err
	}
	wait, err := c.lead(ctx)
	// The cause may be a full disk, which only pruning can help.
	for more := err != nil; more; {
		more, _ = c.store.Prune(ctx, c.Retention)
	}
	return wait, err
}

func (c *Collector) lead(ctx context.Context) (time.Duration, error) {
	if err := c.analyseIfDue(ctx); err != nil {
		return 0, err
	}
	progress, err := c.store.Collect(ctx)
	c.Stats.Marked.Add(int64(progress.Marked))
	c.Stats.Removed.Add(int64(progress.Removed))
	if err != nil {
		return 0, err
	}
	more, err := c.tidyIfDue(ctx, !progress.Idle())
	if err != nil || more || !progress.Idle() {
		return 0, err
	}
	return idlePoll, c.sweepIfDue(ctx)
}

// tidyIfDue prunes one batch of history, and sums one of tallies. Deletions go first, but not for ever.
func (c *Collector) tidyIfDue(ctx context.Context, collecting bool) (more bool, err error) {
	due := c.nextTidy
	if collecting {
		due = due.Add(tidyInterval)
	}
	if time.Now().Before(due) {
		return false, nil
	}
	moreHistory, pruneErr := c.store.Prune(ctx, c.Retention)
	moreTallies, sumErr := c.store.SumTallies(ctx)
	if more = moreHistory || moreTallies; !more {
		c.nextTidy = time.Now().Add(tidyInterval)
	}
	return more, cmp.Or(pruneErr, sumErr)
}

func (c *Collector) campaign(ctx context.Context) error {
	if c.leading && time.Now().Before(c.renewAt) {
		return nil
	}
	lease, err := c.store.AcquireLease(ctx, collector, c.lease)
	if err != nil {
		return err
	}
	leading := lease != nil
	if leading {
		c.turn = lease.Fence
	}
	if leading != c.leading {
		c.log.InfoContext(ctx, "leadership changed", slog.Bool("leading", leading), slog.String("holder", c.lease.Holder))
	}
	c.leading, c.renewAt = leading, time.Now().Add(renewInterval)
	if leading {
		c.Stats.Leader.Store(1)
	} else {
		c.Stats.Leader.Store(0)
	}
	return nil
}

// analyseIfDue refreshes the planner's statistics.
func (c *Collector) analyseIfDue(ctx context.Context) error {
	if time.Now().Before(c.nextAnalysis) {
		return nil
	}
	c.nextAnalysis = time.Now().Add(analysisInterval)
	return c.store.RefreshStatistics(ctx)
}

// sweepIfDue takes one page of the sweep.
func (c *Collector) sweepIfDue(ctx context.Context) (err error) {
	if time.Now().Before(c.nextSweep) {
		return nil
	}
	if c.sweep, err = c.store.Sweep(ctx, c.sweep); err != nil || !c.sweep.Done {
		return err
	}
	if oldest := c.sweep.OldestStuck; oldest != nil {
		c.log.InfoContext(ctx, "deletions are waiting on finalizers", slog.Int("count", c.sweep.Stuck),
			slog.String("oldest", oldest.Path), slog.Time("since", *oldest.DeletionTimestamp), slog.Any("finalizers", oldest.Finalizers))
	}
	c.Stats.Stuck.Store(int64(c.sweep.Stuck))
	c.sweep, c.nextSweep = store.Sweep{}, time.Now().Add(sweepInterval)
	return nil
}

func (c *Collector) resign(ctx context.Context) {
	if c.turn == (resource.Fence{}) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if _, err := c.store.ReleaseLease(ctx, collector, c.turn); err != nil {
		c.log.WarnContext(ctx, "the lease is left to expire", slog.Any("error", err))
	}
}
