package store

import (
	"context"

	"github.com/google/uuid"

	"github.com/arbor-store/arbor/resource"
)

// Apply creates the resource, or updates the live one that has its name. It is Terminating for one
// that is about to vanish.
func (s *Store) Apply(ctx context.Context, actor resource.Actor, input resource.ApplyInput, options ...WriteOption) (resource.Result, error) {
	return write(ctx, s, actor, newApplyStep, input, options)
}

type applyStep struct {
	*createStep
	uid      *uuid.UUID
	revision *int64
}

func newApplyStep(in resource.ApplyInput) (*applyStep, error) {
	create, err := newCreateStep(in.CreateInput)
	s := &applyStep{createStep: create, revision: in.Revision}
	switch {
	case err != nil:
		return nil, err
	case len(in.Spec) == 0:
		return nil, about(in.Name, resource.Invalidf("/spec", "is required"))
	case in.UID != "":
		uid, err := uuid.Parse(in.UID)
		if err != nil {
			return nil, about(in.Name, resource.Invalidf("/metadata/uid", "%.80q is not a uid", in.UID))
		}
		s.uid = &uid
	}
	return s, nil
}

func (s *applyStep) plan(p *plan) { s.planFor(p, needChange) }

func (s *applyStep) run(ctx context.Context, t *tx, actor resource.Actor) (resource.Result, error) {
	k, parent, err := s.place(ctx, t, actor)
	if err != nil {
		return resource.Result{}, err
	}
	e, err := t.find(ctx, parent.below(k, s.name), needChange)
	switch {
	case err != nil:
		return resource.Result{}, err
	case e == nil && s.uid == nil && s.revision == nil:
		return s.createStep.run(ctx, t, actor)
	case e == nil:
		return resource.Result{}, resource.Errorf(resource.NotFound, "%s does not exist: leave out uid and revision to create it", newRow(k, parent, s.name).Path)
	case s.uid != nil && *s.uid != e.UID:
		return resource.Result{}, conflict(e.row, "%s has the uid %s, not %s: it is another resource of the same name", e.Path, e.UID, s.uid)
	case e.Deleting(), parent != nil && parent.tombstoneAtOrAbove() != "":
		return resource.Result{}, resource.Errorf(resource.Terminating, "%s is being deleted: wait until it is gone, then apply again", e.Path)
	}
	if err := checkRevision(e.row, s.revision); err != nil {
		return resource.Result{}, err
	}
	return t.replace(ctx, actor, e.row, &s.content)
}
