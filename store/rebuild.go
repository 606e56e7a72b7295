package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/arbor-store/arbor/internal/fair"
	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/store/internal/catalog"
	"github.com/arbor-store/arbor/store/internal/query"
	"github.com/arbor-store/arbor/store/internal/table"
)

// When a definition changes what is derived from specs, the stored rows of its kind are gone through again, in short
// transactions. The writer of the definition starts on that, and the collector finishes it, as does a delete that depends on it.

const (
	rowsPerRebuild = 250
	// briefRebuild is how long the writer of a definition keeps its caller waiting for that.
	briefRebuild = 3 * time.Second
)

// errRebuilding means that a step can be judged only once the rebuilds are done.
var errRebuilding = errors.New("a rebuild is under way")

func (t *tx) startRebuild(ctx context.Context, plural string, refers bool) error {
	return t.query(ctx, `
		INSERT INTO resource_store.rebuilds (plural, refers) SELECT $1, $2 WHERE EXISTS (SELECT FROM resource_store.resources WHERE plural <> '' AND plural = $1)
		ON CONFLICT (plural) DO UPDATE SET after = '', refers = rebuilds.refers OR $2 RETURNING true`, []any{plural, refers}, func(pgx.Rows) error {
		t.startedRebuild, t.guarded = true, true
		return nil
	})
}

func (s *Store) rebuildBriefly(ctx context.Context) {
	// The write has committed, and what is left will be done by others.
	for until, more := time.Now().Add(briefRebuild), true; more && time.Now().Before(until); {
		more, _ = s.rebuild(ctx, false)
	}
}

func (s *Store) finishRebuilds(ctx context.Context) (err error) {
	for more := true; more && err == nil; {
		more, err = s.rebuild(ctx, true)
	}
	return err
}

// rebuild goes through one batch of rows, and reports whether there was any to go through. Unless patient, it fails on a busy row.
func (s *Store) rebuild(ctx context.Context, patient bool) (did bool, _ error) {
	// No one caller pays for it.
	ctx = fair.WithMemory(ctx, nil)
	w := work{subject: "system:rebuild", body: func(t *tx) (err error) {
		did, err = t.rebuild(ctx)
		return err
	}}
	if !patient {
		w.goRound = func() {}
	}
	err := s.transact(ctx, w)
	return did && err == nil, err
}

func (t *tx) rebuild(ctx context.Context) (bool, error) {
	var plural, group string
	err := t.query(ctx, `
		SELECT plural, coalesce((SELECT api_group FROM resource_store.resource_definitions d WHERE d.plural = rebuilds.plural), '')
		FROM resource_store.rebuilds WHERE plural > '' ORDER BY plural LIMIT 1`, nil, func(rows pgx.Rows) error { return rows.Scan(&plural, &group) })
	if err != nil || plural == "" {
		return false, err
	}
	if err := t.lock(ctx, false, groupLock(group)); err != nil {
		return false, err
	}
	var batch []address
	var last table.Lineage
	t.Queue(`SELECT FROM resource_store.rebuilds WHERE plural = $1 FOR UPDATE`, plural)
	err = t.query(ctx, `SELECT uid, lineage FROM (`+table.UpToBytes(`(
		SELECT uid, lineage, size FROM resource_store.resources
		WHERE plural <> '' AND (plural, lineage) > ($1, (SELECT after FROM resource_store.rebuilds WHERE plural = $1)) AND plural <= $1
		ORDER BY plural, lineage LIMIT $2)`, `$3`)+`) batch`, []any{plural, rowsPerRebuild, maxEagerBytes}, func(rows pgx.Rows) error {
		batch = append(batch, address{})
		return rows.Scan(&batch[len(batch)-1].uid, &last)
	})
	if err != nil {
		return false, err
	}
	if len(batch) == 0 {
		t.Queue(`DELETE FROM resource_store.rebuilds WHERE plural = $1`, plural)
		// Until then, the planner takes a new index for an empty one.
		t.Queue(`ANALYZE (SKIP_LOCKED) resource_store.indexed_values`)
		t.renewCatalog()
		return true, nil
	}
	t.Queue(`UPDATE resource_store.rebuilds SET after = $2 WHERE plural = $1`, plural, string(last))
	return true, t.deriveAgain(ctx, t.catalog.ByPlural(plural), batch)
}

func (t *tx) deriveAgain(ctx context.Context, k *catalog.Kind, batch []address) error {
	if err := t.findAll(ctx, batch, needChange|needRemove); err != nil || k == nil {
		return err
	}
	query.QueueIndexing(t.Pipeline, k, xslices.Map(t.entriesAt(batch), func(e *entry) *table.Row { return e.Row }))
	var bindings []*binding
	for _, e := range t.entriesAt(batch) {
		if k.Refers {
			if err := t.loadContent(ctx, e); err != nil {
				return err
			}
		}
		refs, err := k.References(e.Public())
		if err != nil {
			return err
		}
		bindings = append(bindings, &binding{rights: t.rights(system), user: e.Row, refs: refs, tolerant: true})
	}
	return t.bind(ctx, bindings)
}
