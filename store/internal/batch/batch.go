// Package batch lets concurrent callers share round trips, since most of the cost of a small read or
// write is per statement and per commit, not per row. A call that arrives while batches are running joins
// the next one. Every batch starts after its callers asked, so no answer is stale.
package batch

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/arbor-store/arbor/internal/xslices"
)

const (
	maxSize = 64
	timeout = 30 * time.Second
	// maxQueueing is how long a call waits for batches that are running before its own starts anyway.
	maxQueueing = 5 * time.Millisecond
	// maxSharing is how long a call that can be repeated stays with a batch before it runs alone.
	maxSharing = 250 * time.Millisecond
)

// fullAt says how many calls make a batch worth starting, by how many batches are running. Fuller batches
// cost less for each call, and more of them wait less for the disk.
var fullAt = [...]int{1, 8, 32, maxSize, maxSize, maxSize}

// ErrAbandoned marks the error of a caller who stopped waiting for a batch that had started.
var ErrAbandoned = errors.New("the batch may still run")

// Batcher gathers requests into batches.
type Batcher[Request, Answer any] struct {
	// Run returns one answer for each request, or one error for all.
	Run func(context.Context, []Request) ([]Answer, error)
	// Failed, if set, is told of each batch that fails or panics.
	Failed func(context.Context, error)
	// Repeatable means that a request may be run twice.
	Repeatable bool

	mu      sync.Mutex
	waiting []*call[Request, Answer]
	running int
	paused  bool
}

type call[Request, Answer any] struct {
	ctx     context.Context
	request Request
	answer  Answer
	err     error
	done    chan struct{}
}

// Do returns the answer to a request.
func (b *Batcher[Request, Answer]) Do(ctx context.Context, request Request) (answer Answer, err error) {
	if err := ctx.Err(); err != nil {
		return answer, err
	}
	b.mu.Lock()
	if b.running == 0 && !b.paused {
		// This saves the hand-over to another goroutine.
		b.running++
		b.mu.Unlock()
		defer b.handOver()
		return b.DoAlone(ctx, request)
	}
	c := &call[Request, Answer]{ctx: ctx, request: request, done: make(chan struct{})}
	b.waiting = append(b.waiting, c)
	if b.hasFullBatch() {
		go b.drain(b.start())
	}
	b.mu.Unlock()
	return b.await(c)
}

// DoAlone runs a request as a batch of its own.
func (b *Batcher[Request, Answer]) DoAlone(ctx context.Context, request Request) (answer Answer, err error) {
	answers, err := b.run(ctx, []Request{request})
	if err != nil {
		return answer, err
	}
	return answers[0], nil
}

// Pause keeps calls waiting, so that a test can choose who shares a batch. resume runs that batch.
func (b *Batcher[Request, Answer]) Pause() (waiting func() int, resume func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.paused = true
	waiting = func() int {
		b.mu.Lock()
		defer b.mu.Unlock()
		return len(b.waiting)
	}
	return waiting, func() {
		b.mu.Lock()
		b.paused = false
		b.running++
		b.mu.Unlock()
		b.drain(b.next())
	}
}

func (b *Batcher[Request, Answer]) await(c *call[Request, Answer]) (answer Answer, err error) {
	overdue := time.NewTimer(maxQueueing)
	defer overdue.Stop()
	for overdueBefore := false; ; overdueBefore = true {
		select {
		case <-c.done:
			return c.answer, c.err
		case <-c.ctx.Done():
			return answer, b.leave(c)
		case <-overdue.C:
		}
		wasWaiting := b.hurry(c)
		if overdueBefore && !wasWaiting {
			return b.DoAlone(c.ctx, c.request)
		}
		if b.Repeatable {
			overdue.Reset(maxSharing)
		}
	}
}

// hurry sees that c's batch starts, and reports whether it had yet to.
func (b *Batcher[Request, Answer]) hurry(c *call[Request, Answer]) (wasWaiting bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	wasWaiting = slices.Contains(b.waiting, c)
	for !b.paused && slices.Contains(b.waiting, c) {
		go b.drain(b.start())
	}
	return wasWaiting
}

func (b *Batcher[Request, Answer]) leave(c *call[Request, Answer]) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.Index(b.waiting, c)
	if i < 0 {
		return errors.Join(ErrAbandoned, c.ctx.Err())
	}
	b.waiting = slices.Delete(b.waiting, i, i+1)
	return c.ctx.Err()
}

func (b *Batcher[Request, Answer]) handOver() {
	if calls := b.next(); len(calls) > 0 {
		go b.drain(calls)
	}
}

// drain runs batches for as long as there are full ones.
func (b *Batcher[Request, Answer]) drain(calls []*call[Request, Answer]) {
	for ; len(calls) > 0; calls = b.next() {
		// The first lends its trace to the batch, which no one caller may cancel.
		ctx := context.WithoutCancel(calls[0].ctx)
		answers, err := b.run(ctx, xslices.Map(calls, func(c *call[Request, Answer]) Request { return c.request }))
		for i, c := range calls {
			c.err = err
			if err == nil {
				c.answer = answers[i]
			}
			close(c.done)
		}
	}
}

func (b *Batcher[Request, Answer]) run(ctx context.Context, requests []Request) (answers []Answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer func() {
		if err != nil && b.Failed != nil {
			b.Failed(ctx, err)
		}
	}()
	defer Recover(&err)
	return b.Run(ctx, requests)
}

// Recover, when deferred, makes an error of a panic. It is for goroutines that no caller's own recovery covers.
func Recover(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
	}
}

// next ends a batch, and starts another if that is full.
func (b *Batcher[Request, Answer]) next() []*call[Request, Answer] {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running--
	if !b.hasFullBatch() {
		return nil
	}
	return b.start()
}

// hasFullBatch and start need the mutex.
func (b *Batcher[Request, Answer]) hasFullBatch() bool {
	return !b.paused && b.running < len(fullAt) && len(b.waiting) >= fullAt[b.running]
}

func (b *Batcher[Request, Answer]) start() []*call[Request, Answer] {
	n := min(len(b.waiting), maxSize)
	calls := slices.Clone(b.waiting[:n])
	b.waiting = slices.Delete(b.waiting, 0, n)
	b.running++
	return calls
}
