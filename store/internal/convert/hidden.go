package convert

import (
	"maps"
	"slices"
	"strconv"
)

// lens tells which members of a spec of one version are hidden from another.
type lens struct {
	*Chain
	own, other int
}

type visibility int

const (
	visible visibility = iota
	hidden
	// wrapper is an object that the other version does not have, though it has members that move out of it.
	wrapper
)

func (l lens) visibility(p path, value any) visibility {
	forth, back := l.routes[l.own][l.other], l.routes[l.other][l.own]
	there := forth.locate(p)
	_, isObject := value.(map[string]any)
	// The place may be that of another member, which moves there.
	fits := slices.Equal(back.locate(there), p) && (isObject || !back.empties(there) || !slices.Equal(there, p))
	switch known, expected := l.shapes[l.own].ExpectsAt(p), l.shapes[l.other].ExpectsAt(there); {
	case fits && known && expected:
		return visible
	case forth.empties(p):
		return wrapper
	case fits && !known && !l.names(l.other, there) && !l.shapeAt(l.other, there[:len(there)-1]).IsClosed():
		// Both versions take it without knowing it.
		return visible
	default:
		return hidden
	}
}

// hide returns the value at p without what is hidden.
func (l lens) hide(value any, p path) any {
	switch value := value.(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = l.hide(item, append(p, strconv.Itoa(i)))
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(value))
		for name, member := range value {
			if at := append(p, name); l.visibility(at, member) != hidden {
				members[name] = l.hide(member, at)
				if left, _ := members[name].(map[string]any); len(left) == 0 && l.visibility(at, member) == wrapper {
					delete(members, name)
				}
			}
		}
		return members
	}
	return value
}

// Restore returns a spec that a writer of another version has changed, with those members of the old one that were hidden from
// that writer. Both are of one version.
func (c *Chain) Restore(spec, old any, version, writer int) any {
	l := lens{c, version, writer}
	return restoration{l, l.pair}.restore(l.hide(spec, nil), old, nil)
}

// Complete is Restore for a spec that has not changed since old, so that the items of its lists are where they were.
func (c *Chain) Complete(spec, old any, version, from int) any {
	l := lens{c, version, from}
	return restoration{l, func(items, oldItems []any, p path) map[int]int {
		if len(items) != len(oldItems) {
			return l.pair(items, oldItems, p)
		}
		pairs := make(map[int]int, len(items))
		for i := range items {
			pairs[i] = i
		}
		return pairs
	}}.restore(spec, old, nil)
}

type restoration struct {
	lens
	// continues maps the index of each item to that of the old one that it continues.
	continues func(items, oldItems []any, p path) map[int]int
}

func (r restoration) restore(value, old any, p path) any {
	switch value := value.(type) {
	case []any:
		oldItems, _ := old.([]any)
		items := slices.Clone(value)
		for i, j := range r.continues(value, oldItems, p) {
			items[i] = r.restore(value[i], oldItems[j], append(p, strconv.Itoa(j)))
		}
		return items
	case map[string]any:
		members := maps.Clone(value)
		was, _ := old.(map[string]any)
		for name, oldMember := range was {
			at := append(p, name)
			member, given := value[name]
			switch seen := r.visibility(at, oldMember); {
			case given:
				members[name] = r.restore(member, oldMember, at)
			case seen == hidden:
				members[name] = oldMember
			case seen == wrapper:
				r.restoreWrapper(members, at, oldMember)
			}
		}
		return members
	}
	return value
}

// restoreWrapper is for one of which the writer has left nothing. If that emptied it of all but defaults, it goes.
func (r restoration) restoreWrapper(into map[string]any, at path, old any) {
	name := at[len(at)-1]
	if shown, _ := r.hide(old, at).(map[string]any); len(shown) == 0 {
		into[name] = old
	} else if kept := r.restore(map[string]any{}, old, at).(map[string]any); !r.shapeAt(r.own, at).HasOnlyDefaults(kept) {
		into[name] = kept
	}
}
