package store

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/access"
	"github.com/arbor-store/arbor/store/internal/table"
)

// UpdateFinalizers removes, then adds, finalizers. A tombstone that loses its last one is left for
// the collector.
func (s *Store) UpdateFinalizers(ctx context.Context, actor resource.Actor, input resource.FinalizersInput, options ...WriteOption) (resource.Result, error) {
	return write(ctx, s, actor, newFinalizersStep, input, options)
}

type finalizersStep struct {
	stateTarget
	add, remove []string
}

func newFinalizersStep(in resource.FinalizersInput) (*finalizersStep, error) {
	g, err := newTarget(in.Ref, in.Revision)
	if err != nil {
		return nil, err
	}
	var v resource.Violations
	for i, finalizer := range in.Remove {
		v.Finalizer("/remove/"+strconv.Itoa(i), finalizer)
	}
	add, err := newFinalizers("/metadata/finalizers", in.Add)
	return &finalizersStep{stateTarget: stateTarget{target: g}, add: add, remove: slices.Clone(in.Remove)}, about(in.Ref, cmp.Or(err, v.Err()))
}

// newFinalizers checks finalizers to add, and drops repeats.
func newFinalizers(at string, finalizers []string) ([]string, error) {
	if err := checkFinalizerCount(finalizers); err != nil {
		return nil, err
	}
	var v resource.Violations
	for i, finalizer := range finalizers {
		v.Finalizer(at+"/"+strconv.Itoa(i), finalizer)
	}
	return with(nil, finalizers...), v.Err()
}

func checkFinalizerCount(finalizers []string) error {
	return resource.CheckLimit("finalizers on one resource", len(finalizers), resource.MaxEntries)
}

func (s *finalizersStep) light() bool { return true }

func (s *finalizersStep) run(ctx context.Context, t *tx, actor resource.Actor) (resource.Result, error) {
	before, err := s.load(ctx, t, actor, func(a access.Rights, l table.Lineage) error {
		return cmp.Or(a.CheckFinalizers(l, slices.Concat(s.add, s.remove)), a.CheckControl(l))
	})
	if err != nil {
		return resource.Result{}, err
	}
	next := before.Next()
	next.Finalizers = with(without(before.Finalizers, without(s.remove, s.add...)...), s.add...)
	if gained := without(next.Finalizers, before.Finalizers...); len(gained) > 0 {
		if before.Deleting() {
			return resource.Result{}, resource.Errorf(resource.Terminating, "%s is being deleted, and cannot gain the finalizer %s", before.Path, gained[0])
		}
		if err := checkFinalizerCount(next.Finalizers); err != nil {
			return resource.Result{}, about(before.Path, err)
		}
	}
	if slices.Equal(next.Finalizers, before.Finalizers) {
		return unchanged(before), nil
	}
	return t.saveFinalizers(actor, before, next), nil
}

func (t *tx) saveFinalizers(actor resource.Actor, before, next *table.Row) resource.Result {
	for _, finalizer := range without(before.Finalizers, next.Finalizers...) {
		if actor.Role != resource.RoleController || resource.FinalizerController(finalizer) != actor.Subject {
			t.audit = append(t.audit, finalizerRemoved{actor: actor, from: before, finalizer: finalizer})
		}
	}
	result := t.save(resource.ChangeFinalizersUpdated, actor, before, next)
	if before.Deleting() {
		t.hint(before.UID, false)
	}
	return result
}

// with returns a new list that also has the items, each once.
func with(list []string, items ...string) []string {
	list = append([]string{}, list...)
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// without returns a new list that lacks the items.
func without(list []string, items ...string) []string {
	return slices.DeleteFunc(with(list), func(item string) bool { return slices.Contains(items, item) })
}
