package store

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/arbor-store/arbor/resource"
)

// Most of a small write's cost is per statement and per commit, not per row. So light steps that
// arrive while others are in flight wait for the next flight, and share its transaction. Nobody waits
// on a timer, and nobody is answered before the commit.
const (
	maxFlights    = 2
	maxPassengers = 64
	// A flight gives up quickly on a lock, and its steps then go alone: a row that one caller must
	// wait for holds up no other.
	flightPatience = "25ms"
	flightTimeout  = 30 * time.Second
)

type combiner struct {
	mu      sync.Mutex
	waiting []*passenger
	flights int
}

type passenger struct {
	// ctx only lends its values to the flight, which no one caller may cancel.
	ctx    context.Context
	actor  resource.Actor
	step   step
	answer chan answer
}

type answer struct {
	result resource.Result
	err    error
	// goAlone means that the shared transaction kept nothing, and the step should run in its own.
	goAlone bool
}

func (s *Store) share(ctx context.Context, actor resource.Actor, one step) answer {
	if ctx.Err() != nil {
		return answer{err: interrupted(context.Cause(ctx))}
	}
	p := &passenger{ctx: ctx, actor: actor, step: one, answer: make(chan answer, 1)}
	if s.combiner.join(p) {
		go s.fly()
	}
	select {
	case a := <-p.answer:
		return a
	case <-ctx.Done():
		if s.combiner.leave(p) {
			return answer{err: interrupted(context.Cause(ctx))}
		}
		return answer{err: unknownOutcome(context.Cause(ctx))}
	}
}

// join queues p, and reports whether the caller should start a flight.
func (c *combiner) join(p *passenger) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting = append(c.waiting, p)
	if c.flights == maxFlights {
		return false
	}
	c.flights++
	return true
}

// leave takes p from the queue, and reports false if it has left already.
func (c *combiner) leave(p *passenger) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.Index(c.waiting, p)
	if i >= 0 {
		c.waiting = slices.Delete(c.waiting, i, i+1)
	}
	return i >= 0
}

// board returns the next flight's passengers. With none, the caller's turn is over.
func (c *combiner) board() []*passenger {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := min(len(c.waiting), maxPassengers)
	if n == 0 {
		c.flights--
	}
	passengers := slices.Clone(c.waiting[:n])
	c.waiting = slices.Delete(c.waiting, 0, n)
	return passengers
}

func (s *Store) fly() {
	for passengers := s.combiner.board(); len(passengers) > 0; passengers = s.combiner.board() {
		answers, err := s.runTogether(passengers)
		for i, p := range passengers {
			switch coded, _ := errors.AsType[*resource.Error](err); {
			case err == nil:
				p.answer <- answers[i]
			case coded != nil && coded.OutcomeUnknown:
				p.answer <- answer{err: err}
			default:
				p.answer <- answer{goAlone: true}
			}
		}
	}
}

func (s *Store) runTogether(passengers []*passenger) (answers []answer, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(passengers[0].ctx), flightTimeout)
	defer cancel()
	defer func() {
		// Going alone repeats the panic in the goroutine of the one caller that it belongs to.
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	answers = make([]answer, len(passengers))
	return answers, s.attempt(ctx, txOptions{patience: flightPatience}, func(t *tx) error {
		if err := t.prepare(ctx, column(passengers, func(p *passenger) step { return p.step })...); err != nil {
			return err
		}
		for i, p := range passengers {
			result, err := p.step.run(ctx, t, p.actor)
			switch _, refused := errors.AsType[*resource.Error](err); {
			case err == nil || refused:
				answers[i] = answer{result: result, err: err}
			case errors.Is(err, errNeedsGraphLock):
				answers[i] = answer{goAlone: true}
			default:
				return err
			}
		}
		return nil
	})
}
