package changelog

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/arbor-store/arbor/store/internal/pg"
)

const (
	recordsPerNumber = 5000
	bytesPerNumber   = 64 << 20

	// A restore into a running server brings records with the transaction ids of another. So a horizon
	// is trusted only while passes keep succeeding, and even then not for long.
	horizonGap  = 2 * time.Second
	horizonLife = 30 * time.Second
)

// numberer is one process's part in numbering the log.
type numberer struct {
	// turn admits one goroutine at a time, and guards the other fields.
	turn chan struct{}
	// horizon is a serverRun and a pg_snapshot, all of whose records are numbered. Looking only beyond it
	// skips the dead rows that pile up in pending_changes while a long transaction is open.
	horizon       string
	born, renewed time.Time
}

const (
	// serverRun changes whenever transaction ids may be given out a second time: on another server, and
	// after a crash, which resets the statistics even if the postmaster survives it. Neither need show
	// as an error, since a pool or a pooler replaces connections quietly.
	serverRun      = `concat(extract(epoch FROM pg_postmaster_start_time()), '/', extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time()))`
	currentHorizon = `concat(` + serverRun + `, ' ', pg_current_snapshot())`
	// horizonSnapshot is that of the horizon $1. If that is of another run, it is one that sees nothing.
	horizonSnapshot = `(SELECT (CASE WHEN split_part($1, ' ', 1) = ` + serverRun + ` THEN split_part($1, ' ', 2) ELSE '1:1:' END)::pg_snapshot)`
	// beyondHorizon matches the pending records that the horizon $1 could not see.
	beyondHorizon = `(xid >= pg_snapshot_xmax(` + horizonSnapshot + `) OR xid = ANY(ARRAY(SELECT pg_snapshot_xip(` + horizonSnapshot + `))))`
)

// look waits for the turn, and then does lookNow.
func (n *numberer) look(ctx context.Context, statement func(horizon string) (string, error)) error {
	select {
	case n.turn <- struct{}{}:
		return n.lookNow(statement)
	case <-ctx.Done():
		return pg.Interrupted(context.Cause(ctx))
	}
}

// tryTurn takes the turn, for lookNow, if that means neither a wait nor a look at every pending record.
func (n *numberer) tryTurn() bool {
	select {
	case n.turn <- struct{}{}:
		if n.horizon != "" && !n.distrusts(time.Now()) {
			return true
		}
		<-n.turn
	default:
	}
	return false
}

func (n *numberer) distrusts(now time.Time) bool {
	return now.Sub(n.renewed) > horizonGap || now.Sub(n.born) > horizonLife
}

// lookNow runs one statement about the pending records, which returns the new horizon, if there is
// one. It then gives up the turn.
func (n *numberer) lookNow(statement func(horizon string) (string, error)) error {
	defer func() { <-n.turn }()
	if now := time.Now(); n.distrusts(now) {
		n.horizon, n.born = "", now
	}
	horizon, err := statement(n.horizon)
	n.renewed = time.Now()
	if err != nil {
		n.renewed = time.Time{}
	} else if horizon != "" {
		n.horizon = horizon
	}
	return err
}

// logEnd is the head of the log after an attempt to number all that had committed.
type logEnd struct {
	head Cursor
	// behind is set if records are left because the database takes no writes.
	behind error
}

// CatchUp numbers every record that committed before the call, if it can, and returns the head of the log.
// A watch can start from there even if records are left.
func (l *Log) CatchUp(ctx context.Context) (Cursor, error) {
	end, err := l.ends.Do(ctx, struct{}{})
	return end.head, l.pool.Translate(ctx, err)
}

// Complete is CatchUp for a reader of history, and fails if records are left.
func (l *Log) Complete(ctx context.Context) error {
	end, err := l.ends.Do(ctx, struct{}{})
	return l.pool.Translate(ctx, cmp.Or(err, end.behind))
}

func (l *Log) catchUpTogether(ctx context.Context, callers []struct{}) ([]logEnd, error) {
	head, pending, err := l.peek(ctx)
	end := logEnd{head: head}
	for pending && err == nil {
		head, pending, err = l.number(ctx, nil)
		if err == nil {
			end.head = head
		}
	}
	if pg.CannotWrite(err) {
		end.behind, err = err, nil
	}
	return slices.Repeat([]logEnd{end}, len(callers)), err
}

// peek returns the head of the log, and whether records await numbering. It writes nothing, and on a
// standby leaves numbering to the primary. There the horizon stays put, or a promotion would skip
// the records that were pending.
func (l *Log) peek(ctx context.Context) (head Cursor, pending bool, err error) {
	err = l.numberer.look(ctx, func(horizon string) (next string, err error) {
		err = l.read(ctx, logSubject, func(p *pg.Pipeline) {
			p.QueueRow(`
				SELECT position, token, CASE WHEN pg_is_in_recovery() THEN '' ELSE `+currentHorizon+` END,
				       NOT pg_is_in_recovery() AND EXISTS (SELECT FROM resource_store.pending_changes WHERE `+beyondHorizon+`)
				FROM `+logHead+` head`, []any{horizon}, &head.Position, &head.token, &next, &pending)
		})
		if pending {
			next = ""
		}
		return next, err
	})
	return head, pending, err
}

// loggedColumns move from pending_changes to changes as they are.
const loggedColumns = `actor, previous, uid, parent_uid, generation, created_at, updated_at,
	deletion_timestamp, api_version, kind, plural, discriminator, lineage, ancestor_uids, finalizers,
	owner_references, labels, deletion_cause, status, size, protected`

// numbering is one batch of records on its way into the log.
type numbering struct {
	maxRecords, maxBytes int

	head Cursor
	// more means that records may be left, and then horizon is empty.
	more    bool
	horizon string
}

// queue numbers the batch if the transaction can have the lock at once, and otherwise nothing. The
// lock is taken by a statement of its own, so that the next one sees what the last holder did.
func (n *numbering) queue(p *pg.Pipeline, horizon string) {
	p.Queue(`SELECT set_config('arbor.batch', (pg_try_advisory_xact_lock($1, $2)::int * $3)::text, true)`, pg.LockSpace, pg.LockNumbering, n.maxRecords)
	p.QueueRow(`
		WITH moved AS (
			DELETE FROM resource_store.pending_changes
			WHERE ctid = ANY(ARRAY(
				SELECT ctid FROM (
					SELECT ctid, sum(size) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING) - size AS earlier FROM (
						SELECT ctid, id, size FROM resource_store.pending_changes r WHERE `+beyondHorizon+pg.Fence+`
					) committed ORDER BY id LIMIT current_setting('arbor.batch')::int
				) oldest WHERE earlier < $2))
			RETURNING *
		), logged AS (
			INSERT INTO resource_store.changes (position, token, total_bytes, logged_at, type, revision, retired_bytes, `+loggedColumns+`)
			SELECT head.position + row_number() OVER inserted, uuid_hash_extended((SELECT gen_random_uuid()), row_number() OVER inserted),
			       head.total_bytes + sum(`+recordBytes+`) OVER inserted,
			       now(), type, revision, retired_bytes, `+loggedColumns+`
			FROM `+logHead+` head, (
				SELECT *, `+retiredBytes+` AS retired_bytes FROM (
					SELECT id, CASE WHEN type = $3 THEN 'DELETED' ELSE type END AS type, revision, `+loggedColumns+` FROM moved
					UNION ALL
					SELECT id, 'MARKED_FOR_DELETION', revision - 1, `+loggedColumns+` FROM moved WHERE type = $3
				) r`+pg.Fence+`) r
			WINDOW inserted AS (ORDER BY id, revision ROWS UNBOUNDED PRECEDING)
		)
		SELECT more, CASE WHEN more THEN '' ELSE `+currentHorizon+` END FROM (
			SELECT count(*) = current_setting('arbor.batch')::int OR coalesce(sum(size), 0) >= $2 AS more FROM moved r) batch`,
		[]any{horizon, n.maxBytes, string(MarkedAndDeleted)}, &n.more, &n.horizon)
	p.QueueRow(`SELECT position, token FROM `+logHead+` head`, nil, &n.head.Position, &n.head.token)
}

// number moves one batch into the log, and reports whether it was full. In the same round trip it
// does the read, if there is one, whose records are durable once number has returned.
func (l *Log) number(ctx context.Context, read *logRead) (head Cursor, more bool, err error) {
	n := numbering{maxRecords: recordsPerNumber, maxBytes: bytesPerNumber}
	err = l.numberer.look(ctx, func(horizon string) (string, error) {
		err := l.upkeep(ctx, func(p *pg.Pipeline) {
			p.Queue(`SELECT pg_advisory_xact_lock($1, $2)`, pg.LockSpace, pg.LockNumbering)
			n.queue(p, horizon)
			if read != nil {
				read.queue(p)
			}
		})
		return n.horizon, err
	})
	return n.head, n.more, err
}
