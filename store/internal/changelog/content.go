package changelog

import (
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// No record holds a spec or annotations. Those are stored once: in the resource's row for as long as they are its own, and from then on
// in past_contents, until the last record that shows them is pruned. So a write that leaves them alone costs the same whatever their size.

// Forever is the until of the content that a resource was removed with.
const Forever = `9223372036854775807`

// WithContent returns a query for records, which is then called r, with the columns of fields that no record has. One statement
// sees a content in exactly one of its two places. There is none only for a row that was deleted by hand.
func WithContent(records string, fields table.Fields) string {
	if fields&table.ContentFields == 0 {
		return `(` + records + `) r`
	}
	return `(SELECT * FROM (` + records + `) r, LATERAL (
		(SELECT metadata, spec, other_versions FROM resource_store.past_contents WHERE uid = r.uid AND until > r.revision ORDER BY until LIMIT 1)
		UNION ALL
		SELECT metadata, spec, other_versions FROM resource_store.resources WHERE uid = r.uid
		UNION ALL
		SELECT '{}', '{}', NULL
		LIMIT 1) content) r`
}

// retiredBytes is the size of the content that the change of a record r made past. The record counts for it in the size of the log.
const retiredBytes = `CASE WHEN r.type IN ('UPDATED', 'DELETED') THEN coalesce((
	SELECT pg_column_size(metadata) + pg_column_size(spec) + coalesce(pg_column_size(other_versions), 0) FROM resource_store.past_contents
	WHERE uid = r.uid AND until = CASE r.type WHEN 'DELETED' THEN ` + Forever + ` ELSE r.revision END), 0) ELSE 0 END`

// dropContents goes with a statement that has removed the records called pruned. It removes the past contents that no other record shows.
// Records are not always pruned in the order of their revisions, since those of a deletion count for the Organization where that began.
// IS TRUE has the uids hashed, and not joined.
const dropContents = `
	DELETE FROM resource_store.past_contents WHERE ctid = ANY(ARRAY(
		SELECT past.ctid FROM (SELECT DISTINCT uid FROM pruned) k, LATERAL (
			SELECT ctid FROM resource_store.past_contents WHERE uid = k.uid AND until <= coalesce(
				(SELECT revision FROM resource_store.changes
					WHERE revision > 0 AND uid BETWEEN k.uid AND k.uid AND position NOT IN (SELECT position FROM pruned) ORDER BY uid, position LIMIT 1),
				((SELECT jsonb_object_agg(uid, revision) FROM (
					SELECT uid, min(revision) AS revision FROM resource_store.pending_changes
					WHERE (uid IN (SELECT uid FROM pruned)) IS TRUE GROUP BY uid) oldest) ->> k.uid::text)::bigint,
				` + Forever + `)` + pg.Fence + `) past))`

// handOverBytes goes with the same statement. Where an earlier record of a resource outlasts those that count for its past contents, it
// counts for them from then on. This returns the organization of each such record, and the bytes that it has taken on.
const handOverBytes = `
	UPDATE resource_store.changes r SET retired_bytes = r.retired_bytes + k.bytes
	FROM (SELECT uid, sum(retired_bytes) AS bytes, max(position) AS last FROM pruned WHERE retired_bytes > 0 GROUP BY uid) k
	WHERE r.position = ANY(ARRAY(
		SELECT position FROM resource_store.changes
		WHERE revision > 0 AND uid BETWEEN k.uid AND k.uid AND position < k.last AND position NOT IN (SELECT position FROM pruned)
		ORDER BY uid DESC, position DESC LIMIT 1))
	RETURNING ` + holder + ` AS organization, k.bytes`
