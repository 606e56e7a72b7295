package store

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/changelog"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// flush queues the statements for what is staged.
func (t *tx) flush() {
	t.queueUses()
	t.queueApplied()
	if len(t.changes) == 0 {
		return
	}
	t.queueSome(t.queueInserts, resource.ChangeCreated)
	t.queueSome(t.queueContents, resource.ChangeUpdated)
	t.queueSome(t.queueStatuses, resource.ChangeStatusUpdated)
	t.queueSome(t.queueLifecycles, resource.ChangeFinalizersUpdated, resource.ChangeMarkedForDeletion)
	t.queueIndexes()
	t.queueRecords(t.changes)
	t.queueSome(t.queueRemovals, resource.ChangeDeleted, changelog.MarkedAndDeleted)
	t.recorded += len(t.changes)
	t.staging = staging{}
}

// queueSome calls queue with the staged changes of these kinds, if there are any.
func (t *tx) queueSome(queue func([]*change), kinds ...resource.ChangeType) {
	var some []*change
	for _, c := range t.changes {
		if slices.Contains(kinds, c.kind) {
			some = append(some, c)
		}
	}
	if len(some) > 0 {
		queue(some)
	}
}

// queueHints is for the end of the transaction, when no row that they name can still be removed.
func (t *tx) queueHints() {
	if uids := slices.Collect(maps.Keys(t.hints)); len(uids) > 0 {
		t.Queue(`INSERT INTO resource_store.collection_hints (uid, cascading) SELECT * FROM unnest($1::uuid[], $2::boolean[])`,
			xslices.Map(uids, pg.UID), xslices.Map(uids, func(uid uuid.UUID) bool { return t.hints[uid] }))
	}
}

// Lists travel as words, because unnest would flatten an array of arrays.
func (t *tx) queueInserts(changes []*change) {
	rows := xslices.Map(changes, func(c *change) *table.Row { return c.after })
	// In one order, two transactions that want the same names wait in turn and do not deadlock.
	slices.SortFunc(rows, func(a, b *table.Row) int { return cmp.Compare(a.Lineage, b.Lineage) })
	t.Queue(`
		INSERT INTO resource_store.resources (uid, parent_uid, created_at, updated_at, api_version, kind, plural, name,
			discriminator, lineage, ancestor_uids, finalizers, owner_references, labels, metadata, spec, size, protected, other_versions, content_size)
		SELECT uid, ancestor_uids[cardinality(ancestor_uids)], created_at, created_at, api_version, kind, plural, name,
			discriminator, lineage, ancestor_uids, string_to_array(finalizers, ' '), owner_references, labels, metadata, spec, size, protected, other_versions, content_size
		FROM unnest($1::uuid[], $2::timestamptz[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[],
			$9::text[], $10::text[], $11::jsonb[], $12::jsonb[], $13::jsonb[], $14::jsonb[], $15::int[], $16::boolean[], $17::jsonb[], $18::int[])
			AS new (uid, created_at, api_version, kind, plural, name, discriminator, lineage,
			ancestors, finalizers, owner_references, labels, metadata, spec, size, protected, other_versions, content_size),
		LATERAL (SELECT string_to_array(ancestors, ' ')::uuid[] AS ancestor_uids) parsed`,
		xslices.Map(rows, func(r *table.Row) pgtype.UUID { return pg.UID(r.UID) }),
		xslices.Map(rows, func(r *table.Row) time.Time { return r.CreatedAt }),
		xslices.Map(rows, func(r *table.Row) string { return r.APIVersion }),
		xslices.Map(rows, func(r *table.Row) string { return r.Kind }),
		xslices.Map(rows, (*table.Row).Plural),
		xslices.Map(rows, func(r *table.Row) string { return r.Name }),
		xslices.Map(rows, func(r *table.Row) string { return r.Discriminator }),
		xslices.Map(rows, func(r *table.Row) string { return string(r.Lineage) }),
		xslices.Map(rows, func(r *table.Row) string { return strings.Join(xslices.Map(r.Ancestors, uuid.UUID.String), " ") }),
		xslices.Map(rows, func(r *table.Row) string { return strings.Join(r.Finalizers, " ") }),
		xslices.Map(rows, func(r *table.Row) []byte { return pg.JSON(r.OwnerReferences) }),
		xslices.Map(rows, func(r *table.Row) []byte { return pg.JSON(r.Labels) }),
		xslices.Map(rows, func(r *table.Row) []byte { return pg.JSON(r.Annotations) }),
		xslices.Map(rows, func(r *table.Row) []byte { return r.Spec }),
		xslices.Map(rows, func(r *table.Row) int32 { return int32(r.Size) }),
		xslices.Map(rows, func(r *table.Row) bool { return r.Protected }),
		xslices.Map(rows, func(r *table.Row) []byte { return r.OtherVersions }),
		xslices.Map(rows, func(r *table.Row) int32 { return int32(r.ContentSize) }),
	)
}

// revisionColumns are the values that every change sets, as parameters $1 to $4, and then more.
func revisionColumns(changes []*change, more ...any) []any {
	return append([]any{
		xslices.Map(changes, (*change).uid),
		xslices.Map(changes, func(c *change) int64 { return c.after.Revision }),
		xslices.Map(changes, func(c *change) time.Time { return c.after.UpdatedAt }),
		xslices.Map(changes, func(c *change) int32 { return int32(c.after.Size) }),
	}, more...)
}

// lifecycleColumns are parameters $1 to $8. A cascade gives many rows one cause, so each cause travels
// and is parsed once, in the JSON array $8. $6 has each row's place in it.
func lifecycleColumns(changes []*change) []any {
	var causes [][]byte
	places := map[string]*int32{"": nil}
	for _, c := range changes {
		if _, seen := places[string(c.after.Cause)]; !seen {
			places[string(c.after.Cause)], causes = new(int32(len(causes))), append(causes, c.after.Cause)
		}
	}
	return revisionColumns(changes,
		xslices.Map(changes, func(c *change) *time.Time { return c.after.DeletionTimestamp }),
		xslices.Map(changes, func(c *change) *int32 { return places[string(c.after.Cause)] }),
		xslices.Map(changes, func(c *change) string { return strings.Join(c.after.Finalizers, " ") }),
		slices.Concat([]byte("["), bytes.Join(causes, []byte(",")), []byte("]")))
}

func (c *change) uid() pgtype.UUID { return pg.UID(c.after.UID) }

// isChanged finds the row r of the change c. With a plain equality, a plan made for a tiny table could
// scan all of it and look each row up among the changes.
const isChanged = `r.uid = ANY(ARRAY[c.uid])`

// setStatuses starts the update of each row r from the statusColumns c.
const setStatuses = `
	UPDATE resource_store.resources r
	SET revision = c.revision, updated_at = c.updated_at, size = c.size, status = c.status, reported_health = nullif(c.health, '')`

// statusColumns are parameters $1 to $6.
func statusColumns(changes []*change) []any {
	return revisionColumns(changes, xslices.Map(changes, func(c *change) []byte { return c.after.Status }), xslices.Map(changes, (*change).health))
}

func (t *tx) queueStatuses(changes []*change) {
	t.Queue(setStatuses+`
		FROM unnest($1::uuid[], $2::bigint[], $3::timestamptz[], $4::int[], $5::jsonb[], $6::text[]) c (uid, revision, updated_at, size, status, health)
		WHERE `+isChanged, statusColumns(changes)...)
}

func (t *tx) queueLifecycles(changes []*change) {
	t.Queue(`
		UPDATE resource_store.resources r
		SET revision = c.revision, updated_at = c.updated_at, size = c.size, deletion_timestamp = c.deletion_timestamp,
			deletion_cause = $8::jsonb -> c.cause, finalizers = string_to_array(c.finalizers, ' ')
		FROM unnest($1::uuid[], $2::bigint[], $3::timestamptz[], $4::int[], $5::timestamptz[], $6::int[], $7::text[])
			c (uid, revision, updated_at, size, deletion_timestamp, cause, finalizers)
		WHERE `+isChanged,
		lifecycleColumns(changes)...)
}

// queueContents keeps, for the records that show it, the content that it replaces. Here and in a removal, a conflict
// means that the row was changed or put back by hand, which must not stop its writes.
func (t *tx) queueContents(changes []*change) {
	t.Queue(`
		WITH c (uid, revision, updated_at, size, api_version, generation, owner_references, labels, metadata, spec, protected, other_versions, health, content_size) AS (
			SELECT * FROM unnest($1::uuid[], $2::bigint[], $3::timestamptz[], $4::int[], $5::text[], $6::bigint[], $7::jsonb[], $8::jsonb[],
				$9::jsonb[], $10::jsonb[], $11::boolean[], $12::jsonb[], $13::text[], $14::int[])
		), retired AS (
			INSERT INTO resource_store.past_contents (uid, until, metadata, spec, other_versions)
			SELECT c.uid, c.revision, r.metadata, r.spec, r.other_versions FROM c, `+table.Lookup(`c.uid`)+`
			WHERE c.metadata IS NOT NULL OR c.spec IS NOT NULL OR c.other_versions::text IS DISTINCT FROM r.other_versions::text
			ON CONFLICT DO NOTHING
		)
		UPDATE resource_store.resources r
		SET revision = c.revision, updated_at = c.updated_at, size = c.size, api_version = c.api_version, generation = c.generation,
			owner_references = c.owner_references, labels = c.labels, protected = c.protected, other_versions = c.other_versions,
			metadata = coalesce(c.metadata, r.metadata), spec = coalesce(c.spec, r.spec), content_size = c.content_size,
			reported_health = nullif(c.health, '')
		FROM c WHERE `+isChanged,
		revisionColumns(changes,
			xslices.Map(changes, func(c *change) string { return c.after.APIVersion }),
			xslices.Map(changes, func(c *change) int64 { return c.after.Generation }),
			xslices.Map(changes, func(c *change) []byte { return pg.JSON(c.after.OwnerReferences) }),
			xslices.Map(changes, func(c *change) []byte { return pg.JSON(c.after.Labels) }),
			xslices.Map(changes, (*change).newAnnotations),
			xslices.Map(changes, (*change).newSpec),
			xslices.Map(changes, func(c *change) bool { return c.after.Protected }),
			xslices.Map(changes, func(c *change) []byte { return c.after.OtherVersions }),
			xslices.Map(changes, (*change).health),
			xslices.Map(changes, func(c *change) int32 { return int32(c.after.ContentSize) }),
		)...)
}

func (c *change) health() string {
	return string(resource.ReportedHealth(c.after.Status, c.after.Generation).State)
}

// newSpec is nil if the spec is as it was, so that it need not travel.
func (c *change) newSpec() []byte {
	if bytes.Equal(c.after.Spec, c.before.Spec) {
		return nil
	}
	return c.after.Spec
}

// newAnnotations is newSpec for the annotations.
func (c *change) newAnnotations() []byte {
	if maps.Equal(c.before.Annotations, c.after.Annotations) {
		return nil
	}
	return pg.JSON(c.after.Annotations)
}

// queueRemovals also keeps the content of the rows for their records, and queues what they have used for the collector.
func (t *tx) queueRemovals(changes []*change) {
	for _, c := range changes {
		delete(t.hints, c.after.UID)
	}
	t.Queue(`
		WITH removed AS (DELETE FROM resource_store.resources WHERE uid = ANY($1) RETURNING uid, metadata, spec, other_versions),
		retired AS (
			INSERT INTO resource_store.past_contents (uid, until, metadata, spec, other_versions)
			SELECT uid, `+changelog.Forever+`, metadata, spec, other_versions FROM removed ON CONFLICT DO NOTHING),
		unmanaged AS (DELETE FROM resource_store.applied WHERE uid = ANY($1)),
		released AS (DELETE FROM resource_store.uses WHERE user_uid = ANY($1) RETURNING target_uid, restricts)
		INSERT INTO resource_store.collection_hints (uid, cascading) SELECT DISTINCT target_uid, false FROM released WHERE restricts`,
		xslices.Map(changes, (*change).uid))
}

// A record has these columns of its row. The first are those that a removal revises.
const (
	revisedColumns = `uid, revision, updated_at, size, deletion_timestamp, deletion_cause, finalizers`
	copiedColumns  = `parent_uid, generation, created_at, api_version, kind, plural, discriminator, lineage, ancestor_uids,
		owner_references, labels, status, protected`
)

// queueRecords copies each row from the table without its content, but for the last state of one that is to be removed.
func (t *tx) queueRecords(changes []*change) {
	t.Queue(`
		INSERT INTO resource_store.pending_changes (type, actor, previous, `+revisedColumns+`, `+copiedColumns+`)
		SELECT c.type, c.actor, c.previous,
			c.uid, c.revision, c.updated_at, c.size, c.deletion_timestamp, $8::jsonb -> c.cause, string_to_array(c.finalizers, ' '), `+copiedColumns+`
		FROM unnest($1::uuid[], $2::bigint[], $3::timestamptz[], $4::int[], $5::timestamptz[], $6::int[], $7::text[], $9::text[], $10::text[], $11::jsonb[])
			WITH ORDINALITY c (uid, revision, updated_at, size, deletion_timestamp, cause, finalizers, type, actor, previous, i),
		`+table.Lookup(`c.uid`)+`
		ORDER BY c.i`,
		append(lifecycleColumns(changes),
			xslices.Map(changes, func(c *change) string { return string(c.kind) }),
			xslices.Map(changes, func(c *change) string { return c.actor }),
			xslices.Map(changes, (*change).previous),
		)...)
}

func (c *change) previous() []byte {
	if c.kind != resource.ChangeUpdated {
		return nil
	}
	return changelog.EncodePrevious(c.before, c.after)
}
