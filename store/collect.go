package store

import (
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

const (
	hintsPerPass      = 1000
	tombstonesPerPass = 5000
	// smallPass is how many rows a pass may have touched and still go on.
	smallPass = 32
)

// Progress is what one pass of the collector did.
type Progress struct {
	Marked, Removed int
	// Settled counts the queued rows that need no further look.
	Settled int
	// Rebuilt means that it went through some resources of a kind whose references have changed.
	Rebuilt bool
}

// Idle reports whether nothing could move, so that another pass had better wait.
func (p Progress) Idle() bool { return p == Progress{} }

// Collect makes a bounded pass, or two at once, over the queue of tombstones that may be able to move. Stuck ones
// are not in the queue, so any number of them costs nothing. Racing another collector is safe: row
// locks, not leadership, keep the cascade correct.
func (s *Store) Collect(ctx context.Context) (Progress, error) {
	var queued int
	var rebuilding bool
	err := s.read(ctx, collector, func(r *reader) error {
		r.QueueRow(`
			SELECT count(*), EXISTS (SELECT FROM resource_store.rebuilds WHERE plural > '')
			FROM (SELECT FROM resource_store.collection_hints ORDER BY id LIMIT $1) oldest`, []any{hintsPerPass}, &queued, &rebuilding)
		return nil
	})
	var progress Progress
	if err == nil && queued > 0 {
		progress, err = s.collectQueued(ctx, queued)
	}
	if err == nil && rebuilding {
		// A busy row only puts the batch off.
		progress.Rebuilt, err = s.rebuild(ctx, false)
		if pg.RaceOf(err) != pg.NoRace {
			err = nil
		}
	}
	return progress, err
}

// collectQueued shares a long queue between two passes, which race as two collectors would. Neither waits for the other's rows.
func (s *Store) collectQueued(ctx context.Context, queued int) (Progress, error) {
	if queued < leastToHalve {
		return s.collectOldest(ctx, hintsPerPass, waitForRows)
	}
	did, err := inHalves(ctx, func(ctx context.Context, _ int) (Progress, error) {
		return s.collectOldest(ctx, (queued+1)/2, skipBusyRows)
	})
	return Progress{
		Marked: did[0].Marked + did[1].Marked, Removed: did[0].Removed + did[1].Removed, Settled: did[0].Settled + did[1].Settled,
	}, s.pool.Translate(ctx, err)
}

func (s *Store) collectOldest(ctx context.Context, hints int, lock rowLock) (Progress, error) {
	var p *pass
	err := s.transact(ctx, work{subject: collector.Subject, goRound: func() { lock = skipBusyRows }, body: func(t *tx) error {
		p = &pass{tx: t, lock: lock}
		return p.run(ctx, hints)
	}})
	if err != nil {
		return Progress{}, err
	}
	return p.Progress, nil
}

// Queued receives after a write through this Store has given Collect work, so that a collector in the
// same process need not wait for its next poll. It is for one receiver.
func (s *Store) Queued() <-chan struct{} { return s.hinted }

func (s *Store) noteQueued() {
	select {
	case s.hinted <- struct{}{}:
	default:
	}
}

// TryCollect moves one tombstone a step toward removal, as Collect would. A live resource is
// Unchanged. Repeating it is safe.
func (s *Store) TryCollect(ctx context.Context, uid uuid.UUID) (resource.Result, error) {
	var result resource.Result
	err := s.transact(ctx, workOf(ctx, collector, nil, func(t *tx) error {
		e, err := t.locate(ctx, resource.Ref{UID: uid}, needChange|needRemove, "")
		if err == nil {
			err = t.loadContent(ctx, e)
		}
		if err != nil {
			return err
		}
		result = unchanged(e.Row)
		if !e.Deleting() {
			return nil
		}
		p := &pass{tx: t, lock: waitForRows}
		remaining, err := p.advance(ctx, []*table.Row{e.Row}, map[uuid.UUID]bool{uid: true})
		result.Outcome, result.After = resource.Deleted, nil
		if len(remaining) > 0 {
			result.Outcome, result.After = resource.MarkedForDeletion, remaining[0].Public()
		}
		return err
	}))
	if err != nil {
		return resource.Result{}, err
	}
	return result, nil
}

// pass is one transaction of the collector.
type pass struct {
	*tx
	Progress
	// lock is for the dependents that could not be taken for removal.
	lock rowLock
}

// run works on the oldest hints. While that leaves only a few new ones, it goes on with those, so
// that a long chain does not cost two commits for each link.
func (p *pass) run(ctx context.Context, limit int) error {
	hints, err := p.takeHints(ctx, limit)
	for round := 1; err == nil; round++ {
		before := p.Progress
		var tombstones []*table.Row
		if tombstones, err = p.lockTombstones(ctx, hints); err == nil {
			_, err = p.advance(ctx, tombstones, hints)
		}
		if p.Progress == before || len(p.hints) == 0 || p.Marked+p.Removed+len(p.hints) > smallPass || round == smallPass || p.full() {
			break
		}
		hints, p.hints = p.hints, nil
	}
	return err
}

// takeHints takes the oldest hints, and says for each row whether it may have live dependents.
func (p *pass) takeHints(ctx context.Context, limit int) (map[uuid.UUID]bool, error) {
	cascading := map[uuid.UUID]bool{}
	err := p.query(ctx, `
		DELETE FROM resource_store.collection_hints
		WHERE id = ANY(ARRAY(SELECT id FROM resource_store.collection_hints ORDER BY id LIMIT $1 FOR UPDATE SKIP LOCKED))
		RETURNING uid, cascading`,
		[]any{limit}, func(rows pgx.Rows) error {
			var uid [16]byte
			var c bool
			err := rows.Scan(&uid, &c)
			cascading[uid] = cascading[uid] || c
			return err
		})
	return cascading, err
}

// lockTombstones returns the tombstones among the hinted rows, locked for removal. It drops the hints
// of live rows, whose deletion will queue them again. It requeues those of busy rows, and of rows that
// the pass has no room for.
func (p *pass) lockTombstones(ctx context.Context, cascading map[uuid.UUID]bool) ([]*table.Row, error) {
	// The test is spelled so that the index of tombstones, which may be long, cannot serve it.
	const isHinted = ` FROM resource_store.resources r WHERE r.uid = ANY($1) AND num_nonnulls(r.deletion_timestamp) = 1`
	hinted := xslices.Map(slices.Collect(maps.Keys(cascading)), pg.UID)
	var tombstones []*table.Row
	busy := map[uuid.UUID]bool{}
	p.queueUIDs(`SELECT r.uid`+isHinted, hinted, busy)
	err := p.query(ctx, `SELECT `+cascadeFields.List()+isHinted+` FOR UPDATE SKIP LOCKED`, []any{hinted}, func(rows pgx.Rows) error {
		tombstone, err := cascadeFields.Scan(rows)
		if err == nil && p.makeRoom(tombstone) {
			tombstones = append(tombstones, tombstone)
			delete(busy, tombstone.UID)
		}
		return err
	})
	for uid := range busy {
		p.hint(uid, cascading[uid])
	}
	p.Settled += len(cascading) - len(busy) - len(tombstones)
	return tombstones, err
}

// advance passes the deletion of tombstones on to their dependents, removes those that nothing
// holds, and returns the rest.
func (p *pass) advance(ctx context.Context, tombstones []*table.Row, cascading map[uuid.UUID]bool) ([]*table.Row, error) {
	holds, err := p.inspect(ctx, tombstones, cascading)
	if err != nil {
		return nil, err
	}
	for _, lock := range []rowLock{takeIdleRows, p.lock} {
		owners := slices.DeleteFunc(slices.Clone(tombstones), func(r *table.Row) bool { return !holds[r.UID].unreached })
		if len(owners) == 0 {
			break
		}
		for _, owner := range owners {
			cascading[owner.UID] = true
		}
		if err := p.cascade(ctx, owners, lock); err != nil {
			return nil, err
		}
		if p.Marked == tombstonesPerPass {
			// The owners stay queued, and the next pass starts by inspecting them, which is slow for one with many dependents.
			break
		}
		if holds, err = p.inspect(ctx, tombstones, cascading); err != nil {
			return nil, err
		}
	}
	var remaining []*table.Row
	for _, tombstone := range tombstones {
		if after := p.settle(tombstone, holds[tombstone.UID]); after != nil {
			remaining = append(remaining, after)
		}
	}
	return remaining, nil
}

// cascade tombstones live dependents. One that is idle and that nothing holds is removed in the same breath.
func (p *pass) cascade(ctx context.Context, owners []*table.Row, lock rowLock) error {
	// The owners may have filled the pass, and it must still move on.
	earlier := p.copiedBytes
	p.copiedBytes = 0
	defer func() { p.copiedBytes += earlier }()
	reached, err := p.lockDependents(ctx, owners, tombstonesPerPass-p.Marked, lock)
	if err != nil {
		return err
	}
	holds, err := p.inspectReached(ctx, reached)
	if err != nil {
		return err
	}
	for _, d := range reached {
		h := holds[d.dependent.UID]
		tombstone := p.tombstoneDependent(collector, d, h)
		p.Marked++
		if lock == takeIdleRows && h.free() {
			p.remove(collector, tombstone)
			p.Removed++
		}
	}
	return nil
}

// settle removes a tombstone, or else makes its cascade finalizer true to its blockers and returns it.
func (p *pass) settle(tombstone *table.Row, h hold) *table.Row {
	if h.free() {
		p.remove(collector, tombstone)
		p.Removed++
		return nil
	}
	if h.unreached {
		p.hint(tombstone.UID, true)
	} else {
		p.Settled++
	}
	if h.shownBy(tombstone) {
		return tombstone
	}
	next := tombstone.Next()
	next.Finalizers = h.finalizers(tombstone)
	p.stage(resource.ChangeFinalizersUpdated, collector, tombstone, next)
	return next
}
