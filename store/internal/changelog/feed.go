package changelog

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/arbor-store/arbor/store/internal/table"
)

const (
	// feedPoll is how soon the feed notices what other processes write. Its own writes wake it.
	feedPoll = 15 * time.Millisecond
	// The feed retries a database that is away, and after feedPatience tells its watchers.
	feedRetry    = 250 * time.Millisecond
	feedPatience = 10 * time.Second

	// wakeCost is about what it takes to get anything to one watcher.
	wakeCost = 20 * time.Microsecond
	// A pace up to easyPace is hardly felt, and none is past maxPace.
	easyPace, maxPace = 10 * time.Millisecond, 200 * time.Millisecond
)

// feed follows the change log for all the watchers of one process. It runs while there are any.
type feed struct {
	// wakeUp has room for one, so that a signal is never lost and never blocks its sender.
	wakeUp chan struct{}

	mu       sync.Mutex
	watchers int
	stop     context.CancelFunc
	tail     *tail
	// current is the latest time up to which the tail had every committed change.
	current time.Time
}

// pace spaces passes, so that many watchers get events in fewer, larger writes. To wake them all then takes a fifth of
// the time if that is easy, and never more than all of it. A few watchers wait for next to nothing.
func (f *feed) pace(lastPass time.Time) {
	f.mu.Lock()
	cost := min(time.Duration(f.watchers)*wakeCost, maxPace)
	f.mu.Unlock()
	time.Sleep(max(cost, min(5*cost, easyPace)) - time.Since(lastPass))
}

// Stats returns how many follow the log, and how long ago the feed last had every committed change, which is 0 if none do.
func (l *Log) Stats() (watchers int, lag time.Duration) {
	l.feed.mu.Lock()
	defer l.feed.mu.Unlock()
	if l.feed.watchers == 0 {
		return 0, 0
	}
	return l.feed.watchers, time.Since(l.feed.current)
}

func (f *feed) wake() {
	select {
	case f.wakeUp <- struct{}{}:
	default:
	}
}

// tailFor returns the tail if there are watchers, and no more than so many. Otherwise it returns nil.
func (f *feed) tailFor(watchers int) *tail {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.watchers > watchers {
		return nil
	}
	return f.tail
}

// Follower reads the log for one watcher. The feed runs for as long as any is open.
type Follower struct {
	log  *Log
	tail *tail
	// subject is whose share of the pool reads what the tail lacks.
	subject string
}

// Follow returns a Follower, which must be closed. The first starts the tail at head.
func (l *Log) Follow(subject string, head Cursor) Follower {
	f := &l.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watchers++
	if f.watchers == 1 {
		var ctx context.Context
		ctx, f.stop = context.WithCancel(context.Background())
		f.tail, f.current = &tail{base: head, grown: make(chan struct{})}, time.Now()
		go l.runFeed(ctx, f.tail)
	}
	return Follower{l, f.tail, subject}
}

// Close ends the following.
func (w Follower) Close() {
	f := &w.log.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watchers--
	if f.watchers == 0 {
		f.stop()
		f.tail = nil
	}
}

// Next returns records just past a cursor. If there are none, grown says when to ask again. Those that
// come from the table are charged to the memory of ctx.
func (w Follower) Next(ctx context.Context, after Cursor) (_ []*Record, grown <-chan struct{}, _ error) {
	records, inMemory, grown, err := w.tail.next(after)
	if inMemory || err != nil {
		return records, grown, err
	}
	read := logRead{after: after, spender: table.SpenderOf(ctx)}
	err = read.spender.Memory.ReadBatch(ctx, func() error { return w.log.read(ctx, w.subject, read.queue) })
	if err == nil && !read.found {
		err = errCursorExpired
	}
	return read.records, grown, err
}

func (l *Log) runFeed(ctx context.Context, t *tail) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for healthy, began := time.Now(), (time.Time{}); ; {
		l.feed.pace(began)
		var woken bool
		select {
		case <-ctx.Done():
			return
		case <-l.feed.wakeUp:
			woken = true
		case <-timer.C:
		}
		began = time.Now()
		more, err := l.extend(ctx, t, woken)
		switch {
		case err == nil && more:
			// A backlog is not paced, or many watchers would limit how fast the log is read for all.
			healthy, began = time.Now(), time.Time{}
			timer.Reset(0)
		case err == nil:
			healthy = time.Now()
			timer.Reset(feedPoll)
			l.feed.mu.Lock()
			l.feed.current = began
			l.feed.mu.Unlock()
		case ctx.Err() == nil:
			l.logger.WarnContext(ctx, "cannot read the change log", slog.Any("error", err))
			timer.Reset(feedRetry)
			if time.Since(healthy) > feedPatience {
				t.fail(err)
			}
		}
	}
}

// extend adds the next records to the tail, and reports whether more are waiting. After a local
// commit it numbers without looking first, which saves a round trip.
func (l *Log) extend(ctx context.Context, t *tail, pending bool) (more bool, err error) {
	// A last watcher that leaves should not cost a connection, so a pass is not cancelled with ctx.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), feedPatience)
	defer cancel()
	read := logRead{after: t.head(), found: true}
	var head Cursor
	if !pending {
		head, pending, err = l.peek(ctx)
	}
	switch {
	case err != nil:
	case pending:
		head, more, err = l.number(ctx, &read)
	case head != read.after:
		err = l.read(ctx, logSubject, read.queue)
	}
	if err != nil {
		return false, err
	}
	return t.take(read, head) || more, nil
}
