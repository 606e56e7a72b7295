// Package chaos checks what clients saw of a failing cluster against what its database holds at the
// end. The run that makes such a history is a test behind the build tag cluster: see `make chaos`.
package chaos

import "github.com/arbor-store/arbor/resource"

// History is everything that a run observed.
type History struct {
	Calls []Call
	// Watches holds what each watcher received, over all its connections, from the empty database on.
	Watches [][]Version
	// WatchErrors holds the code of each error that ended a watch.
	WatchErrors []resource.Code
	// Log is the change log, in order, and Rows the resources, once the cluster has come to rest.
	Log  []Record
	Rows []State
	// Uses is the store's own table of the references that restrict, at the same time.
	Uses []Use
	// Tallies is the store's own count of the rows that have each State.Uses, where they have one.
	Tallies map[string]int
	// Quota is the most resources that the capped Organization may hold.
	Quota int
}

// Use is a reference by the uids at its ends.
type Use struct{ User, Target string }

// Version names one revision of one resource.
type Version struct {
	UID      string
	Revision int64
}

// State is a resource at one revision.
type State struct {
	Version
	Parent string
	Owners []string
	// SpecMark and StatusMark are those of the calls that last wrote each.
	SpecMark, StatusMark string
	Tombstone            bool
	// Origin is the uid whose deletion made it a tombstone.
	Origin    string
	Protected bool
	// Blocks has the owners that wait for it.
	Blocks []string
	// Path is what a reference would call it. Uses is the path in its spec that restricts a deletion, if any.
	Path, Uses string
}

// Record is an entry of the change log.
type Record struct {
	State
	Position int64
	Type     string
}

// mark returns that of the call that made the change, if it is of a type that carries one.
func (r Record) mark() string {
	switch r.Type {
	case "CREATED", "UPDATED":
		return r.SpecMark
	case "STATUS_UPDATED":
		return r.StatusMark
	default:
		return ""
	}
}

// Answer is what a caller learned.
type Answer int

// The answers.
const (
	Acknowledged Answer = iota
	// Refused is an error that promises that nothing was kept.
	Refused
	// Unknown is a broken connection, or an error with outcomeUnknown.
	Unknown
)

// Call is one request.
type Call struct {
	// Start and End are nanoseconds on one monotonic clock.
	Start, End int64
	Answer     Answer
	Code       resource.Code
	// Mark is a value that only this call writes, in as many changes as Changes says.
	Mark    string
	Changes int
	// Wrote lists the revisions that the answer named as written. Deleted is the uid of an acknowledged deletion.
	Wrote   []Version
	Deleted string
	// Previewed has the uids that a delete was bound to, its own first.
	Previewed []string
	// Pruned has the paths that a prune took, and Prunable those that only its manager applies and that it did not keep.
	Pruned, Prunable []string
	// Capped means that it writes below the Organization with a quota.
	Capped bool

	// Register is the uid that the call read or updated, if it is one whose history must be linearizable.
	Register string
	// Expected is the revision that an update depended on, or zero.
	Expected int64
	// Revision is the one that was read, written, or named by a conflict. Value is the mark that was read.
	Revision int64
	Value    string
}
