package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/arbor-store/arbor/resource"
)

// maxStagedBytes keeps the parameters of one statement far from PostgreSQL's limits.
const maxStagedBytes = 16 << 20

// change is one step in the life of a row. Every write to the table is a change, and has a record.
type change struct {
	kind  resource.ChangeType
	actor string
	// before is nil for a creation. For a removal, after is the last state with the next revision.
	before, after *row
}

// markedAndDeleted is two changes to a row that the table never sees as a tombstone. They differ only
// in type and revision, so they are one pending record, which numbering makes two.
const markedAndDeleted resource.ChangeType = "MARKED_AND_DELETED"

// staging is what a transaction has decided and not yet queued. Whole sets go in one statement.
type staging struct {
	changes []*change
	latest  map[uuid.UUID]*change
	bytes   int
}

// next returns a copy of r at its next revision, for a step to alter and stage.
func (r *row) next() *row {
	next := *r
	next.Revision++
	if now := time.Now().UTC().Truncate(time.Microsecond); now.After(r.UpdatedAt) {
		next.UpdatedAt = now
	}
	return &next
}

// stage decides a change. A step stages only once it can no longer fail, which lets unrelated steps
// share a transaction.
func (t *tx) stage(kind resource.ChangeType, actor resource.Actor, before, after *row) {
	earlier := t.latest[after.UID]
	if earlier != nil && earlier.kind == resource.ChangeMarkedForDeletion && kind == resource.ChangeDeleted && earlier.actor == actor.Subject {
		earlier.kind, earlier.after = markedAndDeleted, after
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
	t.bytes += len(after.Spec) + len(after.Status)
	t.wroteDefinition = t.wroteDefinition || after.lineage.plural() == definitions.Plural

	if before == nil {
		t.remember(&entry{row: after, has: needAttach | needChange | needRemove})
	} else if e := t.byUID[after.UID]; e != nil {
		e.row = after
	}
}

// save stages a change that a step makes to its target, and returns the step's result.
func (t *tx) save(kind resource.ChangeType, actor resource.Actor, before, after *row) resource.Result {
	t.stage(kind, actor, before, after)
	return resource.Result{Outcome: resource.Updated, Before: before.public(), After: after.public()}
}

func unchanged(r *row) resource.Result {
	return resource.Result{Outcome: resource.Unchanged, Before: r.public(), After: r.public()}
}

// hint queues a row for the collector.
func (t *tx) hint(uid uuid.UUID, cascading bool) {
	if t.hints == nil {
		t.hints = map[uuid.UUID]bool{}
	}
	t.hints[uid] = t.hints[uid] || cascading
}

// flush queues the statements for what is staged.
func (t *tx) flush() {
	var created, updated, removed []*change
	for _, c := range t.changes {
		switch c.kind {
		case resource.ChangeCreated:
			created = append(created, c)
		case resource.ChangeDeleted, markedAndDeleted:
			removed = append(removed, c)
			delete(t.hints, c.after.UID)
		default:
			updated = append(updated, c)
		}
	}
	if len(created) > 0 {
		// In one order, two transactions that want the same names wait in turn and do not deadlock.
		slices.SortFunc(created, func(a, b *change) int { return cmp.Compare(a.after.lineage, b.after.lineage) })
		t.queueInsert(column(created, func(c *change) *row { return c.after }))
	}
	if len(updated) > 0 {
		t.queueUpdate(updated)
	}
	if len(t.changes) > 0 {
		t.queueRecords(t.changes)
		t.recorded += len(t.changes)
	}
	if len(removed) > 0 {
		t.queue(`DELETE FROM resource_store.resources WHERE uid = ANY($1)`, column(removed, (*change).uid))
	}
	t.staging = staging{}
}

// queueHints is for the end of the transaction, when no row that they name can still be removed.
func (t *tx) queueHints() {
	if uids := slices.Collect(maps.Keys(t.hints)); len(uids) > 0 {
		t.queue(`INSERT INTO resource_store.collection_hints (uid, cascading) SELECT * FROM unnest($1::uuid[], $2::boolean[])`,
			column(uids, pgUID), column(uids, func(uid uuid.UUID) bool { return t.hints[uid] }))
	}
}

// Lists travel as words, because unnest would flatten an array of arrays.
func (t *tx) queueInsert(rows []*row) {
	t.queue(`
		INSERT INTO resource_store.resources (uid, parent_uid, created_at, updated_at, api_version, kind, plural, name,
			discriminator, lineage, ancestor_uids, finalizers, owner_references, labels, metadata, spec)
		SELECT uid, ancestor_uids[cardinality(ancestor_uids)], created_at, created_at, api_version, kind, plural, name,
			discriminator, lineage, ancestor_uids, string_to_array(finalizers, ' '), owner_references, labels, metadata, spec
		FROM unnest($1::uuid[], $2::timestamptz[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[],
			$9::text[], $10::text[], $11::jsonb[], $12::jsonb[], $13::jsonb[], $14::jsonb[])
			AS new (uid, created_at, api_version, kind, plural, name, discriminator, lineage,
			ancestors, finalizers, owner_references, labels, metadata, spec),
		LATERAL (SELECT string_to_array(ancestors, ' ')::uuid[] AS ancestor_uids) parsed`,
		column(rows, func(r *row) pgtype.UUID { return pgUID(r.UID) }),
		column(rows, func(r *row) time.Time { return r.CreatedAt }),
		column(rows, func(r *row) string { return r.APIVersion }),
		column(rows, func(r *row) string { return r.Kind }),
		column(rows, (*row).Plural),
		column(rows, func(r *row) string { return r.Name }),
		column(rows, func(r *row) string { return r.Discriminator }),
		column(rows, func(r *row) string { return string(r.lineage) }),
		column(rows, func(r *row) string { return strings.Join(column(r.ancestors, uuid.UUID.String), " ") }),
		column(rows, func(r *row) string { return strings.Join(r.Finalizers, " ") }),
		column(rows, func(r *row) []byte { return encode(r.OwnerReferences) }),
		column(rows, func(r *row) []byte { return encode(r.Labels) }),
		column(rows, func(r *row) []byte { return encode(r.Annotations) }),
		column(rows, func(r *row) []byte { return r.Spec }),
	)
}

// lifecycleColumns are the values that any kind of change may set, as parameters $1 to $6.
func lifecycleColumns(changes []*change) []any {
	return []any{
		column(changes, (*change).uid),
		column(changes, func(c *change) int64 { return c.after.Revision }),
		column(changes, func(c *change) time.Time { return c.after.UpdatedAt }),
		column(changes, func(c *change) *time.Time { return c.after.DeletionTimestamp }),
		column(changes, func(c *change) []byte { return c.after.cause }),
		column(changes, func(c *change) string { return strings.Join(c.after.Finalizers, " ") }),
	}
}

func (c *change) uid() pgtype.UUID { return pgUID(c.after.UID) }

// queueUpdate sends a large value only if the change is to it. Null keeps what is stored.
// With a plain equality, a plan made for a tiny table could scan all of it and look each row up in c.
func (t *tx) queueUpdate(changes []*change) {
	ifChanged := func(kind resource.ChangeType, value func(c *change) []byte) [][]byte {
		return column(changes, func(c *change) []byte {
			if c.kind != kind {
				return nil
			}
			return value(c)
		})
	}
	t.queue(`
		UPDATE resource_store.resources r
		SET revision = c.revision, updated_at = c.updated_at, deletion_timestamp = c.deletion_timestamp,
			deletion_cause = c.deletion_cause, finalizers = string_to_array(c.finalizers, ' '),
			api_version = c.api_version, generation = c.generation,
			owner_references = coalesce(c.owner_references, r.owner_references), labels = coalesce(c.labels, r.labels),
			metadata = coalesce(c.metadata, r.metadata), spec = coalesce(c.spec, r.spec), status = coalesce(c.status, r.status)
		FROM unnest($1::uuid[], $2::bigint[], $3::timestamptz[], $4::timestamptz[], $5::jsonb[], $6::text[],
			$7::text[], $8::bigint[], $9::jsonb[], $10::jsonb[], $11::jsonb[], $12::jsonb[], $13::jsonb[])
			AS c (uid, revision, updated_at, deletion_timestamp, deletion_cause, finalizers,
			api_version, generation, owner_references, labels, metadata, spec, status)
		WHERE r.uid = ANY(ARRAY[c.uid])`,
		append(lifecycleColumns(changes),
			column(changes, func(c *change) string { return c.after.APIVersion }),
			column(changes, func(c *change) int64 { return c.after.Generation }),
			ifChanged(resource.ChangeUpdated, func(c *change) []byte { return encode(c.after.OwnerReferences) }),
			ifChanged(resource.ChangeUpdated, func(c *change) []byte { return encode(c.after.Labels) }),
			ifChanged(resource.ChangeUpdated, func(c *change) []byte { return encode(c.after.Annotations) }),
			ifChanged(resource.ChangeUpdated, (*change).newSpec),
			ifChanged(resource.ChangeStatusUpdated, func(c *change) []byte { return c.after.Status }),
		)...)
}

func (c *change) newSpec() []byte {
	if c.after.Generation == c.before.Generation {
		return nil
	}
	return c.after.Spec
}

func (t *tx) queueRecords(changes []*change) {
	t.queue(`
		INSERT INTO resource_store.pending_changes (type, actor, previous,
			uid, revision, updated_at, deletion_timestamp, deletion_cause, finalizers,
			parent_uid, generation, created_at, api_version, kind, plural, discriminator, lineage, ancestor_uids,
			owner_references, labels, metadata, spec, status)
		SELECT c.type, c.actor, c.previous,
			c.uid, c.revision, c.updated_at, c.deletion_timestamp, c.deletion_cause, string_to_array(c.finalizers, ' '),
			r.parent_uid, r.generation, r.created_at, r.api_version, r.kind, r.plural, r.discriminator, r.lineage, r.ancestor_uids,
			r.owner_references, r.labels, r.metadata, r.spec, r.status
		FROM unnest($1::uuid[], $2::bigint[], $3::timestamptz[], $4::timestamptz[], $5::jsonb[], $6::text[], $7::text[], $8::text[], $9::jsonb[])
			WITH ORDINALITY c (uid, revision, updated_at, deletion_timestamp, deletion_cause, finalizers, type, actor, previous, i),
		LATERAL (SELECT * FROM resource_store.resources WHERE uid = c.uid OFFSET 0) r
		ORDER BY c.i`,
		append(lifecycleColumns(changes),
			column(changes, func(c *change) string { return string(c.kind) }),
			column(changes, func(c *change) string { return c.actor }),
			column(changes, (*change).previous),
		)...)
}
