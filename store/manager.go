package store

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/arbor-store/arbor/internal/fair"
	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// application is what one manager last applied to one resource. It is read and written under the resource's lock.
type application struct {
	APIVersion string `json:"apiVersion"`
	// Spec is an outline.
	Spec        any      `json:"spec"`
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
	// Owners are uids.
	Owners     []string `json:"owners,omitempty"`
	Finalizers []string `json:"finalizers,omitempty"`
	// Prunable means that someone who may delete the resource has applied it so. Otherwise an editor could have another's prune delete it.
	Prunable bool `json:"prunable,omitempty"`
	// Confined means that the last of those may delete only under some paths. Tenants choose their managers' names, so they may choose the same.
	Confined bool `json:"confined,omitempty"`
}

// managers has what each manager holds of one resource.
type managers map[string]*application

// managersOf returns those of a row. The first call loads them for every row that the transaction may change.
func (t *tx) managersOf(ctx context.Context, r *table.Row) (managers, error) {
	if t.managers[r.UID] == nil {
		uids := []uuid.UUID{r.UID}
		for uid, e := range t.byUID {
			if e.has&needContent != 0 && t.managers[uid] == nil {
				uids = append(uids, uid)
			}
		}
		if err := t.loadManagers(ctx, uids); err != nil {
			return nil, err
		}
	}
	return t.managers[r.UID], nil
}

func (t *tx) loadManagers(ctx context.Context, uids []uuid.UUID) error {
	if t.managers == nil {
		t.managers = map[uuid.UUID]managers{}
	}
	for _, uid := range uids {
		t.managers[uid] = managers{}
	}
	return t.query(ctx, `SELECT uid, manager, held FROM resource_store.applied WHERE uid = ANY($1)`, []any{xslices.Map(uids, pg.UID)}, func(rows pgx.Rows) error {
		var uid uuid.UUID
		var manager string
		h := new(application)
		if err := rows.Scan(&uid, &manager, h); err != nil {
			return err
		}
		t.managers[uid][manager] = h
		return t.spender.Charge(fair.DecodedSize(rows.RawValues()[2]))
	})
}

// noteApplied stages what a manager now holds of a row, if that has changed. Nil is nothing.
func (t *tx) noteApplied(uid uuid.UUID, manager string, now *application) {
	known := t.managers[uid]
	if known != nil && reflect.DeepEqual(known[manager], now) {
		return
	}
	t.noteRecordGrowth(t.byUID[uid].Lineage, known[manager], now)
	if known != nil {
		known[manager] = now
		maps.DeleteFunc(known, func(_ string, h *application) bool { return h == nil })
	}
	if t.applied == nil {
		t.applied = map[appliedKey]*application{}
	}
	t.applied[appliedKey{uid, manager}] = now
}

type appliedKey struct {
	uid     uuid.UUID
	manager string
}

func (t *tx) queueApplied() {
	if len(t.applied) == 0 {
		return
	}
	keys := slices.Collect(maps.Keys(t.applied))
	t.Queue(`
		WITH given AS (SELECT uid, manager, held::jsonb, octet_length(held) FROM unnest($1::uuid[], $2::text[], $3::text[]) given (uid, manager, held)),
		dropped AS (DELETE FROM resource_store.applied a USING given WHERE a.uid = ANY(ARRAY[given.uid]) AND a.manager = given.manager AND given.held = 'null')
		INSERT INTO resource_store.applied SELECT * FROM given WHERE held <> 'null' ON CONFLICT (uid, manager) DO UPDATE SET held = excluded.held, size = excluded.size`,
		xslices.Map(keys, func(k appliedKey) pgtype.UUID { return pg.UID(k.uid) }),
		xslices.Map(keys, func(k appliedKey) string { return k.manager }),
		xslices.Map(keys, func(k appliedKey) string { return string(pg.JSON(t.applied[k])) }))
	t.applied = nil
}
