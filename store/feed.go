package store

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"
)

const (
	// feedPoll is how soon the feed notices what other processes write. Its own writes wake it.
	feedPoll = 15 * time.Millisecond
	// The feed retries a database that is away, and after feedPatience tells its watchers.
	feedRetry    = 250 * time.Millisecond
	feedPatience = 10 * time.Second

	wakeCost = 20 * time.Microsecond
	maxPace  = 50 * time.Millisecond

	feedRecords = 8192
	feedBytes   = 32 << 20
)

// feed follows the change log for all the watchers of one Store. It runs while there are any.
type feed struct {
	wakeUp chan struct{}

	mu       sync.Mutex
	watchers int
	stop     context.CancelFunc
	tail     *tail
	// current is the latest time up to which the tail had every committed change.
	current time.Time
}

// tail is the latest records, in memory.
type tail struct {
	mu sync.RWMutex
	// base is the mark just before records.
	base    mark
	records []*record
	bytes   int
	// err is set while the database has been away for too long.
	err error
	// grown is closed, and replaced, whenever any of the above changes.
	grown chan struct{}
}

func (f *feed) wake() {
	select {
	case f.wakeUp <- struct{}{}:
	default:
	}
}

// pace spaces passes by about the time that it takes to wake every watcher, so that a crowd of them
// gets events in fewer, larger writes. A few watchers wait for nothing.
func (f *feed) pace(lastPass time.Time) {
	f.mu.Lock()
	gap := min(time.Duration(f.watchers)*wakeCost, maxPace)
	f.mu.Unlock()
	time.Sleep(gap - time.Since(lastPass))
}

// follow returns the tail, which keeps growing until leave is called. The first follower starts it at head.
func (s *Store) follow(head mark) (_ *tail, leave func()) {
	f := &s.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.watchers++; f.watchers == 1 {
		var ctx context.Context
		ctx, f.stop = context.WithCancel(context.Background())
		f.tail = &tail{base: head, grown: make(chan struct{})}
		f.current = time.Now()
		go s.runFeed(ctx, f.tail)
	}
	return f.tail, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.watchers--; f.watchers == 0 {
			f.stop()
			f.tail = nil
		}
	}
}

func (s *Store) runFeed(ctx context.Context, t *tail) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for healthy, began := time.Now(), (time.Time{}); ; {
		s.feed.pace(began)
		var woken bool
		select {
		case <-ctx.Done():
			return
		case <-s.feed.wakeUp:
			woken = true
		case <-timer.C:
		}
		began = time.Now()
		more, err := s.extend(ctx, t, woken)
		switch {
		case err == nil && more:
			healthy = time.Now()
			timer.Reset(0)
		case err == nil:
			healthy = time.Now()
			timer.Reset(feedPoll)
			s.feed.mu.Lock()
			s.feed.current = began
			s.feed.mu.Unlock()
		case ctx.Err() == nil:
			s.log.WarnContext(ctx, "cannot read the change log", slog.Any("error", err))
			if timer.Reset(feedRetry); time.Since(healthy) > feedPatience {
				t.update(func() { t.err = err })
			}
		}
	}
}

// extend adds the next records to the tail, and reports whether more are waiting. After a local
// commit it numbers without looking first, which saves a round trip.
func (s *Store) extend(ctx context.Context, t *tail, pending bool) (more bool, err error) {
	// A last watcher that leaves should not cost a connection, so a pass is not cancelled with ctx.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), feedPatience)
	defer cancel()
	read := logRead{after: t.head(), found: true}
	var head mark
	if !pending {
		head, pending, err = s.peek(ctx)
	}
	switch {
	case err != nil:
	case pending:
		head, more, err = s.number(ctx, &read)
	case head != read.after:
		err = s.fill(ctx, &read)
	}
	switch {
	case err != nil:
		return false, err
	case !read.found:
		// The log was pruned or restored under the feed. Each watcher finds that out from the table.
		t.update(func() { t.base, t.records, t.bytes, t.err = head, nil, 0, nil })
	case len(read.records) > 0 || t.err != nil:
		t.update(func() { t.add(read.records) })
	}
	return more || t.head().position < head.position, nil
}

// head is only for the feed's goroutine, which is the only writer.
func (t *tail) head() mark { return t.markAt(len(t.records)) }

// markAt returns the mark just before records[i].
func (t *tail) markAt(i int) mark {
	if i == 0 {
		return t.base
	}
	return t.records[i-1].mark
}

func (t *tail) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	close(t.grown)
	t.grown = make(chan struct{})
}

func (t *tail) add(records []*record) {
	t.records, t.err = append(t.records, records...), nil
	for _, r := range records {
		t.bytes += r.bytes
	}
	for len(t.records) > feedRecords || t.bytes > feedBytes {
		t.base, t.bytes = t.records[0].mark, t.bytes-t.records[0].bytes
		t.records[0], t.records = nil, t.records[1:]
	}
}

// next returns records just past a mark, and whether the mark is in memory at all. If there are
// none, grown says when to ask again.
func (t *tail) next(after mark) (records []*record, inMemory bool, grown <-chan struct{}, err error) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	i := after.position - t.base.position
	if i < 0 || i > int64(len(t.records)) || t.markAt(int(i)) != after {
		return nil, false, t.grown, t.err
	}
	// A stalled watcher holds on to what it was given, so that is bounded.
	end := int(i)
	for bytes := 0; end < len(t.records) && bytes < bytesPerRead && end-int(i) < recordsPerRead; end++ {
		bytes += t.records[end].bytes
	}
	return slices.Clone(t.records[i:end]), true, t.grown, t.err
}
