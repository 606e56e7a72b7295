package graph

import (
	"context"
	"sync/atomic"
	"time"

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

var errOverloaded = resource.Errorf(resource.Unavailable, "the server is overloaded, and did nothing: try again in a second")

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
