package store

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/access"
	"github.com/arbor-store/arbor/store/internal/catalog"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/schema"
	"github.com/arbor-store/arbor/store/internal/table"
)

// txOptions say how a transaction begins and ends.
type txOptions struct {
	// subject is whose share of the pool the transaction runs on.
	subject string
	dryRun  bool
	// shared means that the steps are those of several callers.
	shared bool
	// patience is the longest wait for any one lock, or 0 for no limit.
	patience time.Duration
	// validation bounds that of each spec.
	validation schema.Limit
}

// tx is one run of a transaction. It sends nothing until an answer is needed.
type tx struct {
	pg.Tx
	txOptions
	store   *Store
	spender table.Spender
	catalog *catalog.Catalog
	// changedCatalog means that catalog may hold what others cannot see yet.
	changedCatalog bool
	// replan means that the steps to come were planned before that change.
	replan bool
	// removedOrganization means that one is gone here, which others can still see.
	removedOrganization bool
	// startedRebuild means that a definition has changed what is derived from stored specs.
	startedRebuild bool
	// unbound is not nil while references are looked up only later, so that the order of operations does not matter to them.
	unbound *unbound
	workingSet
	staging
	// hints maps a row for the collector to look at to whether it may have live dependents.
	hints map[uuid.UUID]bool
	// managers has those of the rows that have been asked about.
	managers    map[uuid.UUID]managers
	growth      map[table.Lineage]growth
	audit       []auditEntry
	copiedBytes int
	// deletedBytes counts the rows that deletes have returned with their content.
	deletedBytes int
	// recorded counts the records that are queued or sent.
	recorded int
}

// attempt runs body in a transaction, once.
func (s *Store) attempt(ctx context.Context, options txOptions, body func(*tx) error) error {
	begun, err := s.pool.Begin(ctx, options.subject, options.patience)
	if err != nil {
		return err
	}
	defer begun.Close(ctx)

	t := &tx{Tx: begun, txOptions: options, store: s, catalog: s.catalog.Load()}
	t.forget()
	if !t.shared {
		t.spender = table.SpenderOf(ctx)
	}
	used := t.spender.Memory.Used()
	if err = body(t); err == nil {
		err = t.finish(ctx)
	}
	if err != nil {
		t.spender.Memory.Rewind(used)
	}
	return err
}

func (t *tx) finish(ctx context.Context) error {
	t.flush()
	if err := t.checkQuotas(ctx); err != nil {
		return err
	}
	t.queueHints()
	if t.dryRun {
		t.Queue(`ROLLBACK`)
		return t.Send(ctx)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	cached := t.store.catalog.Load()
	if err := t.store.changes.Commit(ctx, t.Tx, t.recorded, t.patience != 0); err != nil {
		return err
	}
	// A pass of the collector that only requeues busy rows must not wake it again.
	if len(t.hints) > 0 && t.recorded > 0 {
		t.store.noteQueued()
	}
	if t.changedCatalog {
		// Later steps may have loaded it. If the last write is missing from it, its version is not current either.
		t.store.catalog.CompareAndSwap(cached, t.catalog)
	}
	t.store.logAudit(ctx, t.audit)
	return nil
}

// query runs a statement that sees everything staged so far, after whatever is queued.
func (t *tx) query(ctx context.Context, sql string, args []any, each func(pgx.Rows) error) error {
	t.flush()
	t.QueueRows(sql, args, each)
	return t.Send(ctx)
}

// queueUIDs queues such a statement, of the uids $1, and adds the uids that it returns to a set.
func (t *tx) queueUIDs(sql string, uids []pgtype.UUID, found map[uuid.UUID]bool) {
	t.flush()
	t.QueueRows(sql, []any{uids}, func(rows pgx.Rows) error {
		var uid [16]byte
		err := rows.Scan(&uid)
		found[uid] = true
		return err
	})
}

func (t *tx) rights(actor resource.Actor) access.Rights {
	if t.dryRun {
		return access.Of(t.catalog, actor).Planning()
	}
	return access.Of(t.catalog, actor)
}
