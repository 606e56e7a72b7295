package query

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/pg"
)

const (
	maxConditions   = 100
	maxOperandBytes = 256 << 10
	maxChoices      = 1000
	// PostgreSQL cannot be interrupted while it searches one text. maxPartBytes keeps that to about a second.
	maxPartBytes = 512
)

// test is one of those of a condition, with operands that have been checked.
type test struct {
	name     string
	operands []resource.Document
}

var comparisons = map[string]string{"lt": `<`, "lte": `<=`, "gt": `>`, "gte": `>=`}

// Restrict narrows st to the rows that meet a condition, unless that is nil.
func (s *Scope) Restrict(st *pg.Statement, c *resource.Condition) error {
	if c == nil {
		return nil
	}
	sql, err := s.condition(st, *c, "/filter/where", true)
	if err == nil {
		s.narrow(st)
		st.Where(sql)
	}
	return err
}

// condition returns an expression that is never NULL. If every match must meet it, its tests join s.required.
func (s *Scope) condition(st *pg.Statement, c resource.Condition, at string, required bool) (string, error) {
	s.nodes++
	if err := resource.CheckLimit("conditions in where", s.nodes, maxConditions); err != nil {
		return "", err
	}
	tests, err := s.testsOf(c, at)
	forms := slices.DeleteFunc([]bool{c.Pointer != "" || tests != nil, c.All != nil, c.Any != nil, c.Not != nil}, func(has bool) bool { return !has })
	switch {
	case err != nil:
		return "", err
	case len(forms) != 1:
		return "", resource.Invalidf(at, "must have a pointer with tests, or else exactly one of all, any and not")
	case c.All != nil:
		return s.combine(st, c.All, at+"/all/", `true`, ` AND `, required)
	case c.Any != nil:
		return s.combine(st, c.Any, at+"/any/", `false`, ` OR `, required && len(c.Any) == 1)
	case c.Not != nil:
		inner, err := s.condition(st, *c.Not, at+"/not", false)
		return `(NOT ` + inner + `)`, err
	case tests == nil:
		return "", resource.Invalidf(at, "needs a test, such as eq or gt. A null is one left out: use exists to test for that")
	}
	value, err := s.value(st, c.Pointer, at+"/pointer")
	for _, t := range tests {
		if required && t.name != "ne" && t.name != "contains" {
			s.required = append(s.required, requirement{c.Pointer, t})
		}
	}
	return `(` + strings.Join(xslices.Map(tests, func(t test) string { return t.of(st, value) }), ` AND `) + `)`, err
}

func (s *Scope) combine(st *pg.Statement, conditions []resource.Condition, at, ifNone, operator string, required bool) (string, error) {
	parts := []string{ifNone}
	for i, c := range conditions {
		part, err := s.condition(st, c, at+strconv.Itoa(i), required)
		if err != nil {
			return "", err
		}
		parts = append(parts, part)
	}
	return `(` + strings.Join(parts, operator) + `)`, nil
}

func (s *Scope) testsOf(c resource.Condition, at string) (tests []test, err error) {
	add := func(name string, operands ...json.RawMessage) {
		t := test{name: name}
		for i := 0; i < len(operands) && err == nil; i++ {
			var operand resource.Document
			operand, err = s.operand(c.Pointer, name, operands[i], at+"/"+name)
			t.operands = append(t.operands, operand)
		}
		tests = append(tests, t)
	}
	for _, given := range []struct {
		name    string
		operand json.RawMessage
	}{{"eq", c.Eq}, {"ne", c.Ne}, {"lt", c.Lt}, {"lte", c.Lte}, {"gt", c.Gt}, {"gte", c.Gte}, {"contains", c.Contains}} {
		if given.operand != nil {
			add(given.name, given.operand)
		}
	}
	if c.Exists != nil {
		add("exists", pg.JSON(c.Exists))
	}
	if c.StartsWith != nil {
		add("startsWith", pg.JSON(c.StartsWith))
	}
	if c.In != nil {
		err = cmp.Or(err, resource.CheckLimit("values for in", len(c.In), maxChoices))
		add("in", c.In...)
	}
	return tests, err
}

func (s *Scope) operand(pointer, test string, raw json.RawMessage, at string) (resource.Document, error) {
	doc, err := resource.ParseJSON(raw, at)
	s.bytes += max(doc.Size, len(raw))
	if err := cmp.Or(resource.CheckLimit("bytes of the values in where", s.bytes, maxOperandBytes), err); err != nil {
		return doc, err
	}
	text, isText := doc.Value.(string)
	_, isNumber := doc.Value.(json.Number)
	switch instant, err := time.Parse(time.RFC3339, text); {
	case doc.Value == nil:
		return doc, resource.Invalidf(at, "cannot be null: use exists")
	case comparisons[test] != "" && !isText && !isNumber:
		return doc, resource.Invalidf(at, "must be a number or text")
	case test == "contains":
		return doc, resource.CheckLimit("bytes of the text for contains", len(text), maxPartBytes)
	case err == nil && isTime(pointer):
		return resource.ParseJSON(pg.JSON(instant.UTC().Format(timeLayout)), at)
	default:
		return doc, nil
	}
}

// of returns whether a value passes t.
func (t test) of(st *pg.Statement, value string) string {
	if t.name == "in" {
		choices := xslices.Map(t.operands, func(operand resource.Document) []byte { return operand.Raw })
		return `coalesce(` + value + ` = ANY(` + st.Arg(choices) + `::jsonb[]), false)`
	}
	whole := func() string { return st.Arg([]byte(t.operands[0].Raw)) + `::jsonb` }
	text, isText := t.operands[0].Value.(string)
	ifText := func(test string) string { return `WHEN 'string' THEN ` + test }
	byType := func(cases string) string { return `CASE jsonb_typeof(` + value + `) ` + cases + ` ELSE false END` }
	own := `(` + value + ` #>> '{}') COLLATE "C"`
	switch t.name {
	case "eq":
		return `coalesce(` + value + ` = ` + whole() + `, false)`
	case "ne":
		return `coalesce(` + value + ` <> ` + whole() + `, true)`
	case "exists":
		return `(` + value + ` IS NOT NULL) = ` + st.Arg(t.operands[0].Value)
	case "startsWith":
		return byType(ifText(`starts_with(` + own + `, ` + st.Arg(text) + `)`))
	case "contains":
		cases := `WHEN 'array' THEN ` + whole() + ` IN (SELECT jsonb_array_elements(` + value + `)) `
		if isText {
			cases += ifText(`strpos(` + own + `, ` + st.Arg(text) + `) > 0`)
		}
		return byType(cases)
	}
	if isText {
		return byType(ifText(own + ` ` + comparisons[t.name] + ` ` + st.Arg(text)))
	}
	return byType(`WHEN 'number' THEN ` + value + ` ` + comparisons[t.name] + ` ` + whole())
}
