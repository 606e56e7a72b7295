package controller

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/arbor-store/arbor/resource"
)

// enqueue queues whatever a change concerns.
func (r *runner[Spec]) enqueue(before, after *resource.Resource) {
	if after != nil && after.Plural() == r.plural && (before == nil || !r.isEcho(before, after)) {
		r.queue.Add(after.UID)
	}
	for _, state := range []*resource.Resource{before, after} {
		if state == nil || !slices.Contains(r.owned, state.Plural()) {
			continue
		}
		for _, owner := range state.OwnerReferences {
			r.enqueueOwner(owner.UID)
		}
		if state.ParentUID != nil {
			r.enqueueOwner(*state.ParentUID)
		}
	}
}

// enqueueOwner may pass over an owner that the mirror lacks, since that is queued when it arrives.
func (r *runner[Spec]) enqueueOwner(uid uuid.UUID) {
	if owner := r.mirror.Get(uid); owner != nil && owner.Plural() == r.plural {
		r.queue.Add(uid)
	}
}

// isEcho reports whether all that happened is that the controller, in this replica or another, set
// its status or added its finalizer. To reconcile for that would loop on any status that has a time in it.
func (r *runner[Spec]) isEcho(before, after *resource.Resource) bool {
	finalizers := after.Finalizers
	if !before.HasFinalizer(r.Finalizer) {
		finalizers = slices.DeleteFunc(slices.Clone(finalizers), func(f string) bool { return f == r.Finalizer })
	}
	return before.Generation == after.Generation && before.APIVersion == after.APIVersion &&
		before.Revision < after.Revision && before.Deleting() == after.Deleting() &&
		maps.Equal(before.Labels, after.Labels) && maps.Equal(before.Annotations, after.Annotations) &&
		slices.Equal(before.OwnerReferences, after.OwnerReferences) && slices.Equal(before.Finalizers, finalizers) &&
		r.onlyOwnSlotSet(slots(before), slots(after))
}

func (r *runner[Spec]) onlyOwnSlotSet(before, after map[string]json.RawMessage) bool {
	if after[r.slot] != nil {
		delete(before, r.slot)
		delete(after, r.slot)
	}
	return maps.EqualFunc(before, after, sameJSON)
}

func slots(r *resource.Resource) map[string]json.RawMessage {
	slots, _ := r.Slots() // The server writes nothing else.
	return slots
}

func sameJSON(a, b json.RawMessage) bool {
	if bytes.Equal(a, b) {
		return true
	}
	doc, err := resource.ParseJSON(a, "")
	return err == nil && doc.Equal(b)
}
