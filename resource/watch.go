package resource

// Watch says what to watch, and from when. With neither After nor Initial, a watch starts now.
type Watch struct {
	Filter WatchFilter `json:"filter"`
	// After is the cursor to start just past.
	After string `json:"after,omitzero"`
	// Initial starts by listing what already matches.
	Initial bool `json:"initial"`
}

// WatchFilter has the conditions of a Filter that a watch can follow.
type WatchFilter struct {
	Kinds         []string `json:"kinds,omitzero"`
	Parent        string   `json:"parent,omitzero"`
	Under         string   `json:"under,omitzero"`
	LabelSelector string   `json:"labelSelector,omitzero"`
}

// Filter returns the Filter that lists what f watches.
func (f WatchFilter) Filter() Filter {
	return Filter{Kinds: f.Kinds, Parent: f.Parent, Under: f.Under, LabelSelector: f.LabelSelector}
}

// Event is one step of a watch.
type Event struct {
	Type EventType
	// Cursor is where to resume. It is empty during the initial listing.
	Cursor string
	// Resource is nil for a bookmark. Other watchers may share it, so it must not be modified.
	Resource *Resource
	// Change is nil for a bookmark, and during the initial listing.
	Change *Change
	// More means that the next event is ready, so that output need not be flushed yet.
	More bool
}

// EventType says what an Event means for the set of resources that match.
type EventType string

// The types of event.
const (
	// EventAdded is for a resource that was created, was listed, or began to match.
	EventAdded EventType = "ADDED"
	// EventModified includes becoming a tombstone.
	EventModified EventType = "MODIFIED"
	EventDeleted  EventType = "DELETED"
	// EventLeft is for a resource that still exists but no longer matches.
	EventLeft EventType = "LEFT"
	// EventBookmark says that nothing is outstanding up to its cursor.
	EventBookmark EventType = "BOOKMARK"
)
