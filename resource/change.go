package resource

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
