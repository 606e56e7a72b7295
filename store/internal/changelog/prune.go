package changelog

import (
	"cmp"
	"context"
	"time"

	"github.com/arbor-store/arbor/store/internal/pg"
)

const recordsPerPrune = 5000

// Retention says how much history to keep: whichever of the two is less.
type Retention struct {
	Age   time.Duration
	Bytes int64
}

// Prune numbers one batch of records, and removes one batch of those that are past retention: the oldest of all by age, and by
// size the oldest of the Organization that holds the most.
func (l *Log) Prune(ctx context.Context, keep Retention) (more bool, err error) {
	_, pending, err := l.peek(ctx)
	if pending && err == nil {
		_, more, err = l.number(ctx, nil)
	}
	// Numbering takes room on the disk. Pruning takes none, and is how to make some.
	full, pruneErr := l.pruneBatch(ctx, keep)
	return more && err == nil || full, cmp.Or(pruneErr, err)
}

// recordBytes is what a record r counts for. 400 bytes stand for its fixed columns and index entries.
const recordBytes = `(400 + 2 * length(r.lineage) + pg_column_size(r.status) + pg_column_size(r.labels)
	+ pg_column_size(r.owner_references) + pg_column_size(r.finalizers) + coalesce(pg_column_size(r.deletion_cause), 0) + r.retired_bytes)`

// holder is the Organization in whose share a record r counts, or nothing for the rest. The steps of a deletion count where that began, so
// that none is lost while the first is kept.
const holder = `coalesce(substring(
	coalesce(CASE WHEN r.type IN ('MARKED_FOR_DELETION', 'DELETED') THEN r.deletion_cause #>> '{origin,lineage}' END, r.lineage) FROM '^organizations,([^,]+)'), '')`

// logBytes is the size of the log, as Retention counts it.
const logBytes = `(
	SELECT head.total_bytes - floor.counted_bytes + (SELECT coalesce(sum(bytes), 0) FROM resource_store.history_shares)::bigint
	FROM ` + logHead + ` head, resource_store.change_floor floor)`

// countShares adds up to $1 more records to their holders' shares, and returns how many.
const countShares = `
	WITH batch AS (
		SELECT position, total_bytes, ` + holder + ` AS organization, ` + recordBytes + ` AS bytes FROM resource_store.changes r
		WHERE position > (SELECT counted FROM resource_store.change_floor) ORDER BY position LIMIT $1
	), shares AS (
		INSERT INTO resource_store.history_shares AS s SELECT organization, sum(bytes), min(position) - 1 FROM batch GROUP BY 1
		ON CONFLICT (organization) DO UPDATE SET bytes = s.bytes + excluded.bytes
	), mark AS (
		UPDATE resource_store.change_floor SET (counted, counted_bytes) = (SELECT max(position), max(total_bytes) FROM batch) WHERE EXISTS (SELECT FROM batch)
	)
	SELECT count(*) FROM batch`

// pruning removes the records whose positions a query gives, and returns how many. Each must have been counted, and be among its
// holder's oldest. Watches cannot pass the gap, so the floor rises to the last of them. aged is the floor's new value of that.
func pruning(positions, aged string) string {
	return `
		WITH pruned AS (
			DELETE FROM resource_store.changes r WHERE position = ANY(ARRAY(` + positions + `))
			RETURNING position, token, total_bytes, uid, retired_bytes, ` + holder + ` AS organization, ` + recordBytes + ` AS bytes
		), dropped AS (` + dropContents + `
		), handed AS (` + handOverBytes + `
		), shares AS (
			UPDATE resource_store.history_shares s SET bytes = s.bytes - gone.bytes, pruned = coalesce(gone.last, s.pruned)
			FROM (
				SELECT organization, sum(bytes) AS bytes, max(position) AS last
				FROM (SELECT organization, bytes, position FROM pruned UNION ALL SELECT organization, -bytes, NULL FROM handed) moved GROUP BY 1
			) gone WHERE s.organization = gone.organization
		), raised AS (
			UPDATE resource_store.change_floor f SET aged = ` + aged + `, position = greatest(f.position, last.position),
				total_bytes = greatest(f.total_bytes, last.total_bytes), token = CASE WHEN last.position > f.position THEN last.token ELSE f.token END
			FROM (SELECT * FROM pruned ORDER BY position DESC LIMIT 1) last
		)
		SELECT count(*) FROM pruned`
}

const (
	// expired gives those of the oldest $2 records that were logged over $1 ago. It leaves no gap, even if the clock has stepped.
	expired = `
		SELECT position FROM (
			SELECT position, bool_or(logged_at < now() - $1::interval) OVER (ORDER BY position DESC) AS expired FROM (
				SELECT position, logged_at FROM resource_store.changes
				WHERE position > (SELECT aged FROM resource_store.change_floor) ORDER BY position LIMIT $2) oldest
		) judged WHERE expired`
	isCounted = ` AND position <= (SELECT counted FROM resource_store.change_floor)`
	// isLargests leaves out the newest record, which stays however small the limit is.
	isLargests = holder + ` = largest.organization AND position < (SELECT counted FROM resource_store.change_floor)`
	// excessive gives the oldest records of whoever holds the most, within $2 positions, while the log is past $1 bytes. It stops at about the
	// share of the next. Until nearly every record has been counted, it cannot tell who that is, and gives none.
	excessive = `
		WITH largest AS (
			SELECT *, greatest(bytes - lead(bytes, 1, 0::bigint) OVER (ORDER BY bytes DESC), bytes / 10) AS surplus
			FROM resource_store.history_shares WHERE ` + logBytes + ` > $1
			  AND (SELECT position FROM ` + logHead + ` head) - (SELECT counted FROM resource_store.change_floor) < $2::bigint / 10
			ORDER BY bytes DESC LIMIT 1)
		SELECT oldest.position FROM largest,
		LATERAL (SELECT position FROM resource_store.changes r WHERE position > largest.pruned AND ` + isLargests + ` ORDER BY position LIMIT 1) first,
		LATERAL (
			SELECT position, sum(` + recordBytes + `) OVER (ORDER BY position) - ` + recordBytes + ` AS before FROM resource_store.changes r
			WHERE position >= first.position AND position < first.position + $2 AND ` + isLargests + `) oldest
		WHERE before < least(` + logBytes + ` - $1, surplus)`
)

// pruneBatch counts shares only once something is due, so a log within its limits costs nothing.
func (l *Log) pruneBatch(ctx context.Context, keep Retention) (more bool, err error) {
	var due bool
	err = l.read(ctx, logSubject, func(p *pg.Pipeline) {
		p.QueueRow(`SELECT EXISTS (`+expired+`) OR `+logBytes+` > $3`, []any{keep.Age, 1, keep.Bytes}, &due)
	})
	if err != nil || !due {
		return false, err
	}
	var counted, aged, excess int
	err = l.upkeep(ctx, func(p *pg.Pipeline) {
		p.Queue(`SELECT FROM resource_store.change_floor FOR UPDATE`)
		p.QueueRow(countShares, []any{recordsPerPrune}, &counted)
		p.QueueRow(pruning(expired+isCounted, `last.position`), []any{keep.Age, recordsPerPrune}, &aged)
		p.QueueRow(pruning(excessive, `f.aged`), []any{keep.Bytes, recordsPerPrune}, &excess)
		p.Queue(`DELETE FROM resource_store.history_shares WHERE bytes <= 0`)
	})
	return counted == recordsPerPrune || aged == recordsPerPrune || excess > 0, err
}
