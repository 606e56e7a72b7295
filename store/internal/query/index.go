package query

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/catalog"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// A key is a number and bytes, and sorts as its value does. Booleans have the number -Infinity, text has Infinity, and all that
// does not sort has NaN, which PostgreSQL puts after both. With the number negated, it still does.
const (
	maxKeyBytes                  = 512
	forBoolean, forText, forNone = "-Infinity", "Infinity", "NaN"
)

// keyOf returns the two columns of the key of a jsonb value.
func keyOf(value string) (number, text string) {
	return `CASE jsonb_typeof(` + value + `) WHEN 'number' THEN ` + value + `::numeric WHEN 'boolean' THEN '` + forBoolean + `' WHEN 'string' THEN '` + forText + `' ELSE '` + forNone + `' END`,
		`CASE WHEN jsonb_typeof(` + value + `) IN ('boolean', 'string') THEN substr(convert_to(` + value + ` #>> '{}', 'UTF8'), 1, ` + strconv.Itoa(maxKeyBytes) + `) ELSE '' END`
}

// valueOfKey undoes keyOf for the columns number and text. It is NULL for a key that several values share.
var valueOfKey = `CASE number WHEN '` + forNone + `' THEN NULL WHEN '` + forBoolean + `' THEN to_jsonb(text = 'true')
	WHEN '` + forText + `' THEN CASE WHEN length(text) < ` + strconv.Itoa(maxKeyBytes) + ` THEN to_jsonb(convert_from(text, 'UTF8')) END
	ELSE to_jsonb(number) END`

type key struct {
	number string
	text   []byte
}

// operandKey is keyOf in Go.
func operandKey(operand resource.Document) key {
	switch value := operand.Value.(type) {
	case json.Number:
		return key{value.String(), []byte{}}
	case bool:
		return key{forBoolean, strconv.AppendBool(nil, value)}
	case string:
		return key{forText, []byte(value[:min(len(value), maxKeyBytes)])}
	default:
		return key{forNone, []byte{}}
	}
}

func slotOf(k *catalog.Kind, pointer string) int64 {
	sum := sha256.Sum256([]byte(k.Plural + pointer))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// QueueIndexing stores the keys of rows of one kind, as the table has them.
func QueueIndexing(p *pg.Pipeline, k *catalog.Kind, rows []*table.Row) {
	if len(k.Indexes) == 0 {
		return
	}
	s, st := &Scope{Kinds: []*catalog.Kind{k}}, &pg.Statement{}
	uids := st.Arg(xslices.Map(rows, func(r *table.Row) pgtype.UUID { return pg.UID(r.UID) }))
	values := xslices.Map(k.Indexes, func(pointer string) string {
		value, _ := s.value(st, pointer, "") // Registration has checked it.
		return `(` + st.Arg(slotOf(k, pointer)) + `::bigint, ` + value + `)`
	})
	number, text := keyOf(`v.value`)
	p.Queue(`
		INSERT INTO resource_store.indexed_values AS old (slot, number, text, lineage)
		SELECT v.slot, `+number+`, `+text+`, r.lineage
		FROM unnest(`+uids+`::uuid[]) c (uid), `+table.Lookup(`c.uid`)+`, LATERAL (VALUES `+strings.Join(values, `, `)+`) v (slot, value)
		ON CONFLICT (lineage, slot) DO UPDATE SET number = excluded.number, text = excluded.text
		WHERE (old.number, old.text) <> (excluded.number, excluded.text)`, st.Args...)
}

// QueueUnindexing removes all keys of the rows.
func QueueUnindexing(p *pg.Pipeline, rows []*table.Row) {
	if len(rows) > 0 {
		p.Queue(`DELETE FROM resource_store.indexed_values WHERE lineage = ANY($1)`, xslices.Map(rows, func(r *table.Row) string { return string(r.Lineage) }))
	}
}

// join is an index that a statement reads.
type join struct {
	pointer, name, clause string
	// sign is "-" if the statement goes through it backwards.
	sign string
}

func (s *Scope) hasIndex(pointer string) bool {
	return s.Indexed && slices.Contains(s.Kinds[0].Indexes, pointer)
}

// index returns the join for a pointer, or nil if that has no index.
func (s *Scope) index(st *pg.Statement, pointer string) *join {
	if !s.hasIndex(pointer) {
		return nil
	}
	if i := slices.IndexFunc(s.joins, func(j *join) bool { return j.pointer == pointer }); i >= 0 {
		return s.joins[i]
	}
	j := &join{pointer: pointer, name: "i" + strconv.Itoa(len(s.joins))}
	j.clause = ` JOIN resource_store.indexed_values ` + j.name + ` ON ` + j.name + `.lineage = r.lineage AND ` + j.name + `.slot = ` + st.Arg(slotOf(s.Kinds[0], pointer))
	if len(s.Sorts) > 0 && s.Sorts[0] == (resource.Sort{Pointer: pointer, Descending: true}) {
		j.sign = "-"
	}
	s.joins = append(s.joins, j)
	return j
}

// narrow keeps st to the part of an index in which all that passes the tests lies.
func (s *Scope) narrow(st *pg.Statement, pointer string, tests []test) {
	for _, t := range tests {
		if t.name == "ne" || t.name == "contains" {
			continue
		}
		if j := s.index(st, pointer); j != nil {
			st.Where(j.around(st, t))
		}
	}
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
		return j.name + `.number = ANY(` + st.Arg(xslices.Map(keys, func(k key) string { return k.number })) + `::text[]::numeric[]) AND ` +
			text + ` = ANY(` + st.Arg(xslices.Map(keys, func(k key) []byte { return k.text })) + `)`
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
	return `resource_store.resources r` + strings.Join(xslices.Map(s.joins, func(j *join) string { return j.clause }), ``)
}
