package store

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

const (
	maxPassengers = 64
	flightTimeout = 30 * time.Second
)

// crowd says how many must be waiting for a flight to leave, by how many are under way. Fuller flights
// cost less for each passenger, and more of them wait less for the disk.
var crowd = [...]int{1, 8, 32, maxPassengers, maxPassengers, maxPassengers}

// combiner lets concurrent callers share round trips, since most of the cost of a small read or write
// is per statement and per commit, not per row. A request that arrives while others are in flight
// takes the next flight, with all who have arrived by then. Nobody waits on a timer, and every flight
// leaves after its passengers asked, so no answer is stale.
type combiner[Request, Answer any] struct {
	// fly returns one answer for each request, or one error for all.
	fly func(context.Context, []Request) ([]Answer, error)

	mu      sync.Mutex
	waiting []*passenger[Request, Answer]
	flights int
}

type passenger[Request, Answer any] struct {
	ctx     context.Context
	request Request
	answer  Answer
	err     error
	landed  chan struct{}
}

// errLeftInFlight is the error of a caller who stopped waiting for a flight that had left.
type errLeftInFlight struct{ error }

func (e errLeftInFlight) Unwrap() error { return e.error }

// do returns the answer to a request.
func (c *combiner[Request, Answer]) do(ctx context.Context, request Request) (answer Answer, err error) {
	if err := ctx.Err(); err != nil {
		return answer, err
	}
	c.mu.Lock()
	if c.flights == 0 {
		c.flights++
		c.mu.Unlock()
		return c.flyAlone(ctx, request)
	}
	p := &passenger[Request, Answer]{ctx: ctx, request: request, landed: make(chan struct{})}
	if c.waiting = append(c.waiting, p); c.crowded() {
		c.flights++
		go c.shuttle(c.boardLocked())
	}
	c.mu.Unlock()

	select {
	case <-p.landed:
		return p.answer, p.err
	case <-ctx.Done():
		return answer, c.leave(p)
	}
}

// flyAlone saves a caller who finds no flight under way the hand-over to another goroutine.
func (c *combiner[Request, Answer]) flyAlone(ctx context.Context, request Request) (answer Answer, err error) {
	defer func() {
		if next := c.board(); len(next) > 0 {
			go c.shuttle(next)
		}
	}()
	answers, err := c.fly(ctx, []Request{request})
	if err != nil {
		return answer, err
	}
	return answers[0], nil
}

// shuttle flies for as long as there are passengers.
func (c *combiner[Request, Answer]) shuttle(passengers []*passenger[Request, Answer]) {
	for ; len(passengers) > 0; passengers = c.board() {
		answers, err := c.flyTogether(passengers)
		for i, p := range passengers {
			if p.err = err; err == nil {
				p.answer = answers[i]
			}
			close(p.landed)
		}
	}
}

func (c *combiner[Request, Answer]) flyTogether(passengers []*passenger[Request, Answer]) (answers []Answer, err error) {
	// The first lends its trace to the flight, which no one caller may cancel.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(passengers[0].ctx), flightTimeout)
	defer cancel()
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	return c.fly(ctx, column(passengers, func(p *passenger[Request, Answer]) Request { return p.request }))
}

// board returns the passengers of the caller's next flight. With none, its turn is over.
func (c *combiner[Request, Answer]) board() []*passenger[Request, Answer] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.flights--; !c.crowded() {
		return nil
	}
	c.flights++
	return c.boardLocked()
}

func (c *combiner[Request, Answer]) crowded() bool {
	return c.flights < len(crowd) && len(c.waiting) >= crowd[c.flights]
}

func (c *combiner[Request, Answer]) boardLocked() []*passenger[Request, Answer] {
	n := min(len(c.waiting), maxPassengers)
	passengers := slices.Clone(c.waiting[:n])
	c.waiting = slices.Delete(c.waiting, 0, n)
	return passengers
}

func (c *combiner[Request, Answer]) leave(p *passenger[Request, Answer]) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.Index(c.waiting, p)
	if i < 0 {
		return errLeftInFlight{p.ctx.Err()}
	}
	c.waiting = slices.Delete(c.waiting, i, i+1)
	return p.ctx.Err()
}
