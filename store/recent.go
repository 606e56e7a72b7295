package store

import (
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/google/uuid"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/arbor-store/arbor/store/internal/table"
)

// maxRecentBytes bounds the recent rows together, and maxRecentRowBytes each.
const maxRecentBytes, maxRecentRowBytes = 16 << 20, 16 << 10

// recentRows has the rows whose status this process wrote last, without their content. It is only ever a guess, and no read uses it.
type recentRows struct {
	mu    sync.Mutex
	byUID *simplelru.LRU[uuid.UUID, *recentRow]
	uids  map[table.Lineage]uuid.UUID
	bytes int
}

type recentRow struct {
	*table.Row
	bytes int
	// likely means that nobody is known to be writing the row elsewhere, or to have written it there last time.
	likely bool
}

func newRecentRows() *recentRows {
	c := &recentRows{uids: map[table.Lineage]uuid.UUID{}}
	c.byUID, _ = simplelru.NewLRU(math.MaxInt, func(uid uuid.UUID, r *recentRow) {
		c.bytes -= r.bytes
		if c.uids[r.Lineage] == uid {
			delete(c.uids, r.Lineage)
		}
	})
	return c
}

// take returns the row at a, if that is likely to be current. It does so once, until the next note.
func (c *recentRows) take(a address) *table.Row {
	c.mu.Lock()
	defer c.mu.Unlock()
	if a.below != "" {
		a.uid = c.uids[a.below]
	}
	r, ok := c.byUID.Peek(a.uid)
	if !ok || !r.likely {
		return nil
	}
	r.likely = false
	return r.Row
}

// note remembers the row that a change has left, once that has committed.
func (c *recentRows) note(written *change) {
	// Its caller has the row too, and may change that.
	row := *written.after
	row.Status, row.Labels = slices.Clone(row.Status), maps.Clone(row.Labels)
	row.Finalizers, row.OwnerReferences = slices.Clone(row.Finalizers), slices.Clone(row.OwnerReferences)
	r := &recentRow{Row: &row, bytes: row.Footprint()}
	if r.bytes > maxRecentRowBytes {
		return
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	earlier, known := c.byUID.Peek(r.UID)
	r.likely = !known || earlier.Revision == written.before.Revision
	c.byUID.Remove(r.UID)
	c.byUID.Add(r.UID, r)
	c.uids[r.Lineage] = r.UID
	for c.bytes += r.bytes; c.bytes > maxRecentBytes; {
		c.byUID.RemoveOldest()
	}
}
