package store

import (
	"context"
	"slices"
	"strings"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/catalog"
	"github.com/arbor-store/arbor/store/internal/changelog"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/query"
	"github.com/arbor-store/arbor/store/internal/table"
)

// queueIndexes keeps the declared indexes in step with the staged changes, which must be in the table by then. The catalog was
// checked after their rows were locked, so an index that it lacks will be built from what this transaction commits.
func (t *tx) queueIndexes() {
	var removed []*table.Row
	var changed map[*catalog.Kind][]*change
	for _, c := range t.changes {
		k := t.catalog.ByPlural(c.after.Plural())
		switch {
		case k == nil || k.Indexes == nil && !slices.Contains(t.catalog.Rebuilding, k.Plural):
		case c.kind == resource.ChangeDeleted, c.kind == changelog.MarkedAndDeleted:
			removed = append(removed, c.after)
		case c.mayChangeIndexes(k):
			if changed == nil {
				changed = map[*catalog.Kind][]*change{}
			}
			changed[k] = append(changed[k], c)
		}
	}
	query.QueueUnindexing(t.Pipeline, removed)
	for k, changes := range changed {
		allNew := !slices.ContainsFunc(changes, func(c *change) bool { return c.kind != resource.ChangeCreated })
		query.QueueIndexing(t.Pipeline, k, xslices.Map(changes, func(c *change) *table.Row { return c.after }), allNew)
	}
}

func (c *change) mayChangeIndexes(k *catalog.Kind) bool {
	return slices.ContainsFunc(k.Indexing(), func(index catalog.Index) bool { return slices.ContainsFunc(index, c.mayChange) })
}

// mayChange is for a pointer that can be indexed.
func (c *change) mayChange(pointer string) bool {
	if strings.HasPrefix(pointer, "/status/") {
		return c.kind == resource.ChangeCreated || c.kind == resource.ChangeStatusUpdated
	}
	return c.kind == resource.ChangeCreated || c.kind == resource.ChangeUpdated
}

// SumTallies adds up one batch of the changes to counts that writers have left, so that counting by an indexed value stays quick.
func (s *Store) SumTallies(ctx context.Context) (more bool, _ error) {
	var taken int
	p := s.pool.Pipeline(collector.Subject)
	p.Queue(`SELECT ` + pg.FixedPlans)
	query.QueueSumming(p, &taken)
	err := p.Send(ctx)
	return err == nil && taken == query.TalliesPerSum, s.pool.Translate(ctx, err)
}
