package graph

import (
	"bytes"
	"context"
	"io"
	"sync/atomic"
	"time"

	"github.com/vektah/gqlparser/v2/ast"
	"golang.org/x/sync/semaphore"

	"github.com/arbor-store/arbor/resource"
)

const (
	defaultMaxOperations = 128
	defaultMaxWatches    = 10_000
	// Large request bodies share this much memory.
	bodyPoolBytes  = 32 * maxBodyBytes
	smallBodyBytes = 64 << 10

	// A burst may queue, briefly. Past either bound the server says that it is overloaded.
	queuedPerPlace = 8
	queuePatience  = time.Second
)

var (
	errOverloaded   = resource.Errorf(resource.Unavailable, "the server is overloaded, and did nothing: try again in a second")
	errBodyTooLarge = resource.Errorf(resource.TooLarge, "the request body is past the limit of %d bytes", maxBodyBytes)
	errBodyCutShort = resource.Errorf(resource.Invalid, "the request body did not arrive whole")
)

// gate bounds how much of something is in use, and sheds what would wait too long for it.
type gate struct {
	places    *semaphore.Weighted
	queued    atomic.Int64
	maxQueued int64
}

func newGate(places, maxQueued int) *gate {
	return &gate{places: semaphore.NewWeighted(int64(places)), maxQueued: int64(maxQueued)}
}

// enter takes n places, which leave must give back.
func (g *gate) enter(ctx context.Context, n int64) error {
	if g.places.TryAcquire(n) {
		return nil
	}
	defer g.queued.Add(-1)
	if g.queued.Add(1) > g.maxQueued {
		return errOverloaded
	}
	ctx, cancel := context.WithTimeout(ctx, queuePatience)
	defer cancel()
	if g.places.Acquire(ctx, n) != nil {
		return errOverloaded
	}
	return nil
}

func (g *gate) leave(n int64) { g.places.Release(n) }

// ticket holds places of a gate. The zero ticket holds none.
type ticket struct {
	gate   *gate
	places int64
}

func (g *gate) ticket(ctx context.Context, n int64) (ticket, error) {
	if err := g.enter(ctx, n); err != nil {
		return ticket{}, err
	}
	return ticket{gate: g, places: n}, nil
}

// growTo takes more places, to hold n in all.
func (t *ticket) growTo(ctx context.Context, n int64) error {
	if n <= t.places {
		return nil
	}
	if err := t.gate.enter(ctx, n-t.places); err != nil {
		return err
	}
	t.places = n
	return nil
}

// release may be called more than once.
func (t *ticket) release() {
	if t.places > 0 {
		t.gate.leave(t.places)
		t.places = 0
	}
}

// admit finds a place for an operation, unless the server is overloaded.
func (h *Handler) admit(ctx context.Context, op *operation) (ticket, error) {
	switch op.definition.Operation {
	case ast.Subscription:
		// A watch keeps its request for as long as it lasts, so a large one counts as several.
		return h.watches.ticket(ctx, int64(1+op.size/smallBodyBytes))
	case ast.Mutation:
		return h.mutations.ticket(ctx, 1)
	default:
		return h.operations.ticket(ctx, 1)
	}
}

// receive reads a request body or a message, whose length is negative if it is not known. A large one
// takes from the shared memory as its bytes arrive, so that a stalled sender holds only what it has sent,
// and keeps that until the ticket is released.
func (h *Handler) receive(ctx context.Context, r io.Reader, length int64) ([]byte, ticket, error) {
	if length > maxBodyBytes {
		return nil, ticket{}, errBodyTooLarge
	}
	held := ticket{gate: h.bodies}
	body := bytes.NewBuffer(make([]byte, 0, min(max(length, 0), smallBodyBytes)+bytes.MinRead))
	for {
		_, err := io.CopyN(body, r, smallBodyBytes)
		whole := err == io.EOF //nolint:errorlint // One that is wrapped is that of a broken connection.
		switch {
		case err != nil && !whole:
			err = errBodyCutShort
		case body.Len() > maxBodyBytes:
			err = errBodyTooLarge
		case body.Len() > smallBodyBytes:
			err = held.growTo(ctx, int64(body.Len()))
		default:
			err = nil
		}
		if err != nil {
			held.release()
			return nil, held, err
		}
		if whole {
			return body.Bytes(), held, nil
		}
	}
}
