package query

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/catalog"
	"github.com/arbor-store/arbor/store/internal/pg"
)

// join is an index that a statement reads.
type join struct {
	index           catalog.Index
	name, condition string
	// sign is "-" if the statement goes through it backwards.
	sign string
}

// requirement is a test that every match must pass, and that an index can serve.
type requirement struct {
	pointer string
	test
}

func (s *Scope) hasIndex(pointer string) bool {
	return s.Indexed && slices.ContainsFunc(s.Kinds[0].Indexing(), func(index catalog.Index) bool { return len(index) == 1 && index[0] == pointer })
}

// index returns the join that has the values at a pointer in order, or nil if there can be none.
func (s *Scope) index(st *pg.Statement, pointer string) *join {
	if i := slices.IndexFunc(s.joins, func(j *join) bool { return j.index.Last() == pointer }); i >= 0 {
		return s.joins[i]
	}
	if !s.hasIndex(pointer) {
		return nil
	}
	return s.join(st, catalog.Index{pointer})
}

// join takes the part of an index whose leading values are those that the requirements give.
func (s *Scope) join(st *pg.Statement, index catalog.Index) *join {
	j := &join{index: index, name: "i" + strconv.Itoa(len(s.joins))}
	leading := xslices.Map(index.Leading(), func(pointer string) string { return st.Arg(s.mustEqual(pointer)) + `::jsonb` })
	j.condition = j.name + `.lineage = r.lineage AND ` + j.name + `.slot = ` + st.Arg(slotOf(s.Kinds[0], index)) + ` AND ` + j.name + `.among = ` + amongOf(leading)
	if len(s.Sorts) > 0 && s.Sorts[0] == (resource.Sort{Pointer: index.Last(), Descending: true}) {
		j.sign = "-"
	}
	s.joins = append(s.joins, j)
	return j
}

// mustEqual returns the JSON that every match has at a pointer, or nil.
func (s *Scope) mustEqual(pointer string) []byte {
	for _, r := range s.required {
		if r.pointer == pointer && r.name == "eq" {
			return r.operands[0].Raw
		}
	}
	return nil
}

// narrow keeps st to the parts of indexes in which all that meets the requirements lies.
func (s *Scope) narrow(st *pg.Statement) {
	if !s.Indexed {
		return
	}
	compound := s.bestCompound()
	if compound != nil {
		s.join(st, compound)
	}
	for _, r := range s.required {
		if slices.Contains(compound.Leading(), r.pointer) {
			continue
		}
		if j := s.index(st, r.pointer); j != nil {
			st.Where(j.around(st, r.test))
		}
	}
}

// bestCompound returns the longest index of several values that serves the first sort, or else a requirement. It may be nil.
func (s *Scope) bestCompound() catalog.Index {
	var forSort, forRequirement catalog.Index
	for _, index := range s.Kinds[0].Indexing() {
		if len(index) == 1 || slices.ContainsFunc(index.Leading(), func(pointer string) bool { return s.mustEqual(pointer) == nil }) {
			continue
		}
		if len(index) > len(forSort) && len(s.Sorts) > 0 && s.Sorts[0].Pointer == index.Last() {
			forSort = index
		}
		if len(index) > len(forRequirement) && slices.ContainsFunc(s.required, func(r requirement) bool { return r.pointer == index.Last() }) {
			forRequirement = index
		}
	}
	if forSort != nil {
		return forSort
	}
	return forRequirement
}

func (j *join) around(st *pg.Statement, t test) string {
	keys := xslices.Map(t.operands, operandKey)
	number, text := j.sign+j.name+`.number`, j.name+`.text`
	is := func(operator, value string) string {
		if j.sign != "" {
			operator = strings.NewReplacer("<", ">", ">", "<").Replace(operator)
		}
		return number + ` ` + operator + ` ` + j.sign + st.Arg(value) + `::text::numeric`
	}
	switch below := strings.HasPrefix(t.name, "lt"); {
	case t.name == "exists" && t.operands[0].Value == true:
		// Lists and objects exist too.
		return `true`
	case t.name == "exists":
		return is(`=`, forNone)
	case t.name == "eq":
		return is(`=`, keys[0].number) + ` AND ` + text + ` = ` + st.Arg(keys[0].text)
	case t.name == "in":
		// The planner reckons with a search for each number and text, so none may repeat.
		numbers, texts := xslices.Map(keys, func(k key) string { return k.number }), xslices.Map(keys, func(k key) []byte { return k.text })
		slices.Sort(numbers)
		slices.SortFunc(texts, bytes.Compare)
		return j.name + `.number = ANY(` + st.Arg(slices.Compact(numbers)) + `::text[]::numeric[]) AND ` + text + ` = ANY(` + st.Arg(slices.CompactFunc(texts, bytes.Equal)) + `)`
	case t.name == "startsWith":
		return is(`=`, forText) + ` AND ` + text + ` BETWEEN ` + st.Arg(keys[0].text) + ` AND ` + st.Arg(append(slices.Clone(keys[0].text), 0xff))
	case keys[0].number == forText && below:
		return is(`=`, forText) + ` AND ` + text + ` <= ` + st.Arg(keys[0].text)
	case keys[0].number == forText:
		return is(`=`, forText) + ` AND ` + text + ` >= ` + st.Arg(keys[0].text)
	case below:
		return is(comparisons[t.name], keys[0].number) + ` AND ` + is(`>`, forBoolean)
	default:
		return is(comparisons[t.name], keys[0].number) + ` AND ` + is(`<`, forText)
	}
}

// UsesIndexes reports whether the statement is right only while the indexes are as the catalog says.
func (s *Scope) UsesIndexes() bool { return len(s.joins) > 0 || s.countsKeys }

// From returns the tables of the statement so far.
func (s *Scope) From() string {
	return `resource_store.resources r` + strings.Join(xslices.Map(s.joins, func(j *join) string {
		return ` JOIN resource_store.indexed_values ` + j.name + ` ON ` + j.condition
	}), ``)
}

// FromIndex is From for a statement that FollowsIndex. It leaves the planner no choice but to look up each entry's row.
func (s *Scope) FromIndex() string {
	j := s.joins[0]
	return `resource_store.indexed_values ` + j.name + `
		JOIN LATERAL (SELECT * FROM resource_store.resources WHERE lineage = ` + j.name + `.lineage` + pg.Fence + `) r ON ` + j.condition
}
