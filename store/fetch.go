package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// find returns the row at a, locked for n, or nil if there is none.
func (t *tx) find(ctx context.Context, a address, n need) (*entry, error) {
	if e, ok := t.known(a, n); ok {
		return e, nil
	}
	err := t.findAll(ctx, []address{a}, n)
	e, _ := t.known(a, n)
	return e, err
}

// findAll is find for many rows, in one round trip. They are then known.
func (t *tx) findAll(ctx context.Context, addresses []address, n need) error {
	for {
		p := newPlan(t.catalog)
		for _, a := range addresses {
			p.claims[a] = n
		}
		if t.narrow(p) {
			return nil
		}
		if err := t.fetch(ctx, p); err != nil {
			return err
		}
	}
}

// resolve is find for a reference. A row that the actor may not read is NotFound, like no row.
func (t *tx) resolve(ctx context.Context, actor resource.Actor, ref resource.Ref, n need, at string) (*entry, error) {
	e, err := t.locate(ctx, ref, n, at)
	if err == nil && !t.rights(actor).Reads(e.Lineage) {
		return nil, notFound(ref)
	}
	return e, err
}

// locate is resolve with no regard for rights.
func (t *tx) locate(ctx context.Context, ref resource.Ref, n need, at string) (*entry, error) {
	a, err := addressOf(t.catalog, ref, at)
	if err != nil {
		return nil, err
	}
	e, err := t.find(ctx, a, n)
	if err == nil && (e == nil || ref.Plural != "" && ref.Plural != e.Plural()) {
		return nil, notFound(ref)
	}
	return e, err
}

// lock takes advisory locks that no plan foresaw.
func (t *tx) lock(ctx context.Context, exclusive bool, keys ...int32) error {
	p := newPlan(t.catalog)
	for _, key := range keys {
		p.lock(key, exclusive)
	}
	if t.narrow(p) {
		return nil
	}
	return t.fetch(ctx, p)
}

// narrow takes from p what the transaction has already, and reports whether that was all.
func (t *tx) narrow(p *plan) bool {
	maps.DeleteFunc(p.claims, func(a address, n need) bool {
		_, ok := t.known(a, n)
		return ok
	})
	maps.DeleteFunc(p.locks, func(key int32, exclusive bool) bool {
		heldExclusive, held := t.held[key]
		return held && (heldExclusive || !exclusive)
	})
	return len(p.claims) == 0 && len(p.locks) == 0
}

// claimed lists the claims $1 to $3 as (i, need, uid), where uid is that of the row at the address.
// Bits 2, 4 and 8 of need are needState, needContent and needRemove.
const claimed = `(
	SELECT c.i, c.need, CASE WHEN c.below = '' THEN c.uid ELSE (
		SELECT uid FROM resource_store.resources
		WHERE lineage = CASE WHEN c.uid IS NULL THEN '' ELSE (SELECT lineage FROM resource_store.resources WHERE uid = c.uid) END || c.below
	) END AS uid
	FROM unnest($1::uuid[], $2::text[], $3::smallint[]) WITH ORDINALITY c (uid, below, need, i)` + pg.Fence + `)`

// claimArgs returns the parameters of claimed.
func (p *plan) claimArgs(addresses []address) []any {
	return []any{
		xslices.Map(addresses, func(a address) pgtype.UUID { return pgtype.UUID{Bytes: a.uid, Valid: a.uid != uuid.Nil} }),
		xslices.Map(addresses, func(a address) string { return string(a.below) }),
		xslices.Map(addresses, func(a address) int16 { return int16(p.claims[a]) }),
	}
}

// fetch takes p's locks, loads its rows, and then brings the catalog up to date.
func (t *tx) fetch(ctx context.Context, p *plan) error {
	var version uuid.UUID
	var exposed []uuid.UUID
	t.flush()
	t.queueAdvisoryLocks(p)
	t.queueLoad(p)
	t.queueTombstones(p, &exposed)
	if !t.guarded && len(p.needing(needRemove)) > 0 {
		t.QueueRow(anythingGuards, nil, &t.guarded)
	}
	t.QueueRow(`SELECT version FROM resource_store.catalog`, nil, (*[16]byte)(&version))
	err := t.Send(ctx)
	if err == nil && len(exposed) > 0 {
		err = t.findDoomed(ctx, exposed)
	}
	if err != nil || version == t.catalog.Version {
		return err
	}
	cached := t.store.catalog.Load()
	fresh, err := t.catalog.Reload(ctx, t.Pipeline)
	if err != nil {
		return err
	}
	t.catalog = fresh
	if !t.changedCatalog {
		t.store.catalog.CompareAndSwap(cached, fresh)
	}
	return nil
}

// maxTurns bounds a transaction's advisory locks on rows, because PostgreSQL's lock table is small. They
// only make callers take turns, so nothing goes wrong without one.
const maxTurns = 64

func (t *tx) queueAdvisoryLocks(p *plan) {
	rows := p.needing(needAttach | needRemove)
	rows = rows[:min(len(rows), maxTurns-t.turnsTaken)]
	if len(p.locks) == 0 && len(rows) == 0 {
		return
	}
	t.turnsTaken += len(rows)
	keys := slices.Collect(maps.Keys(p.locks))
	t.Queue(`
		SELECT CASE WHEN exclusive THEN pg_advisory_xact_lock(space, key) ELSE pg_advisory_xact_lock_shared(space, key) END
		FROM (
			SELECT space, key, bool_or(exclusive) AS exclusive
			FROM (
				SELECT $6::int, * FROM unnest($4::int[], $5::boolean[])
				UNION ALL
				SELECT $7::int, uuid_hash(uid), need & 8 <> 0 FROM `+claimed+` c WHERE uid IS NOT NULL
			) wanted (space, key, exclusive)
			GROUP BY space, key ORDER BY space, key
		) locks`,
		append(p.claimArgs(rows), keys, xslices.Map(keys, func(key int32) bool { return p.locks[key] }), pg.LockSpace, pg.RowLockSpace)...)
	if t.held == nil {
		t.held = map[int32]bool{}
	}
	maps.Copy(t.held, p.locks)
}

// rowLocks has the lock for each range of needs.
var rowLocks = []struct {
	least, most need
	clause      string
}{
	{needLook, needLook, ``},
	{needAttach, needAttach, `FOR KEY SHARE`},
	{needState, needChange | needAttach, `FOR NO KEY UPDATE`},
	{needRemove, needRemove | needChange | needAttach, `FOR UPDATE`},
}

const (
	wholeRow    = AllFields | table.FieldAncestors | table.FieldCause | table.FieldSize
	entryFields = wholeRow &^ (table.ContentFields | FieldStatus)
	// maxEagerBytes bounds the content that comes with one fetch. The rest waits for loadContent.
	maxEagerBytes = 16 << 20
)

var entryColumns = entryFields.List()

// loadClaimed returns the statement that locks and loads the claims, in uid order. It has only the locks
// that the needs call for, since each costs time even if no row takes it. A row comes with the status and
// content that are needed, unless they are past $4 bytes.
func loadClaimed(needs []need) string {
	var ways []string
	for _, lock := range rowLocks {
		if slices.ContainsFunc(needs, func(n need) bool { return lock.least <= n && n <= lock.most }) {
			ways = append(ways, fmt.Sprintf(`SELECT * FROM (SELECT * FROM resource_store.resources
				WHERE uid = c.uid AND c.need BETWEEN %d AND %d`+pg.Fence+` %s) r`, lock.least, lock.most, lock.clause))
		}
	}
	const ifContent = `CASE WHEN c.need & 4 <> 0 AND r.size <= $4 THEN `
	const ifState = `CASE WHEN c.need & 2 <> 0 AND r.size - r.content_size <= $4 THEN `
	return `
		SELECT c.i, ` + ifContent + `r.spec END, ` + ifState + `r.status END, ` + ifContent + `r.metadata END, ` + ifContent + `r.other_versions END, ` + entryColumns + `
		FROM (SELECT * FROM ` + claimed + ` c WHERE uid IS NOT NULL ORDER BY uid, need DESC) c
		LEFT JOIN LATERAL (` + strings.Join(ways, ` UNION ALL `) + `) r ON true`
}

func (t *tx) queueLoad(p *plan) {
	addresses := slices.Collect(maps.Keys(p.claims))
	if len(addresses) == 0 {
		return
	}
	for _, a := range addresses {
		// A row that was seen without a lock may have gone since.
		if e, _ := t.known(a, needLook); e != nil && e.has == 0 {
			t.drop(e)
		}
		t.absent[a] = true
	}
	maxSize := min(maxSharedBytes, maxEagerBytes/len(addresses))
	t.QueueRows(loadClaimed(slices.Collect(maps.Values(p.claims))), append(p.claimArgs(addresses), maxSize), func(rows pgx.Rows) error {
		const uidColumn = 5
		var position int
		if values := rows.RawValues(); values[uidColumn] == nil {
			// There is no such uid. If a path led to it, the row was removed while the statement waited.
			// Another may have the path now, so find must ask again.
			err := rows.Scan(append([]any{&position}, make([]any, len(values)-1)...)...)
			if err == nil && addresses[position-1].below != "" {
				delete(t.absent, addresses[position-1])
			}
			return err
		}
		var spec, status, others []byte
		var annotations map[string]string
		found, err := entryFields.Scan(rows, &position, &spec, &status, &annotations, &others)
		if err != nil {
			return err
		}
		found.Spec, found.Status, found.Annotations, found.OtherVersions = spec, status, annotations, others
		a := addresses[position-1]
		delete(t.absent, a)
		t.merge(&entry{Row: found, has: p.claims[a]})
		return t.spender.Charge(found.Footprint())
	})
}

// loadContent completes e's row, for a step that returns or stores its content.
func (t *tx) loadContent(ctx context.Context, e *entry) error {
	if t.shared && (!e.HasContent() || e.Size > maxSharedBytes) {
		return errGoAlone
	}
	if !e.HasContent() {
		var found *table.Row
		err := t.query(ctx, `SELECT `+wholeRow.List()+` FROM resource_store.resources r WHERE r.uid = $1`, []any{pg.UID(e.UID)}, func(rows pgx.Rows) (err error) {
			found, err = wholeRow.Scan(rows)
			return err
		})
		if err != nil {
			return err
		}
		if found == nil {
			return notFound(resource.Ref{UID: e.UID})
		}
		e.Row = found
	}
	return t.chargeChange(e)
}

// chargeChange counts a row as it was, as it will be and on its way to the database.
func (t *tx) chargeChange(e *entry) error { return t.spender.Charge(3 * e.Footprint()) }

// queueTombstones looks for tombstones at and above the rows that are to be attached to. That takes a
// statement after the lock, because FOR KEY SHARE returns a row as the snapshot has it, even if it has
// since been tombstoned and passed by the collector.
//
// It gathers in exposed the rows that a cascade could still reach through an owner. There are none unless
// one is under way, and a tombstone stays in the collector's queue for as long as it has live dependents.
func (t *tx) queueTombstones(p *plan, exposed *[]uuid.UUID) {
	addresses := p.needing(needAttach)
	if len(addresses) == 0 {
		return
	}
	t.QueueRows(`
		SELECT c.uid, coalesce(highest, ''), coalesce(lowest, ''),
		       $4 OR (SELECT max(id) FROM resource_store.collection_hints WHERE cascading) IS NOT NULL FROM `+claimed+` c, LATERAL (
			SELECT min(lineage) FILTER (WHERE deletion_timestamp IS NOT NULL), max(lineage) FILTER (WHERE deletion_timestamp IS NOT NULL),
			       bool_or(owner_references <> '[]')
			FROM resource_store.resources
			WHERE uid = ANY((SELECT ancestor_uids || uid FROM resource_store.resources WHERE uid = c.uid)::uuid[])
		) above (highest, lowest, owned)
		WHERE highest IS NOT NULL OR owned`,
		append(p.claimArgs(addresses), len(t.hints) > 0), func(rows pgx.Rows) error {
			var uid [16]byte
			var highest, lowest table.Lineage
			var cascading bool
			err := rows.Scan(&uid, &highest, &lowest, &cascading)
			switch e := t.byUID[uid]; {
			case e == nil:
			case highest == "":
				e.owned = true
				if cascading {
					*exposed = append(*exposed, uid)
				}
			case e.Lineage == lowest && !e.Deleting():
				t.drop(e)
			default:
				e.dying = highest
			}
			return err
		})
}

func (t *tx) findDoomed(ctx context.Context, exposed []uuid.UUID) error {
	found, err := t.walkUp(ctx, exposed, false)
	doomed := found.doomed()
	for _, uid := range exposed {
		if e := t.byUID[uid]; e != nil && doomed[uid] {
			e.dying = e.Lineage
		}
	}
	return err
}

// lockMore queues a row lock on those of the uids that are not in locked yet, and reports whether there were any.
func (t *tx) lockMore(locked map[uuid.UUID]bool, uids []uuid.UUID, lock rowLock) bool {
	uids = slices.DeleteFunc(uids, func(uid uuid.UUID) bool { return locked[uid] })
	if len(uids) == 0 {
		return false
	}
	for _, uid := range uids {
		locked[uid] = true
	}
	t.Queue(`SELECT count(*) FROM (SELECT FROM resource_store.resources WHERE uid = ANY($1) ORDER BY uid `+string(lock)+`) locked`, xslices.Map(uids, pg.UID))
	return true
}
