package client

import (
	"bytes"
	"encoding/json"

	"github.com/arbor-store/arbor/resource"
)

// Object is a resource with its spec as a Go value. Resource.Spec still has the JSON.
type Object[Spec any] struct {
	*resource.Resource
	Spec Spec
}

// Decode reads r's spec by the rules of encoding/json. Numbers that land in an interface value are
// json.Number, so that they keep every digit.
func Decode[Spec any](r *resource.Resource) (*Object[Spec], error) {
	o := &Object[Spec]{Resource: r}
	if err := decodeExact(r.Spec, &o.Spec); err != nil {
		return nil, &resource.Error{Code: resource.Invalid, Message: "the spec of " + r.Path + " does not fit its Go type", Cause: err}
	}
	return o, nil
}

// Status reads one slot of r's status, such as a controller's id. It returns nil if that is empty.
func Status[T any](r *resource.Resource, slot string) (*T, error) {
	var status *T
	slots, err := r.Slots()
	if raw := slots[slot]; err == nil && raw != nil {
		err = decodeExact(raw, &status)
	}
	if err != nil {
		return nil, &resource.Error{Code: resource.Invalid, Message: "the status of " + r.Path + " does not fit its Go type", Cause: err}
	}
	return status, nil
}

// edited returns the resource with the changes that were made to o.Spec.
func (o *Object[Spec]) edited() (*resource.Resource, error) {
	original, err := Decode[Spec](o.Resource)
	if err != nil {
		return nil, err
	}
	before, err := encode(original.Spec)
	if err != nil {
		return nil, err
	}
	after, err := encode(o.Spec)
	if err != nil {
		return nil, err
	}
	r := *o.Resource
	r.Spec = overlay(r.Spec, before, after)
	return &r, nil
}

// overlay makes in stored the changes that lead from before to after. So members that a Go type
// lacks, or would round, stay as they are. An array that has changed is replaced whole.
func overlay(stored, before, after json.RawMessage) json.RawMessage {
	if bytes.Equal(before, after) {
		return stored
	}
	merged, old, changed := members(stored), members(before), members(after)
	if merged == nil || old == nil || changed == nil {
		return after
	}
	for key := range old {
		if changed[key] == nil {
			delete(merged, key)
		}
	}
	for key, value := range changed {
		if value = overlay(merged[key], old[key], value); value != nil {
			merged[key] = value
		}
	}
	raw, _ := encode(merged) // Every member has been parsed.
	return raw
}

// members returns nil unless raw is an object.
func members(raw json.RawMessage) (object map[string]json.RawMessage) {
	_ = json.Unmarshal(raw, &object)
	return object
}
