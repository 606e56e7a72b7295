package store

import (
	"context"
	"encoding/json"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// cascadeFields is all that a cascade needs of a row.
const cascadeFields = FieldIdentity | FieldGroupKind | FieldParentUID | FieldRevision | FieldGeneration | FieldTimes |
	FieldDeletionTimestamp | FieldFinalizers | FieldOwnerReferences | table.FieldAncestors | table.FieldCause | table.FieldSize

// maxCopiedBytes bounds the rows of one pass or cascade, each of which is copied into history, so
// that large resources cannot make one that never ends in time, nor many small ones fill the memory.
const maxCopiedBytes = 64 << 20

// makeRoom reports whether the transaction can take on a record of r, and counts it.
func (t *tx) makeRoom(r *table.Row) bool {
	if t.full() {
		return false
	}
	t.copiedBytes += r.Size + 2*table.RowOverhead
	return true
}

func (t *tx) full() bool { return t.copiedBytes > maxCopiedBytes }

// dependency is a live row that the deletion of its parent or owner has reached.
type dependency struct {
	owner, dependent *table.Row
	inherited        *legacy
}

// legacy is the cause that one owner passes on. Its dependents differ only in how they depend on it,
// so each variant is encoded once.
type legacy struct {
	cause   table.Cause
	encoded map[variant]json.RawMessage
}

type variant struct {
	relationship resource.Relationship
	blocking     bool
}

// rowLock is how lockDependents locks.
type rowLock string

const (
	// waitForRows and skipBusyRows allow tombstoning, and do not wait for those who attach to a row.
	waitForRows  rowLock = `FOR NO KEY UPDATE`
	skipBusyRows rowLock = `FOR NO KEY UPDATE SKIP LOCKED`
	// takeIdleRows allows removal too.
	takeIdleRows rowLock = `FOR UPDATE SKIP LOCKED`
)

// lockDependents returns up to limit live children and dependents of the owners, each once. It
// returns fewer once the transaction is full.
func (t *tx) lockDependents(ctx context.Context, owners []*table.Row, limit int, lock rowLock) ([]dependency, error) {
	var reached []dependency
	seen := map[uuid.UUID]bool{}
	legacies := make([]*legacy, len(owners))
	for i, owner := range owners {
		c, err := owner.DeletionCause()
		if err != nil {
			return nil, err
		}
		c.Owner = new(table.PlaceOf(owner))
		legacies[i] = &legacy{cause: c, encoded: map[variant]json.RawMessage{}}
	}
	live := `SELECT ` + cascadeFields.List() + ` FROM resource_store.resources r WHERE r.deletion_timestamp IS NULL AND NOT r.protected AND `
	err := t.query(ctx, `
		SELECT k.i, r.* FROM unnest($1::uuid[]) WITH ORDINALITY k (uid, i), LATERAL (
			SELECT * FROM (`+live+table.IsChild+` `+string(lock)+`) children
			UNION ALL
			SELECT * FROM (`+live+table.IsDependent+` AND r.parent_uid IS DISTINCT FROM k.uid `+string(lock)+`) dependents
		) r LIMIT $2`,
		[]any{uidsOf(owners), limit}, func(rows pgx.Rows) error {
			var position int
			dependent, err := cascadeFields.Scan(rows, &position)
			if err != nil || seen[dependent.UID] || !t.makeRoom(dependent) {
				return err
			}
			seen[dependent.UID] = true
			reached = append(reached, dependency{owners[position-1], dependent, legacies[position-1]})
			// It is kept as it was and as a tombstone.
			return t.spender.Charge(2 * dependent.Footprint())
		})
	return reached, err
}

func uidsOf(rows []*table.Row) []pgtype.UUID {
	return xslices.Map(rows, func(r *table.Row) pgtype.UUID { return pg.UID(r.UID) })
}

// tombstone makes one of a live row.
func (t *tx) tombstone(actor resource.Actor, r *table.Row, cause json.RawMessage, h hold) *table.Row {
	next := r.Next()
	next.DeletionTimestamp, next.Cause, next.Finalizers = new(next.UpdatedAt), cause, h.finalizers(r)
	t.stage(resource.ChangeMarkedForDeletion, actor, r, next)
	t.hint(r.UID, true)
	return next
}

func (t *tx) tombstoneDependent(actor resource.Actor, d dependency, h hold) *table.Row {
	c := d.inherited.cause
	c.Relationship, c.Blocking = d.dependent.DependsOn(d.owner.UID)
	how := variant{c.Relationship, c.Blocking}
	if d.inherited.encoded[how] == nil {
		d.inherited.encoded[how] = pg.JSON(c)
	}
	t.audit = append(t.audit, deletionCascaded{owner: d.owner, dependent: d.dependent, cause: c})
	return t.tombstone(actor, d.dependent, d.inherited.encoded[how], h)
}

// remove takes a row out of the table, and queues those that were waiting for it.
func (t *tx) remove(actor resource.Actor, r *table.Row) {
	t.stage(resource.ChangeDeleted, actor, r, r.Next())
	if r.ParentUID != nil {
		t.hint(*r.ParentUID, false)
	}
	for _, owner := range r.OwnerReferences {
		if owner.BlockOwnerDeletion {
			t.hint(owner.UID, false)
		}
	}
}
