package store

import (
	"github.com/google/uuid"

	"github.com/arbor-store/arbor/store/internal/table"
)

// workingSet is the rows that a transaction has loaded or staged, and the locks that it holds.
type workingSet struct {
	byUID     map[uuid.UUID]*entry
	byLineage map[table.Lineage]*entry
	absent    map[address]bool
	// held maps the key of an advisory lock to whether it is exclusive.
	held map[int32]bool
	// heldAbove has the rows that holdAncestry has locked.
	heldAbove map[uuid.UUID]bool
	// turnsTaken counts the advisory locks on rows.
	turnsTaken int
	// guarded means that some row, anywhere, may be protected or in use. It is loaded with needRemove.
	guarded bool
	// lifted has the rows whose protection the transaction has lifted.
	lifted map[uuid.UUID]bool
}

type entry struct {
	*table.Row
	// has is what the row's locks allow. Its status may be loaded if that includes needState, and its content with needContent.
	has need
	// dying is the highest tombstone at or above it, or its own lineage if a cascade is on its way to it
	// through an owner. It is loaded with needAttach.
	dying table.Lineage
	// owned means that it or an ancestor has an owner. It is loaded with needAttach too.
	owned bool
}

// forget drops the rows, for when a statement has changed some behind their back.
func (w *workingSet) forget() {
	w.byUID, w.byLineage, w.absent = map[uuid.UUID]*entry{}, map[table.Lineage]*entry{}, map[address]bool{}
}

func (w *workingSet) remember(e *entry) { w.byUID[e.UID], w.byLineage[e.Lineage] = e, e }

// drop has the row fetched again when it is next needed.
func (w *workingSet) drop(e *entry) {
	delete(w.byUID, e.UID)
	delete(w.byLineage, e.Lineage)
}

// merge remembers a row that was just loaded, with what was known of it. One that was loaded for a
// change stays as it is: nobody else can have changed it, and a weaker claim may have seen an older state.
func (w *workingSet) merge(e *entry) {
	if earlier := w.byUID[e.UID]; earlier != nil {
		if earlier.has&needState != 0 {
			e.Row = earlier.Row
		}
		e.has, e.dying, e.owned = e.has|earlier.has, earlier.dying, earlier.owned
	}
	w.remember(e)
}

// known returns the row at a, which is nil if there is none. It reports false if that takes a fetch.
func (w *workingSet) known(a address, n need) (*entry, bool) {
	e, absent := w.byUID[a.uid], w.absent[a]
	if a.below != "" {
		switch {
		case a.uid == uuid.Nil:
			e = w.byLineage[a.below]
		case e != nil:
			absent = absent || w.absent[address{below: e.Lineage + a.below}]
			e = w.byLineage[e.Lineage+a.below]
		}
	}
	if e == nil {
		return nil, absent
	}
	return e, e.has&n == n
}

// entriesAt returns the rows that have been found at some addresses.
func (w *workingSet) entriesAt(addresses []address) (found []*entry) {
	for _, a := range addresses {
		if e, _ := w.known(a, needLook); e != nil {
			found = append(found, e)
		}
	}
	return found
}
