package chaos

import (
	"fmt"
	"maps"
	"slices"
)

// moment is the resources that exist at one point of the log.
type moment struct {
	byUID map[string]State
	// at maps a path to a uid.
	at map[string]string
	// protected and users are sets of uids, which spare a pass over all resources for each record.
	protected, users map[string]bool
}

// replay calls check with each record, and the moment just after it.
func (h *History) replay(check func(moment, Record) error) error {
	m := moment{map[string]State{}, map[string]string{}, map[string]bool{}, map[string]bool{}}
	for _, r := range h.Log {
		m.apply(r)
		if err := check(m, r); err != nil {
			return fmt.Errorf("at position %d: %w", r.Position, err)
		}
	}
	return nil
}

func (m moment) apply(r Record) {
	delete(m.protected, r.UID)
	delete(m.users, r.UID)
	if r.Type == "DELETED" {
		delete(m.byUID, r.UID)
		delete(m.at, r.Path)
		return
	}
	m.byUID[r.UID], m.at[r.Path] = r.State, r.UID
	if r.Protected {
		m.protected[r.UID] = true
	}
	if r.Uses != "" {
		m.users[r.UID] = true
	}
}

// leads reports whether a wanted resource is among some, or at the end of edges from them.
func (m moment) leads(from []string, edges func(State) []string, wanted func(State) bool) bool {
	seen := map[string]bool{}
	for next := slices.Clone(from); len(next) > 0; next = next[1:] {
		if s, exists := m.byUID[next[0]]; exists && !seen[s.UID] {
			if wanted(s) {
				return true
			}
			seen[s.UID], next = true, append(next, edges(s)...)
		}
	}
	return false
}

// doomed reports whether a deletion reaches a resource. That of origin counts too, since an origin that nothing
// holds is never a tombstone, and its record follows those of its dependents.
func (m moment) doomed(uid, origin string) bool {
	return m.leads([]string{uid}, State.needs, func(s State) bool { return s.Tombstone || s.UID == origin })
}

func (m moment) awaiting(s State) []string {
	return append([]string{s.Parent, m.at[s.Uses]}, s.Blocks...)
}

// protectionHeld also fails a deletion that began, and that only the collector kept from a protected resource.
func protectionHeld(h *History) error {
	return h.replay(func(m moment, r Record) error {
		if r.Protected && r.Type == "DELETED" {
			return fmt.Errorf("%s was removed while protected", r.UID)
		}
		for uid := range m.protected {
			if m.doomed(uid, r.Origin) {
				return fmt.Errorf("%s is protected, and a deletion reaches it", uid)
			}
		}
		return nil
	})
}

// noReferenceDangled requires a target of each reference that is written, and that the store's table agrees with the last specs.
func noReferenceDangled(h *History) error {
	at, unexplained := map[string]string{}, map[Use]bool{}
	for _, row := range h.Rows {
		at[row.Path] = row.UID
	}
	for _, use := range h.Uses {
		unexplained[use] = true
	}
	for _, row := range h.Rows {
		use := Use{row.UID, at[row.Uses]}
		if row.Uses != "" && !unexplained[use] {
			return fmt.Errorf("%s refers to %s, and does not hold it", row.UID, row.Uses)
		}
		delete(unexplained, use)
	}
	if len(unexplained) > 0 {
		return fmt.Errorf("no spec accounts for the uses %v", unexplained)
	}
	return h.replay(func(m moment, r Record) error {
		if r.Uses != "" && m.at[r.Uses] == "" {
			return fmt.Errorf("%s refers to %s, which does not exist", r.UID, r.Uses)
		}
		return nil
	})
}

// nothingInUseDeleted requires that a deletion reaches a used resource only while one reaches its user too.
func nothingInUseDeleted(h *History) error {
	return h.replay(func(m moment, r Record) error {
		for user := range m.users {
			if used := m.byUID[user].Uses; m.doomed(m.at[used], "") && !m.doomed(user, r.Origin) {
				return fmt.Errorf("a deletion reaches %s, and none reaches its user %s", used, user)
			}
		}
		return nil
	})
}

func usersWentFirst(h *History) error {
	return h.replay(func(m moment, r Record) error {
		for user := range m.users {
			if r.Type == "DELETED" && m.byUID[user].Uses == r.Path {
				return fmt.Errorf("%s was removed before its user %s", r.UID, user)
			}
		}
		return nil
	})
}

func noCircle(h *History) error {
	return h.replay(func(m moment, r Record) error {
		if m.leads(m.awaiting(r.State), m.awaiting, func(s State) bool { return s.UID == r.UID }) {
			return fmt.Errorf("%v would have to go before itself", r.Version)
		}
		return nil
	})
}

func talliesAddUp(h *History) error {
	counts := map[string]int{}
	for _, row := range h.Rows {
		if row.Uses != "" {
			counts[row.Uses]++
		}
	}
	if !maps.Equal(counts, h.Tallies) {
		return fmt.Errorf("the rows use %v, and the tallies say %v", counts, h.Tallies)
	}
	return nil
}
