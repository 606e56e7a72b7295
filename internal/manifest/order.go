package manifest

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
)

// index finds documents by the references that others may have to them.
type index struct {
	plurals map[resource.GroupKind]string
	// definitions has the document that registers each kind, and specs what each of those says.
	definitions map[resource.GroupKind]*Document
	specs       map[*Document]*resource.DefinitionSpec
	byRef       map[string]*Document
	refersTo    RefersTo
}

func newIndex(documents []*Document, registered []resource.DefinitionSpec, refersTo RefersTo) (*index, error) {
	x := &index{
		plurals: map[resource.GroupKind]string{}, definitions: map[resource.GroupKind]*Document{},
		specs: map[*Document]*resource.DefinitionSpec{}, byRef: map[string]*Document{}, refersTo: RefersTo{},
	}
	maps.Copy(x.refersTo, refersTo)
	for _, kind := range registered {
		x.plurals[kind.GroupKind()] = kind.Plural
	}
	for _, d := range documents {
		// A definition that does not decode is left for the server to explain.
		spec := new(resource.DefinitionSpec)
		if d.kind() == resource.DefinitionKind && json.Unmarshal(d.Input.Spec, spec) == nil {
			x.plurals[spec.GroupKind()], x.definitions[spec.GroupKind()], x.specs[d] = spec.Plural, d, spec
			x.refersTo.add(spec)
		}
	}
	for _, d := range documents {
		path := x.path(d)
		if first := x.byRef[path]; first != nil {
			return nil, resource.Errorf(resource.Invalid, "%s: %s is also at %s: remove one of the two", d.Position(""), path, first.Position(""))
		}
		x.byRef[path] = d
		if d.Input.UID != "" {
			x.byRef[canonical(d.Input.UID)] = d
		}
	}
	return x, nil
}

func (d *Document) kind() resource.GroupKind {
	return resource.GroupKindOf(d.Input.APIVersion, d.Input.Kind)
}

// path returns d's path, or a name as unique if its kind is unknown or its parent is given by uid.
func (x *index) path(d *Document) string {
	plural, parent := cmp.Or(x.plurals[d.kind()], d.kind().String()), canonical(d.Input.Parent)
	if _, names, isPath := strings.Cut(parent, "/"); isPath {
		parent = names
	}
	if parent == "" {
		return plural + "/" + d.Input.Name
	}
	return plural + "/" + parent + "/" + d.Input.Name
}

// canonical spells every reference by uid as the bare uid.
func canonical(ref string) string {
	if parsed, err := resource.ParseRef(ref, ""); err == nil && !parsed.IsPath() {
		return parsed.UID.String()
	}
	return ref
}

// needs returns the documents that must be applied before d, apart from its own definition.
func (x *index) needs(d *Document) []*Document {
	needs := []*Document{x.byRef[canonical(d.Input.Parent)]}
	if spec := x.specs[d]; spec != nil {
		needs = append(needs, x.definitions[spec.ParentKind()])
	}
	for _, owner := range d.Input.OwnerReferences {
		needs = append(needs, x.byRef[canonical(cmp.Or(owner.Ref, owner.UID))])
	}
	return slices.DeleteFunc(needs, func(need *Document) bool { return need == nil })
}

// rank puts definitions first, and keeps documents at old versions together.
func (x *index) rank(d *Document) int {
	switch {
	case d.kind() == resource.DefinitionKind:
		return 0
	case x.atOldVersion(d):
		return 1
	default:
		return 2
	}
}

// sorter is a depth-first walk that lists each document after those that it needs and, short of a cycle, those that it refers to.
type sorter struct {
	*index
	sorted, stack []*Document
	// done is false for the documents on the stack.
	done map[*Document]bool
	// late has the targets that must follow a document which refers to them. They are visited as soon as possible.
	late []*Document
	// tied has the documents that must share a transaction with the next, since such a target is yet to come.
	tied map[*Document]bool
}

func (x *index) sort(documents []*Document) (sorted []*Document, tied map[*Document]bool, _ error) {
	s := sorter{index: x, done: map[*Document]bool{}, tied: map[*Document]bool{}}
	for _, d := range slices.SortedStableFunc(slices.Values(documents), func(a, b *Document) int { return x.rank(a) - x.rank(b) }) {
		for next := d; next != nil; next = s.awaited() {
			if start := s.visit(next); start != nil {
				return nil, nil, s.cycle(start)
			}
		}
	}
	return s.sorted, s.tied, nil
}

// awaited returns a late target that is not listed yet, or nil.
func (s *sorter) awaited() *Document {
	for ; len(s.late) > 0; s.late = s.late[1:] {
		if !s.done[s.late[0]] {
			return s.late[0]
		}
	}
	return nil
}

// visit lists d. If d needs a document on the stack, it returns that instead, and leaves the way there on the stack.
func (s *sorter) visit(d *Document) (cycleStart *Document) {
	if done, seen := s.done[d]; done {
		return nil
	} else if seen {
		return d
	}
	s.done[d] = false
	s.stack = append(s.stack, d)
	for _, need := range s.needs(d) {
		if start := s.visit(need); start != nil {
			return start
		}
	}
	late := slices.DeleteFunc(s.targets(d), s.tryVisit)
	s.late = append(s.late, late...)
	s.done[d] = true
	s.stack = s.stack[:len(s.stack)-1]
	s.sorted = append(s.sorted, d)
	s.tied[d] = s.awaited() != nil
	return nil
}

// tryVisit lists d unless that would close a cycle, and reports whether it is listed.
func (s *sorter) tryVisit(d *Document) bool {
	depth := len(s.stack)
	start := s.visit(d)
	for _, abandoned := range s.stack[depth:] {
		delete(s.done, abandoned)
	}
	s.stack = s.stack[:depth]
	return start == nil
}

func (s *sorter) cycle(start *Document) error {
	links := xslices.Map(s.stack[slices.Index(s.stack, start):], func(d *Document) string { return s.path(d) + " (" + d.Position("") + ")" })
	return resource.Errorf(resource.Invalid, "these form a cycle, where each needs the next as its parent or owner: %s -> %s", strings.Join(links, " -> "), s.path(start))
}
