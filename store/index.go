package store

import (
	"context"
	"slices"
	"strings"

	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/catalog"
	"github.com/arbor-store/arbor/store/internal/changelog"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/query"
	"github.com/arbor-store/arbor/store/internal/table"
)

// queueIndexes keeps the declared indexes in step with the staged changes, which must be in the table by then. A writer checks the
// catalog after it has locked its rows, so an index that it does not know of will be built from what it commits. The collector does
// not, so a removal goes by no catalog.
func (t *tx) queueIndexes() {
	var removed []*table.Row
	var changed map[*catalog.Kind][]*table.Row
	for _, c := range t.changes {
		switch k := t.catalog.ByPlural(c.after.Plural()); {
		case c.kind == resource.ChangeDeleted, c.kind == changelog.MarkedAndDeleted:
			removed = append(removed, c.after)
		case k != nil && c.mayChangeIndexes(k):
			if changed == nil {
				changed = map[*catalog.Kind][]*table.Row{}
			}
			changed[k] = append(changed[k], c.after)
		}
	}
	query.QueueUnindexing(t.Pipeline, removed)
	for k, rows := range changed {
		query.QueueIndexing(t.Pipeline, k, rows)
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
