package store

import (
	"github.com/google/uuid"

	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/changelog"
	"github.com/arbor-store/arbor/store/internal/table"
)

// maxStagedBytes keeps the parameters of one statement far from PostgreSQL's limits.
const maxStagedBytes = 16 << 20

// change is one step in the life of a row. Every write to the table is a change, and has a record.
type change struct {
	kind  resource.ChangeType
	actor string
	// before is nil for a creation. For a removal, after is the last state with the next revision.
	before, after *table.Row
}

// staging is what a transaction has decided and not yet queued. Whole sets go in one statement.
type staging struct {
	changes []*change
	latest  map[uuid.UUID]*change
	bytes   int
	// uses has all those of each row whose references change.
	uses    map[uuid.UUID][]use
	applied map[appliedKey]*application
}

// stage decides a change. A step stages only once it can no longer fail, which lets unrelated steps
// share a transaction.
func (t *tx) stage(kind resource.ChangeType, actor resource.Actor, before, after *table.Row) {
	if kind == resource.ChangeDeleted && after.GroupKind() == resource.OrganizationKind {
		t.removedOrganization = true
	}
	earlier := t.latest[after.UID]
	if earlier != nil && earlier.kind == resource.ChangeMarkedForDeletion && kind == resource.ChangeDeleted && earlier.actor == actor.Subject {
		earlier.kind, earlier.after = changelog.MarkedAndDeleted, after
		t.noteGrowth(earlier)
		return
	}
	// A record copies most columns from the table, so the table must see each state in turn.
	if earlier != nil || t.bytes > maxStagedBytes {
		t.flush()
	}
	if t.latest == nil {
		t.latest = map[uuid.UUID]*change{}
	}
	c := &change{kind: kind, actor: actor.Subject, before: before, after: after}
	t.changes, t.latest[after.UID] = append(t.changes, c), c
	t.measure(c)
	t.bytes += after.Measure()
	t.noteGrowth(c)
	if after.GroupKind() == resource.DefinitionKind {
		t.changedCatalog, t.replan = true, true
	}
	if after.Protected != (before != nil && before.Protected) {
		t.noteProtection(after)
	}

	if before == nil {
		t.remember(&entry{Row: after, has: needAttach | needChange | needRemove})
	} else if e := t.byUID[after.UID]; e != nil {
		e.Row = after
	}
}

// measure sets the sizes of the row that c leaves. Those do not depend on how much of it was loaded.
func (t *tx) measure(c *change) {
	switch after := c.after; c.kind {
	case resource.ChangeCreated, resource.ChangeUpdated:
		after.Size = after.Measure()
		if t.catalog.Capped[after.Lineage.Root()] {
			// Or else white space could be stored for nothing, and then traded for data.
			after.Size = compactSize(after)
		}
		after.ContentSize = after.Size - after.MeasureState()
	case resource.ChangeStatusUpdated:
		after.Size = after.MeasureState() + after.ContentSize
	default:
		after.Size += after.MeasureState() - c.before.MeasureState()
	}
}

// save stages a change that a step makes to its target, and returns the step's result.
func (t *tx) save(kind resource.ChangeType, actor resource.Actor, before, after *table.Row) resource.Result {
	t.stage(kind, actor, before, after)
	return resource.Result{Outcome: resource.Updated, Before: before.Public(), After: after.Public()}
}

func unchanged(r *table.Row) resource.Result {
	return resource.Result{Outcome: resource.Unchanged, Before: r.Public(), After: r.Public()}
}

// hint queues a row for the collector.
func (t *tx) hint(uid uuid.UUID, cascading bool) {
	if t.hints == nil {
		t.hints = map[uuid.UUID]bool{}
	}
	t.hints[uid] = t.hints[uid] || cascading
}
