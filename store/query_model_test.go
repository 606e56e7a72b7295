package store_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

var (
	long         = strings.Repeat("é", 256)
	modelScalars = []string{
		`0`, `1`, `1.0`, `-1`, `2.5`, `10`, `9007199254740992`, `9007199254740993`, `-0.001`,
		`""`, `"1"`, `"a"`, `"ab"`, `"B"`, `"é"`, `"a%"`, `"true"`, `"` + long + `b"`, `"` + long + `a"`,
	}
	modelValues   = append([]string{`true`, `false`, `[]`, `[1, "a"]`, `[[1], 2.50]`, `{"0": 1, "-1": 2, "c": "a"}`}, modelScalars...)
	modelPointers = []string{"/spec/a", "/spec/a", "/spec/b", "/spec/x~1y", "/spec/a/0", "/spec/a/-1", "/spec/b/c", "/metadata/name", "/metadata/parent", "/metadata/labels/l", modelStatus}
)

const modelStatus = "/status/controllers/operator:ops@example.com"

type dice struct{ *rand.Rand }

func oneOf[T any](d dice, choices []T) T { return choices[d.IntN(len(choices))] }

func (d dice) value(from []string) json.RawMessage { return json.RawMessage(oneOf(d, from)) }

func (d dice) spec() json.RawMessage {
	spec := map[string]json.RawMessage{}
	for _, name := range []string{"a", "b", "x/y"} {
		if d.IntN(6) > 0 {
			spec[name] = d.value(append([]string{`null`}, modelValues...))
		}
	}
	return storetest.JSON(spec)
}

func (d dice) condition(depth int) (c resource.Condition) {
	inner := func() []resource.Condition {
		return xslices.Map(make([]int, d.IntN(3)), func(int) resource.Condition { return d.condition(depth - 1) })
	}
	switch choice := d.IntN(7); {
	case depth > 0 && choice == 0:
		return resource.Condition{All: inner()}
	case depth > 0 && choice == 1:
		return resource.Condition{Any: inner()}
	case depth > 0 && choice == 2:
		return resource.Condition{Not: new(d.condition(depth - 1))}
	}
	c.Pointer = oneOf(d, modelPointers)
	for range 1 + d.IntN(4)/3 {
		switch d.IntN(8) {
		case 0, 1:
			*oneOf(d, []*json.RawMessage{&c.Eq, &c.Ne}) = d.value(modelValues)
		case 5:
			c.Contains = d.value(modelValues[:len(modelValues)-2])
		case 2:
			c.In = xslices.Map(make([]int, d.IntN(6)), func(int) json.RawMessage { return d.value(modelValues) })
		case 3:
			c.Exists = new(d.IntN(2) == 0)
		case 4:
			c.StartsWith = new(oneOf(d, []string{"", "a", "a%", "é", long + "a", "n-1"}))
		default:
			*oneOf(d, []*json.RawMessage{&c.Lt, &c.Lte, &c.Gt, &c.Gte}) = d.value(modelScalars)
		}
	}
	return c
}

func decoded(raw json.RawMessage) any {
	doc, _ := resource.ParseJSON(raw, "")
	return doc.Value
}

func valueOf(r *resource.Resource, pointer string) any {
	raw, _ := resource.ValueAt(storetest.JSON(r.Manifest()), pointer)
	if raw == nil {
		return nil
	}
	return decoded(raw)
}

func rational(value any) *big.Rat {
	number, _ := value.(json.Number)
	exact, _ := new(big.Rat).SetString(string(number))
	return exact
}

// same takes 1 and 1.0 for one number.
func same(a, b any) bool {
	items, isList := a.([]any)
	others, bothLists := b.([]any)
	switch {
	case isList && bothLists:
		return slices.EqualFunc(items, others, same)
	case rational(a) != nil && rational(b) != nil:
		return rational(a).Cmp(rational(b)) == 0
	default:
		return resource.EqualValues(a, b)
	}
}

func meets(r *resource.Resource, c resource.Condition) bool {
	switch {
	case c.All != nil:
		return !slices.ContainsFunc(c.All, func(c resource.Condition) bool { return !meets(r, c) })
	case c.Any != nil:
		return slices.ContainsFunc(c.Any, func(c resource.Condition) bool { return meets(r, c) })
	case c.Not != nil:
		return !meets(r, *c.Not)
	}
	value := valueOf(r, c.Pointer)
	text, isText := value.(string)
	items, _ := value.([]any)
	equals := func(operand json.RawMessage) bool { return same(value, decoded(operand)) }
	compares := func(operand json.RawMessage, allowed ...int) bool {
		if operand == nil {
			return true
		}
		if other, ok := decoded(operand).(string); ok {
			return isText && slices.Contains(allowed, strings.Compare(text, other))
		}
		return rational(value) != nil && slices.Contains(allowed, rational(value).Cmp(rational(decoded(operand))))
	}
	part, isPart := decoded(c.Contains).(string)
	contains := isText && isPart && strings.Contains(text, part) || slices.ContainsFunc(items, func(item any) bool { return same(item, decoded(c.Contains)) })
	return (c.Eq == nil || equals(c.Eq)) && (c.Ne == nil || !equals(c.Ne)) && (c.In == nil || slices.ContainsFunc(c.In, equals)) &&
		compares(c.Lt, -1) && compares(c.Lte, -1, 0) && compares(c.Gt, 1) && compares(c.Gte, 0, 1) && (c.Contains == nil || contains) &&
		(c.Exists == nil || *c.Exists == (value != nil)) && (c.StartsWith == nil || isText && strings.HasPrefix(text, *c.StartsWith))
}

func compareValues(a, b any, descending bool) int {
	rank := func(value any) int {
		return map[string]int{"bool": -3, "json.Number": -2, "string": -1}[fmt.Sprintf("%T", value)]
	}
	if rank(a) == 0 || rank(b) == 0 {
		return cmp.Compare(min(1, -rank(b)), min(1, -rank(a)))
	}
	start := func(value any) string { text := fmt.Sprint(value); return text[:min(len(text), 512)] }
	order := cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(start(a), start(b)))
	if rational(a) != nil && rational(b) != nil {
		order = rational(a).Cmp(rational(b))
	}
	if descending {
		return -order
	}
	return order
}

// agrees asks random questions of all gadgets, or of one widget's children, and pages through each answer.
func (w *world) agrees(d dice, parent *resource.Resource, rounds int) (found int) {
	list := func(q store.Query, related bool) *store.Page {
		q.Filter.Kinds = []string{"gadgets"}
		if related {
			pages, err := w.Store.Related(w.t.Context(), ops, store.Children, []uuid.UUID{w.acme.UID, parent.UID}, q)
			require.NoError(w.t, err)
			return pages[1]
		}
		page, err := w.Store.List(w.t.Context(), ops, q)
		require.NoError(w.t, err, "%s", storetest.JSON(q))
		return page
	}
	for range rounds {
		related := d.IntN(5) == 0
		q := store.Query{Order: oneOf(d, []resource.Order{"", "", resource.OrderName, resource.OrderNewest}), First: 1000}
		q.Filter.Under = oneOf(d, []string{"", "", "", "", "", w.acme.Path, parent.Path, "widgets/uid:" + parent.Ref()})
		want := list(q, related).Resources
		if d.IntN(4) > 0 {
			q.Filter.Where = new(d.condition(2))
			if d.IntN(3) == 0 {
				q.Filter.Where = &resource.Condition{All: []resource.Condition{{Pointer: "/metadata/labels/l", Eq: []byte(`"a"`)}, d.condition(0)}}
			}
			want = slices.DeleteFunc(want, func(r *resource.Resource) bool { return !meets(r, *q.Filter.Where) })
		}
		q.Sort = xslices.Map(make([]int, d.IntN(3)), func(int) resource.Sort {
			return resource.Sort{Pointer: oneOf(d, modelPointers), Descending: d.IntN(2) == 0}
		})
		for _, sort := range slices.Backward(q.Sort) {
			values := map[*resource.Resource]any{}
			for _, r := range want {
				values[r] = valueOf(r, sort.Pointer)
			}
			slices.SortStableFunc(want, func(a, b *resource.Resource) int { return compareValues(values[a], values[b], sort.Descending) })
		}
		grouping := resource.Grouping{By: xslices.Map(make([]int, d.IntN(3)), func(int) string { return oneOf(d, modelPointers) }), Sum: []string{"/spec/a"}, First: 1000}
		counts := resource.Grouping{By: []string{oneOf(d, modelPointers)}, First: 1000}
		q.First, q.Count, q.Groupings = 3+d.IntN(20), true, []resource.Grouping{grouping, counts}
		asked, page := string(storetest.JSON(q)), list(q, related)
		require.Equal(w.t, len(want), page.Total, asked)
		checkGroups(w.t, want, grouping, page.Groups[0], asked)
		checkGroups(w.t, want, counts, page.Groups[1], asked)
		got := page.Resources
		for q.Count, q.Groupings = false, nil; page.HasNext; got = append(got, page.Resources...) {
			q.After = page.Cursor(len(page.Resources) - 1)
			page = list(q, related)
		}
		require.Equal(w.t, pathsOf(want), pathsOf(got), asked)
		found += len(got)
	}
	return found
}

func checkGroups(t *testing.T, resources []*resource.Resource, g resource.Grouping, groups []resource.Group, asked string) {
	require.True(t, slices.IsSortedFunc(groups, func(a, b resource.Group) int { return b.Count - a.Count }), asked)
	counts, sums := make([]int, len(groups)), make([]*big.Rat, len(groups))
	for _, r := range resources {
		keys := xslices.Map(g.By, func(pointer string) any { return valueOf(r, pointer) })
		i := slices.IndexFunc(groups, func(group resource.Group) bool { return same(keys, xslices.Map(group.Keys, decoded)) })
		require.GreaterOrEqual(t, i, 0, "no group has %v, for %s", keys, asked)
		counts[i]++
		for _, pointer := range g.Sum {
			if number := rational(valueOf(r, pointer)); number != nil {
				sums[i] = number.Add(number, cmp.Or(sums[i], new(big.Rat)))
			}
		}
	}
	for i, group := range groups {
		require.Equal(t, counts[i], group.Count, asked)
		require.Len(t, group.Sums, len(g.Sum), asked)
		for _, sum := range group.Sums {
			require.Equal(t, fmt.Sprint(sums[i]), fmt.Sprint(rational(decoded(sum))), asked)
		}
	}
}

func indexed(pointers ...string) func(*resource.DefinitionSpec) {
	return func(d *resource.DefinitionSpec) { d.Indexes = pointers }
}

func TestQuestionsAgreeWithAModel(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w, d := newWorld(t), dice{rand.New(rand.NewPCG(seed, 15))}
			globex := w.Organization("globex")
			parents := []*resource.Resource{w.Widget(w.acme, "blue"), w.Widget(w.acme, "red"), w.Widget(globex, "green")}
			churn := func() {
				for range 70 {
					in := storetest.Input("Gadget", oneOf(d, parents), fmt.Sprint("n-", d.IntN(40)), storetest.Labels(map[string]string{"l": oneOf(d, []string{"a", "B", "1"})}))
					in.Spec = d.spec()
					applied, err := w.Store.Apply(t.Context(), ops, resource.ApplyInput{CreateInput: in})
					require.NoError(t, err)
					if choice := d.IntN(8); choice == 0 {
						w.Delete(applied.After)
					} else if choice < 4 {
						w.SetStatus(applied.After, oneOf(d, modelValues))
					}
					if d.IntN(20) == 0 {
						w.sumTallies()
					}
				}
				require.Greater(t, w.agrees(d, parents[0], 70), 500)
			}
			keys := func() int { return w.number(`SELECT count(*) FROM resource_store.indexed_values`) }
			churn()
			require.Zero(t, keys())

			// Held commits without starting on the rebuild, so only what is written from now on has keys.
			w.Store.Hold(t, ops, w.redefinition("gadgets", indexed("/spec/a", "/spec/b", modelStatus, "/metadata/labels/l",
				"/metadata/labels/l,/spec/a", "/metadata/labels/l, "+modelStatus, "/spec/b,/metadata/labels/l,/spec/a"))).Commit()
			churn()
			require.Less(t, keys(), 7*w.stored("gadgets"))
			w.CollectAll()
			churn()
			require.Equal(t, 7*w.stored("gadgets"), keys())

			w.do(ops, w.redefinition("gadgets", indexed("/spec/a/0", "/spec/a")))
			churn()
			require.Equal(t, 2*w.stored("gadgets"), keys())
			w.Delete(w.acme)
			w.Delete(globex)
			w.CollectAll()
			require.Zero(t, keys())
			w.sumTallies()
			require.Zero(t, w.number(`SELECT count(*) FROM resource_store.tallies`))
		})
	}
}
