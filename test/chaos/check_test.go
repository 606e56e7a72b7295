package chaos

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/resource"
)

// soundHistory has a register r, whose second update was never answered, and its child c, which was deleted.
// For one revision r was protected, and c used r.
func soundHistory() *History {
	r := func(revision int64, mark string) State {
		return State{Version: Version{"r", revision}, SpecMark: mark, Path: "rs/r", Protected: revision == 2}
	}
	c := func(revision int64) State {
		return State{Version: Version{"c", revision}, Parent: "r", SpecMark: "child", Tombstone: revision > 1, Path: "cs/r/c", Uses: "rs/r"}
	}
	h := &History{
		Log: []Record{
			{r(1, ""), 1, "CREATED"},
			{r(2, "a"), 2, "UPDATED"},
			{r(3, "b"), 3, "UPDATED"},
			{c(1), 4, "CREATED"},
			{c(2), 5, "MARKED_FOR_DELETION"},
			{c(3), 6, "DELETED"},
		},
		Rows: []State{r(3, "b")},
		Calls: []Call{
			{Start: 0, End: 1, Register: "r", Mark: "a", Changes: 1, Expected: 1, Revision: 2, Wrote: []Version{{"r", 2}}},
			{Start: 2, End: 3, Register: "r", Mark: "b", Changes: 1, Answer: Unknown},
			{Start: 4, End: 5, Register: "r", Revision: 2, Value: "a"},
			{Start: 6, End: 7, Register: "r", Revision: 3, Value: "b"},
			{Start: 8, End: 9, Register: "r", Mark: "stale", Changes: 1, Expected: 2, Revision: 3, Answer: Refused, Code: resource.Conflict},
			{Start: 8, End: 9, Register: "r", Mark: "never", Changes: 1, Answer: Unknown},
			{Mark: "child", Changes: 1, Wrote: []Version{{"c", 1}}},
			{Deleted: "c", Previewed: []string{"c"}, Wrote: []Version{{"c", 2}}},
		},
		Watches:     make([][]Version, 1),
		WatchErrors: []resource.Code{resource.Unavailable},
	}
	for _, record := range h.Log {
		h.Watches[0] = append(h.Watches[0], record.Version)
	}
	return h
}

var forgeries = map[string]map[string]func(*History){
	"no acknowledged write was lost": {
		"its record is missing":       func(h *History) { h.Log = slices.Delete(h.Log, 1, 2) },
		"another took its revision":   func(h *History) { h.Log[1].SpecMark = "other" },
		"a tombstone was never there": func(h *History) { h.Log = h.Log[:4] },
	},
	"no orphan exists": {
		"the parent is gone": func(h *History) { h.Rows[0].Parent = "gone" },
		"an owner is gone":   func(h *History) { h.Rows[0].Owners = []string{"gone"} },
	},
	"no cycle ever existed": {
		"a child owned its parent": func(h *History) { h.Log[2].Owners = []string{"c"} },
		"a resource owned itself":  func(h *History) { h.Log[1].Owners = []string{"r"} },
	},
	"every deletion finished": {
		"a tombstone is left": func(h *History) { h.Rows[0].Tombstone = true },
		"the resource lives":  func(h *History) { h.Calls[7].Deleted = "r" },
	},
	"deletions kept to their previews": {
		"one took what it did not show": func(h *History) { h.Log[2].Origin = "c" },
	},
	"protection held": {
		"a protected resource was marked":  func(h *History) { h.Log[4].Protected = true },
		"a protected resource was removed": func(h *History) { h.Log[5].Protected = true },
		"one was put below a tombstone":    func(h *History) { h.Log[2].Tombstone, h.Log[3].Protected = true, true },
	},
	"no reference dangled": {
		"its target never existed":      func(h *History) { h.Log[3].Uses = "rs/other" },
		"its target is gone at the end": func(h *History) { h.Rows[0].Uses, h.Uses = "cs/r/c", []Use{{"r", "c"}} },
		"the table lacks it":            func(h *History) { h.Rows = append(h.Rows, h.Log[3].State) },
		"the table has kept it":         func(h *History) { h.Uses = []Use{{"c", "r"}} },
	},
	"nothing in use was deleted": {
		"its user stays":            func(h *History) { h.Log[2].Uses = "cs/r/c" },
		"a tombstone gained a user": func(h *History) { h.Log[2].Tombstone, h.Log[3].Parent = true, "" },
	},
	"users went first": {
		"a user was still a tombstone": func(h *History) { h.Log[5] = Record{h.Log[2].State, 6, "DELETED"} },
	},
	"no circle of waits ever existed": {
		"a parent used its child":     func(h *History) { h.Log[2].Uses, h.Log[3].Uses = "cs/r/c", "" },
		"a resource blocked its user": func(h *History) { h.Log[2].Blocks, h.Log[3].Parent = []string{"c"}, "" },
	},
	"the quota held": {
		"it was passed for a while": func(h *History) { h.Log[3].Path = "widgets/" + capped + "/c" },
	},
	"the tallies added up": {
		"a row is not counted":       func(h *History) { h.Rows[0].Uses = "rs/r" },
		"a removed row still counts": func(h *History) { h.Tallies = map[string]int{"rs/r": 1} },
	},
	"prunes kept to their own": {
		"one took another's": func(h *History) { h.Calls[7].Pruned = []string{"cs/r/c"} },
	},
	"every change has one record": {
		"a revision repeats":       func(h *History) { h.Log[1].Revision = 1 },
		"a position is skipped":    func(h *History) { h.Log[5].Position++ },
		"a removal has no record":  func(h *History) { h.Log = h.Log[:5] },
		"a row has moved on":       func(h *History) { h.Rows[0].Revision++ },
		"a tombstone is set twice": func(h *History) { h.Log[3].Tombstone = true },
	},
	"every call took effect as told": {
		"a refused write was kept":  func(h *History) { h.Calls[1].Answer = Refused },
		"a write was done twice":    func(h *History) { h.Log[2].SpecMark = "a" },
		"half a transaction stayed": func(h *History) { h.Calls[1].Changes = 2 },
		"a write left nothing":      func(h *History) { h.Calls[5].Answer = Acknowledged },
	},
	"no watcher missed a change": {
		"one is skipped":      func(h *History) { h.Watches[0] = slices.Delete(h.Watches[0], 2, 3) },
		"one is repeated":     func(h *History) { h.Watches[0] = append(h.Watches[0], h.Watches[0][5]) },
		"the last is missing": func(h *History) { h.Watches[0] = h.Watches[0][:5] },
	},
	"updates were linearizable": {
		"a read is stale":              func(h *History) { h.Calls[2].Start, h.Calls[2].End = 10, 11 },
		"a read is from the future":    func(h *History) { h.Calls[1].Start = 20 },
		"a read saw what was not kept": func(h *History) { h.Calls[3].Value = "never" },
		"a stale update won":           func(h *History) { h.Calls[1].Expected = 1 },
		"a current update conflicted":  func(h *History) { h.Calls[4].Expected = 3 },
	},
	"every error was a fitting one": {
		"a caller saw INTERNAL": func(h *History) { h.Calls[4].Code = resource.Internal },
		"a cursor expired":      func(h *History) { h.WatchErrors[0] = resource.CursorExpired },
	},
}

func TestEachCheckPassesASoundHistoryAndFailsAForgedOne(t *testing.T) {
	for name, check := range Checks {
		t.Run(name, func(t *testing.T) {
			require.NoError(t, check(soundHistory()))
			require.NotEmpty(t, forgeries[name])
			for what, forge := range forgeries[name] {
				h := soundHistory()
				forge(h)
				require.Error(t, check(h), what)
			}
		})
	}
}
