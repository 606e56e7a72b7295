package resource

import "time"

// ChangeType says what a recorded change did.
type ChangeType string

// The types of change.
const (
	ChangeCreated           ChangeType = "CREATED"
	ChangeUpdated           ChangeType = "UPDATED"
	ChangeStatusUpdated     ChangeType = "STATUS_UPDATED"
	ChangeFinalizersUpdated ChangeType = "FINALIZERS_UPDATED"
	ChangeMarkedForDeletion ChangeType = "MARKED_FOR_DELETION"
	ChangeDeleted           ChangeType = "DELETED"
)

// Change is one committed change to one resource.
type Change struct {
	Type ChangeType `json:"type"`
	At   time.Time  `json:"at"`
	// Actor is the caller's subject, or system:gc.
	Actor string `json:"actor"`
	// Resource is the state just after the change. For a removal, it is the last state with the next revision.
	Resource *Resource `json:"resource"`
	// Cascade is set if the deletion of another resource caused the change.
	Cascade *Cascade `json:"cascade"`
}

// Cascade says how a deletion reached a resource. What the reader may not know is nil.
type Cascade struct {
	// Owner is the parent or owner that passed the deletion on.
	Owner        *Identity    `json:"owner"`
	Relationship Relationship `json:"relationship"`
	Blocking     bool         `json:"blocking"`
	// Origin is the resource whose deletion was asked for, by RequestedBy.
	Origin      *Identity `json:"origin"`
	RequestedBy *string   `json:"requestedBy"`
}

// HistoryFilter selects changes. Every condition that is set must hold.
type HistoryFilter struct {
	// Ref, if it is a path, matches every resource that ever had that path. So does Under.
	Ref   string       `json:"ref,omitzero"`
	Under string       `json:"under,omitzero"`
	Kinds []string     `json:"kinds,omitzero"`
	Types []ChangeType `json:"types,omitzero"`
	// Actor matches Change.Actor or Cascade.RequestedBy.
	Actor string `json:"actor,omitzero"`
	// Since is inclusive, and Until is not.
	Since *time.Time `json:"since,omitzero"`
	Until *time.Time `json:"until,omitzero"`
}
