package store

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/pg"
)

// A status is mostly written by whoever wrote the last one, through the same process. Such a write needs no round trip to load its row:
// the step runs on the row as this process left it, and the change is stored only if the row and the catalog are still the same.
// Anything else, such as a refusal or no change, is no answer, and the step runs again in the ordinary way.

// guess is a change that was decided on a recent row, under the catalog with a version.
type guess struct {
	*change
	catalog uuid.UUID
}

// guess runs a step on its recent row, and reports whether that gave a change to store.
func (s *Store) guess(ctx context.Context, j sharedJob) (guess, resource.Result, bool) {
	step, isStatus := j.step.(*statusStep)
	if !isStatus || !step.withoutContent || j.turn != (turn{}) {
		return guess{}, resource.Result{}, false
	}
	// It has no connection, and needs none, since it knows the one row that the step asks for.
	t := &tx{store: s, catalog: s.catalog.Load()}
	at, _ := addressOf(t.catalog, step.ref, "") // A ref that leads nowhere finds no row.
	row := s.recent.take(at)
	if row == nil {
		return guess{}, resource.Result{}, false
	}
	t.forget()
	t.remember(&entry{Row: row, has: needState})
	result, err := step.run(ctx, t, j.actor)
	c, k := t.latest[row.UID], t.catalog.ByPlural(row.Plural())
	// An index may be written only under its row's lock, which a wrong guess does not take.
	return guess{c, t.catalog.Version}, result, err == nil && c != nil && k != nil && !c.mayChangeIndexes(k)
}

// storeGuesses reports which were right, and are now stored. Several may be of one row.
func (s *Store) storeGuesses(ctx context.Context, guesses []guess) ([]bool, error) {
	right := make([]bool, len(guesses))
	return right, s.attempt(ctx, sharedOptions, func(t *tx) error {
		t.queueGuesses(guesses, right)
		return nil
	})
}

// queueGuesses checks the catalog before it has the rows, and so holds the locks that keep their definitions as they are.
// A revision alone would not tell a row from its twin in a database that has been restored.
func (t *tx) queueGuesses(guesses []guess, right []bool) {
	groups := xslices.Map(guesses, func(g guess) int32 { return groupLock(g.after.GroupKind().Group) })
	slices.Sort(groups)
	t.Queue(`SELECT pg_advisory_xact_lock_shared($1, key) FROM unnest($2::int[]) key`, pg.LockSpace, slices.Compact(groups))
	t.QueueRows(`
		WITH written AS (`+setStatuses+`
			FROM (
				SELECT * FROM unnest($1::uuid[], $2::bigint[], $3::timestamptz[], $4::int[], $5::jsonb[], $6::text[], $7::text[], $8::timestamptz[], $9::uuid[])
					WITH ORDINALITY c (uid, revision, updated_at, size, status, health, actor, was, catalog, i) ORDER BY uid) c
			WHERE `+isChanged+` AND r.revision = c.revision - 1 AND r.updated_at = c.was AND c.catalog = (SELECT version FROM resource_store.catalog)
			RETURNING c.i, c.actor, r.*
		), recorded AS (
			INSERT INTO resource_store.pending_changes (type, actor, `+revisedColumns+`, `+copiedColumns+`)
			SELECT '`+string(resource.ChangeStatusUpdated)+`', actor, `+revisedColumns+`, `+copiedColumns+` FROM written)
		SELECT i FROM written`,
		append(statusColumns(xslices.Map(guesses, func(g guess) *change { return g.change })),
			xslices.Map(guesses, func(g guess) string { return g.actor }),
			xslices.Map(guesses, func(g guess) time.Time { return g.before.UpdatedAt }),
			xslices.Map(guesses, func(g guess) pgtype.UUID { return pg.UID(g.catalog) }),
		), func(rows pgx.Rows) error {
			var position int
			if err := rows.Scan(&position); err != nil {
				return err
			}
			right[position-1] = true
			return nil
		})
	t.recorded += len(guesses)
}
