package store

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/access"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// tombstonesPerDelete bounds the dependents that one transaction tombstones, so that nothing is too wide to delete.
const tombstonesPerDelete = 10_000

// Delete deletes a resource, its children and everything that it owns. It tombstones the immediate
// dependents and leaves the rest to the collector. The resource itself is removed at once, unless a
// finalizer or a blocker holds it. If any of that is protected, or is used by a resource that stays, nothing changes.
func (s *Store) Delete(ctx context.Context, actor resource.Actor, input resource.DeleteInput, options ...WriteOption) (resource.Result, error) {
	return write(ctx, s, actor, newDeleteStep, input, options)
}

type deleteStep struct {
	target
	previewDigest string
}

func newDeleteStep(in resource.DeleteInput) (*deleteStep, error) {
	g, err := newTarget(in.Ref, in.Revision)
	return &deleteStep{g, in.PreviewDigest}, err
}

func (s *deleteStep) light() bool { return false }

func (s *deleteStep) plan(p *plan) { p.claimTarget(s.ref, needChange|needRemove) }

func (s *deleteStep) run(ctx context.Context, t *tx, actor resource.Actor) (resource.Result, error) {
	used := t.spender.Memory.Used()
	before, err := s.take(ctx, t, actor)
	if err != nil {
		return resource.Result{}, err
	}
	// Of all that was loaded, only this is kept.
	t.spender.Memory.Rewind(min(used+before.Footprint(), t.spender.Memory.Used()))
	if err := s.checkReach(ctx, t, t.rights(actor), before); err != nil {
		return resource.Result{}, err
	}
	if err := t.checkObstacles(ctx, t.rights(actor), before); err != nil {
		return resource.Result{}, err
	}
	after, err := t.delete(ctx, actor, before)
	if err != nil {
		return resource.Result{}, err
	}
	t.flush()
	t.forget()
	if after == nil {
		return resource.Result{Outcome: resource.Deleted, Before: before.Public()}, nil
	}
	return resource.Result{Outcome: resource.MarkedForDeletion, Before: before.Public(), After: after.Public()}, nil
}

// take returns the row, locked for removal, once its kind's guard has let it go.
func (s *deleteStep) take(ctx context.Context, t *tx, actor resource.Actor) (*table.Row, error) {
	e, err := s.lock(ctx, t, actor, needChange|needRemove, mayDelete)
	if err != nil {
		return nil, err
	}
	if !e.Deleting() {
		if err := t.guard(ctx, e); err != nil {
			return nil, err
		}
	}
	if t.deletedBytes+e.Size > resource.MaxDeletedBytes {
		return e.Bare(), nil
	}
	err = t.loadContent(ctx, e)
	t.deletedBytes += e.Footprint()
	return e.Row, err
}

func mayDelete(a access.Rights, l table.Lineage) error { return a.CheckDelete("delete", l) }

// checkReach refuses a deletion that would take other resources than its preview showed, or some that the actor may not delete.
func (s *deleteStep) checkReach(ctx context.Context, t *tx, a access.Rights, root *table.Row) error {
	if s.previewDigest == "" && a.WritesWholeTrees() {
		return nil
	}
	defer t.spender.Memory.Rewind(t.spender.Memory.Used())
	_, err := t.holdReach(ctx, a, []*table.Row{root}, func(walked []*vertex) error {
		if s.previewDigest != "" && s.previewDigest != digestOf(t.catalog, walked) {
			return conflict(root, "deleting %s would no longer take what its preview showed: preview it again", root.Path)
		}
		return nil
	})
	return err
}

// holdReach is walkDown for rows that are locked for removal, and that the actor must be allowed to delete with all they take. It
// locks those too and looks again, so that none can join unseen before the commit. check may refuse each walk.
func (t *tx) holdReach(ctx context.Context, a access.Rights, roots []*table.Row, check func([]*vertex) error) ([]*vertex, error) {
	locked, used := map[uuid.UUID]bool{}, t.spender.Memory.Used()
	for _, root := range roots {
		locked[root.UID] = true
	}
	for {
		t.spender.Memory.Rewind(used)
		_, walked, err := t.walkDown(ctx, a, roots...)
		if err != nil {
			return nil, err
		}
		if err := cmp.Or(checkReach(a, "delete", nameOf(roots), walked), check(walked)); err != nil {
			return nil, err
		}
		if t.dryRun || !t.lockMore(locked, reachedUIDs(walked), `FOR UPDATE`) {
			return walked, nil
		}
	}
}

func reachedUIDs(vertices []*vertex) []uuid.UUID {
	return xslices.Map(vertices, func(v *vertex) uuid.UUID { return v.uid })
}

// nameOf names the roots of a deletion in a message.
func nameOf(roots []*table.Row) string {
	if len(roots) == 1 {
		return roots[0].Path
	}
	return fmt.Sprintf("%s and %d more", roots[0].Path, len(roots)-1)
}

// walkDown returns the roots and all that their deletion would reach, nearest first.
func (t *tx) walkDown(ctx context.Context, a access.Rights, roots ...*table.Row) (*reach, []*vertex, error) {
	t.flush()
	uids := xslices.Map(roots, func(r *table.Row) uuid.UUID { return r.UID })
	g, err := loadReach(ctx, t.Pipeline, a, uids, toDependents)
	if err != nil {
		return nil, nil, err
	}
	return g, g.walk(xslices.Map(uids, func(uid uuid.UUID) *vertex { return g.byUID[uid] })...), nil
}

// delete returns the tombstone, or nil if nothing holds the row. The row must be locked for removal.
func (t *tx) delete(ctx context.Context, actor resource.Actor, r *table.Row) (*table.Row, error) {
	owner := *r
	if !r.Deleting() {
		owner.Cause = pg.JSON(table.Cause{RequestedBy: actor.Subject, Origin: table.PlaceOf(r)})
	}
	reached, err := t.lockDependents(ctx, []*table.Row{&owner}, tombstonesPerDelete+1, waitForRows)
	if err != nil {
		return nil, err
	}
	holds, err := t.inspectReached(ctx, reached, r)
	if err != nil {
		return nil, err
	}
	// In a full transaction, it is for the collector to find out whether any dependents are left.
	h := holds[r.UID]
	h.unreached = len(reached) > tombstonesPerDelete || t.full() && h.unreached
	if !h.free() && !r.Deleting() {
		r = t.tombstone(actor, r, owner.Cause, h)
	}
	for _, d := range reached[:min(len(reached), tombstonesPerDelete)] {
		t.tombstoneDependent(actor, d, holds[d.dependent.UID])
	}
	if !h.free() {
		return r, nil
	}
	t.remove(actor, r)
	return nil, nil
}
