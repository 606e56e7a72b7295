package store

import (
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/arbor-store/arbor/resource"
)

// workingSet is the rows that a transaction has loaded or staged, and the locks that it holds.
type workingSet struct {
	byUID     map[uuid.UUID]*entry
	byLineage map[lineage]*entry
	absent    map[address]bool
	// held maps the key of an advisory lock to whether it is exclusive.
	held map[int32]bool
	// loadedBytes counts the specs and statuses of the rows.
	loadedBytes int
}

// maxWorkingBytes bounds a transaction's memory. No single write comes near it.
const maxWorkingBytes = 128 << 20

type entry struct {
	*row
	// has is what the row's locks allow. Its spec and status are loaded if that includes needChange.
	has need
	// dying is the highest of its ancestors that is a tombstone. It is loaded with needAttach.
	dying lineage
}

// forget drops the rows, for when a statement has changed some behind their back.
func (w *workingSet) forget() {
	w.byUID, w.byLineage, w.absent = map[uuid.UUID]*entry{}, map[lineage]*entry{}, map[address]bool{}
	w.loadedBytes = 0
}

func (w *workingSet) remember(e *entry) { w.byUID[e.UID], w.byLineage[e.lineage] = e, e }

// known returns the row at a, which is nil if there is none. It reports false if that takes a fetch.
func (w *workingSet) known(a address, n need) (*entry, bool) {
	e, absent := w.byUID[a.uid], w.absent[a]
	if a.below != "" {
		switch {
		case a.uid == uuid.Nil:
			e = w.byLineage[a.below]
		case e != nil:
			absent = absent || w.absent[address{below: e.lineage + a.below}]
			e = w.byLineage[e.lineage+a.below]
		}
	}
	if e == nil {
		return nil, absent
	}
	return e, e.has&n == n
}

// find returns the row at a, locked for n, or nil if there is none.
func (t *tx) find(ctx context.Context, a address, n need) (*entry, error) {
	for {
		if e, ok := t.known(a, n); ok {
			return e, nil
		}
		p := newPlan(t.catalog)
		p.claims[a] = n
		if err := t.fetch(ctx, p); err != nil {
			return nil, err
		}
	}
}

// resolve is find for a reference. A row that the actor may not read is NotFound, like no row.
func (t *tx) resolve(ctx context.Context, actor resource.Actor, ref resource.Ref, n need, at string) (*entry, error) {
	e, err := t.locate(ctx, ref, n, at)
	if err == nil && !t.rights(actor).reads(e.lineage) {
		return nil, notFound(ref)
	}
	return e, err
}

// locate is resolve with no regard for rights.
func (t *tx) locate(ctx context.Context, ref resource.Ref, n need, at string) (*entry, error) {
	a, err := t.catalog.address(ref, at)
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
	if t.prune(p) {
		return nil
	}
	return t.fetch(ctx, p)
}

// prune takes from p what the transaction has already, and reports whether that was all.
func (t *tx) prune(p *plan) bool {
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
// Bits 1, 2 and 4 of need are needAttach, needChange and needRemove.
const claimed = `(
	SELECT c.i, c.need, CASE WHEN c.below = '' THEN c.uid ELSE (
		SELECT uid FROM resource_store.resources
		WHERE lineage = CASE WHEN c.uid IS NULL THEN '' ELSE (SELECT lineage FROM resource_store.resources WHERE uid = c.uid) END || c.below
	) END AS uid
	FROM unnest($1::uuid[], $2::text[], $3::smallint[]) WITH ORDINALITY c (uid, below, need, i)
	OFFSET 0)`

// fetch takes p's locks, loads its rows, and then brings the catalog up to date.
func (t *tx) fetch(ctx context.Context, p *plan) error {
	addresses := slices.Collect(maps.Keys(p.claims))
	claims := []any{
		column(addresses, func(a address) pgtype.UUID { return pgtype.UUID{Bytes: a.uid, Valid: a.uid != uuid.Nil} }),
		column(addresses, func(a address) string { return string(a.below) }),
		column(addresses, func(a address) int16 { return int16(p.claims[a]) }),
	}
	var version uuid.UUID
	err := t.query(ctx, func() {
		t.queueAdvisoryLocks(p, claims)
		if len(addresses) > 0 {
			t.queueLoad(p, addresses, claims, t.queueRowLocks(len(addresses), claims))
		}
		t.queueRow(`SELECT version FROM resource_store.catalog`, nil, (*[16]byte)(&version))
	})
	if err != nil || version == t.catalog.version {
		return err
	}
	fresh, err := t.catalog.reload(ctx, &t.pipeline)
	if err != nil {
		return err
	}
	if t.catalog = fresh; !t.wroteDefinition {
		t.store.catalog.Store(fresh)
	}
	return nil
}

func (t *tx) queueAdvisoryLocks(p *plan, claims []any) {
	var all need
	for _, n := range p.claims {
		all |= n
	}
	if len(p.locks) == 0 && all&(needAttach|needRemove) == 0 {
		return
	}
	keys := slices.Collect(maps.Keys(p.locks))
	t.queue(`
		SELECT CASE WHEN exclusive THEN pg_advisory_xact_lock($6, key) ELSE pg_advisory_xact_lock_shared($6, key) END
		FROM (
			SELECT key, bool_or(exclusive) AS exclusive
			FROM (
				SELECT * FROM unnest($4::int[], $5::boolean[])
				UNION ALL
				SELECT $7 + abs(uuid_hash(uid) % $8), need & 4 <> 0 FROM `+claimed+` c WHERE need & 5 <> 0 AND uid IS NOT NULL
			) wanted (key, exclusive)
			GROUP BY key ORDER BY key
		) locks`,
		append(claims[:3:3], keys, column(keys, func(key int32) bool { return p.locks[key] }), lockSpace, lockRows, lockStripes)...)
	if t.held == nil {
		t.held = map[int32]bool{}
	}
	maps.Copy(t.held, p.locks)
}

// queueRowLocks fills the slice that it returns with the uid that each claim locked.
func (t *tx) queueRowLocks(count int, claims []any) []pgtype.UUID {
	locked := make([]pgtype.UUID, count)
	t.queueRows(`
		SELECT i, CASE
			WHEN need & 4 <> 0 THEN (SELECT uid FROM resource_store.resources WHERE uid = c.uid FOR UPDATE)
			WHEN need & 2 <> 0 THEN (SELECT uid FROM resource_store.resources WHERE uid = c.uid FOR NO KEY UPDATE)
			ELSE (SELECT uid FROM resource_store.resources WHERE uid = c.uid FOR KEY SHARE) END
		FROM (SELECT * FROM `+claimed+` c WHERE need <> 0 ORDER BY uid, need DESC) c`,
		claims, func(rows pgx.Rows) error {
			var position int
			var uid pgtype.UUID
			if err := rows.Scan(&position, &uid); err != nil {
				return err
			}
			locked[position-1] = uid
			return nil
		})
	return locked
}

const entryFields = (AllFields | fieldAncestors | fieldCause) &^ (FieldSpec | FieldStatus)

var loadClaimed = `
	SELECT c.i,
	       coalesce(CASE WHEN c.need & 1 <> 0 THEN (
	           SELECT min(lineage) FILTER (WHERE deletion_timestamp IS NOT NULL)
	           FROM resource_store.resources WHERE uid = ANY(r.ancestor_uids)) END, ''),
	       CASE WHEN c.need & 2 <> 0 THEN r.spec END, CASE WHEN c.need & 2 <> 0 THEN r.status END,
	       ` + entryFields.list() + `
	FROM ` + claimed + ` c, LATERAL (SELECT * FROM resource_store.resources WHERE uid = c.uid OFFSET 0) r`

func (t *tx) queueLoad(p *plan, addresses []address, claims []any, locked []pgtype.UUID) {
	for _, a := range addresses {
		// A row that was seen without a lock may have gone since.
		if e, _ := t.known(a, needLook); e != nil && e.has == 0 {
			delete(t.byUID, e.UID)
			delete(t.byLineage, e.lineage)
		}
		t.absent[a] = true
	}
	t.queueRows(loadClaimed, claims, func(rows pgx.Rows) error {
		var position int
		var dying string
		var spec, status []byte
		found, err := entryFields.scan(rows, &position, &dying, &spec, &status)
		if err != nil {
			return err
		}
		found.Spec, found.Status = spec, status
		if t.loadedBytes += len(spec) + len(status); t.loadedBytes > maxWorkingBytes {
			return resource.Errorf(resource.TooLarge, "the transaction's resources are past the limit of %d bytes together: split it", maxWorkingBytes)
		}
		a := addresses[position-1]
		delete(t.absent, a)

		// A row that appeared between the two statements is not locked, and find will ask again.
		e := &entry{row: found, dying: lineage(dying)}
		if locked[position-1] == pgUID(found.UID) {
			e.has = p.claims[a]
		}
		if earlier := t.byUID[found.UID]; earlier != nil {
			e.has, e.dying = e.has|earlier.has, max(e.dying, earlier.dying)
			if earlier.has&needChange != 0 {
				e.row = earlier.row
			}
		}
		t.remember(e)
		return nil
	})
}
