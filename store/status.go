package store

import (
	"cmp"
	"context"

	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/access"
	"github.com/arbor-store/arbor/store/internal/pg"
)

// UpdateStatus replaces the actor's slot under status.controllers, and leaves the others alone.
func (s *Store) UpdateStatus(ctx context.Context, actor resource.Actor, input resource.StatusInput, options ...WriteOption) (resource.Result, error) {
	return write(ctx, s, actor, newStatusStep(actor), input, options)
}

// ClearStatus removes a slot from status.controllers.
func (s *Store) ClearStatus(ctx context.Context, actor resource.Actor, input resource.ClearStatusInput, options ...WriteOption) (resource.Result, error) {
	return write(ctx, s, actor, newClearStatusStep(actor), input, options)
}

type statusStep struct {
	stateTarget
	slot string
	// value is nil to clear the slot.
	value *resource.Document
}

func newStatusStep(actor resource.Actor) func(resource.StatusInput) (*statusStep, error) {
	return func(in resource.StatusInput) (*statusStep, error) {
		g, err := newTarget(in.Ref, in.Revision)
		if err != nil {
			return nil, err
		}
		value, err := parseInput(resource.ParseJSON, in.Status, resource.Pointer("/status/controllers", actor.Slot()))
		err = cmp.Or(err, resource.CheckLimit("bytes in one status slot", value.Size, resource.MaxSlotBytes))
		return &statusStep{stateTarget: stateTarget{target: g}, slot: actor.Slot(), value: &value}, about(in.Ref, err)
	}
}

func newClearStatusStep(actor resource.Actor) func(resource.ClearStatusInput) (*statusStep, error) {
	return func(in resource.ClearStatusInput) (*statusStep, error) {
		g, err := newTarget(in.Ref, nil)
		var v resource.Violations
		v.Text("/slot", in.Slot)
		return &statusStep{stateTarget: stateTarget{target: g}, slot: cmp.Or(in.Slot, actor.Slot())}, cmp.Or(err, v.Err())
	}
}

func (s *statusStep) light() bool { return s.value == nil || len(s.value.Raw) <= maxSharedBytes }

func (s *statusStep) run(ctx context.Context, t *tx, actor resource.Actor) (resource.Result, error) {
	before, err := s.load(ctx, t, actor, access.Rights.CheckControl)
	if err == nil && s.slot != actor.Slot() {
		err = access.RequireOperator(actor, "clear another's status slot")
	}
	if err != nil {
		return resource.Result{}, err
	}
	slots, err := before.Slots()
	if err != nil {
		return resource.Result{}, err
	}
	old, exists := slots[s.slot]
	switch {
	case s.value == nil && !exists, s.value != nil && exists && s.value.Equal(old):
		return unchanged(before), nil
	case s.value == nil:
		delete(slots, s.slot)
	default:
		slots[s.slot] = s.value.Raw
	}
	if err := resource.CheckLimit("status slots on one resource", len(slots), resource.MaxSlots); err != nil {
		return resource.Result{}, about(before.Path, err)
	}
	next := before.Next()
	next.Status = pg.JSON(resource.Status{Controllers: slots})
	return t.save(resource.ChangeStatusUpdated, actor, before, next), nil
}
