package chaos

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/arbor-store/arbor/resource"
)

// Check is one property of a history. It returns the first violation.
type Check func(*History) error

// Checks are all the properties, by name.
var Checks = map[string]Check{
	"no acknowledged write was lost":   noWriteLost,
	"no orphan exists":                 noOrphan,
	"no cycle ever existed":            noCycle,
	"every deletion finished":          deletionsFinished,
	"deletions kept to their previews": previewsHeld,
	"protection held":                  protectionHeld,
	"no reference dangled":             noReferenceDangled,
	"nothing in use was deleted":       nothingInUseDeleted,
	"users went first":                 usersWentFirst,
	"no circle of waits ever existed":  noCircle,
	"the quota held":                   quotaHeld,
	"the tallies added up":             talliesAddUp,
	"prunes kept to their own":         prunesKeptToTheirOwn,
	"every change has one record":      oneRecordPerChange,
	"every call took effect as told":   effectsAsTold,
	"no watcher missed a change":       watchersSawAll,
	"updates were linearizable":        linearizable,
	"every error was a fitting one":    errorsFit,
}

func noWriteLost(h *History) error {
	logged := map[Version]Record{}
	for _, r := range h.Log {
		logged[r.Version] = r
	}
	for _, c := range h.Calls {
		for _, v := range c.Wrote {
			if r, ok := logged[v]; !ok || r.mark() != c.Mark {
				return fmt.Errorf("%v was acknowledged with the mark %q, and the log has %+v", v, c.Mark, r)
			}
		}
	}
	return nil
}

func (h *History) rowsByUID() map[string]State {
	rows := map[string]State{}
	for _, row := range h.Rows {
		rows[row.UID] = row
	}
	return rows
}

// needs returns the parent, if there is one, and the owners.
func (s State) needs() []string {
	if s.Parent == "" {
		return s.Owners
	}
	return append([]string{s.Parent}, s.Owners...)
}

func noOrphan(h *History) error {
	rows := h.rowsByUID()
	for _, row := range h.Rows {
		for _, uid := range row.needs() {
			if _, ok := rows[uid]; !ok {
				return fmt.Errorf("%s has outlived its parent or owner %s", row.UID, uid)
			}
		}
	}
	return nil
}

// noCycle replays the log, since a cycle may be broken again before the end.
func noCycle(h *History) error {
	edges := map[string][]string{}
	for _, r := range h.Log {
		if edges[r.UID] = r.needs(); r.Type == "DELETED" {
			delete(edges, r.UID)
		}
		seen := map[string]bool{}
		for next := slices.Clone(edges[r.UID]); len(next) > 0; next = next[1:] {
			if next[0] == r.UID {
				return fmt.Errorf("%v closes a cycle", r.Version)
			}
			if !seen[next[0]] {
				seen[next[0]], next = true, append(next, edges[next[0]]...)
			}
		}
	}
	return nil
}

func deletionsFinished(h *History) error {
	for _, row := range h.Rows {
		if row.Tombstone {
			return fmt.Errorf("%s is still a tombstone", row.UID)
		}
	}
	rows := h.rowsByUID()
	for _, c := range h.Calls {
		if _, ok := rows[c.Deleted]; ok {
			return fmt.Errorf("%s was deleted, and is still there", c.Deleted)
		}
	}
	return nil
}

func previewsHeld(h *History) error {
	previewed := map[string][]string{}
	for _, c := range h.Calls {
		if c.Answer == Acknowledged && c.Previewed != nil {
			previewed[c.Deleted] = c.Previewed
		}
	}
	for _, r := range h.Log {
		if shown := previewed[r.Origin]; shown != nil && !slices.Contains(shown, r.UID) {
			return fmt.Errorf("deleting %s took %s, which its preview did not show", r.Origin, r.UID)
		}
	}
	return nil
}

// oneRecordPerChange requires each revision once and in order, and that the log adds up to the rows.
func oneRecordPerChange(h *History) error {
	last := map[string]Record{}
	for i, r := range h.Log {
		before := last[r.UID]
		switch {
		case r.Position != int64(i+1):
			return fmt.Errorf("record %d has position %d", i+1, r.Position)
		case r.Revision != before.Revision+1, (r.Type == "CREATED") != (r.Revision == 1), before.Type == "DELETED",
			r.Type == "MARKED_FOR_DELETION" && before.Tombstone:
			return fmt.Errorf("%+v follows %+v", r, before)
		}
		last[r.UID] = r
	}
	for _, row := range h.Rows {
		if r := last[row.UID]; r.Type == "DELETED" || !reflect.DeepEqual(r.State, row) {
			return fmt.Errorf("the row %+v has the last record %+v", row, r)
		}
		delete(last, row.UID)
	}
	for uid, r := range last {
		if r.Type != "DELETED" {
			return fmt.Errorf("%s is gone without a record", uid)
		}
	}
	return nil
}

// byMark returns the records that each call left.
func (h *History) byMark() map[string][]Record {
	records := map[string][]Record{}
	for _, r := range h.Log {
		if mark := r.mark(); mark != "" {
			records[mark] = append(records[mark], r)
		}
	}
	return records
}

// effectsAsTold requires all of an acknowledged call's changes, none of a refused one's, and all or none of any other's.
func effectsAsTold(h *History) error {
	records := h.byMark()
	for _, c := range h.Calls {
		count := len(records[c.Mark])
		all, none := count == c.Changes && c.Answer != Refused, count == 0 && c.Answer != Acknowledged
		if !all && !none {
			return fmt.Errorf("%+v left %d records", c, count)
		}
	}
	return nil
}

func watchersSawAll(h *History) error {
	for w, events := range h.Watches {
		for i, r := range h.Log[:min(len(h.Log), len(events))] {
			if events[i] != r.Version {
				return fmt.Errorf("watcher %d got %v where the log has %v, at position %d", w, events[i], r.Version, r.Position)
			}
		}
		if len(events) != len(h.Log) {
			return fmt.Errorf("watcher %d got %d events for %d records", w, len(events), len(h.Log))
		}
	}
	return nil
}

// errorsFit allows what racing callers and failures can cause, which leaves out INTERNAL and CURSOR_EXPIRED.
func errorsFit(h *History) error {
	fitting := []resource.Code{"", resource.Unavailable, resource.NotFound, resource.Conflict, resource.Terminating, resource.Invalid, resource.Protected, resource.InUse}
	for _, c := range h.Calls {
		pastQuota := c.Capped && c.Code == resource.TooLarge
		if !slices.Contains(fitting, c.Code) && !pastQuota {
			return fmt.Errorf("a caller saw %w: %+v", c.Code, c)
		}
	}
	for _, code := range h.WatchErrors {
		if code != resource.Unavailable {
			return fmt.Errorf("a watch ended with %w", code)
		}
	}
	return nil
}
