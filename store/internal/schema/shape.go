package schema

import (
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const maxShapes = 100_000

// Shape is what a schema says of one place in a spec whatever the value there: all that applies to it through
// $ref and allOf. Shapes can refer to each other in a circle. The nil Shape says nothing.
type Shape struct {
	// Types are the JSON types that are allowed, or nil for any.
	Types  []string
	Format string
	// Members are those that the schema names. One that only a branch names has the nil Shape.
	Members map[string]*Shape
	// Rest is that of all other members, and Closed means that there may be none.
	Rest   *Shape
	Closed bool
	Item   *Shape
	// Target is set if a string here is a reference.
	Target *Target

	parts    []*subschema
	patterns []patterned
	prefix   []*Shape
	list     listType
	// defaulted are the Members that may have a default.
	defaulted []string
	rules     []rule
	// ruled means that there are rules here or below, and cel is how they see a value here.
	ruled bool
	cel   *celSchema
	// refers means that there is a Target here or below.
	refers bool
}

type patterned struct {
	pattern jsonschema.Regexp
	shape   *Shape
}

// Member returns the shape of the member with a name.
func (s *Shape) Member(name string) *Shape {
	if s == nil {
		return nil
	}
	if member := s.Members[name]; member != nil {
		return member
	}
	for _, p := range s.patterns {
		if p.pattern.MatchString(name) {
			return p.shape
		}
	}
	return s.Rest
}

// ItemAt returns the shape of the item at an index.
func (s *Shape) ItemAt(i int) *Shape {
	switch {
	case s == nil:
		return nil
	case i < len(s.prefix):
		return s.prefix[i]
	default:
		return s.Item
	}
}

// Allows reports whether a value may be of a JSON type.
func (s *Shape) Allows(jsonType string) bool {
	return s == nil || s.Types == nil || slices.Contains(s.Types, jsonType)
}

// IsClosed reports whether an object may have only the members that the schema declares.
func (s *Shape) IsClosed() bool { return s != nil && s.Closed }

// Names reports whether the schema has a member by name.
func (s *Shape) Names(member string) bool {
	if s == nil {
		return false
	}
	_, named := s.Members[member]
	return named
}

// Expects reports whether a reader who knows the schema is prepared for a member: it is declared, or the object is free-form.
func (s *Shape) Expects(member string) bool {
	return s == nil || s.Names(member) || s.Member(member) != nil || s.Allows("object") && len(s.Members) == 0 && !s.Closed
}

// ExpectsAt is Expects for each step of a path.
func (s *Shape) ExpectsAt(path []string) bool {
	for _, token := range path {
		if s.OneType() != "array" && !s.Expects(token) {
			return false
		}
		s = s.Step(token)
	}
	return true
}

// Step returns the shape that one token of a JSON Pointer leads to.
func (s *Shape) Step(token string) *Shape {
	if s.OneType() == "array" {
		return s.Item
	}
	return s.Member(token)
}

// shapes are those of one schema, by the nodes that they are made of.
type shapes struct {
	byNodes map[string]*Shape
	all     []*Shape
}

// always returns the subschemas that apply wherever n does. "This or null" counts as this.
func always(n node) []node {
	return append(slices.Concat(n.AllOf, optional(n.AnyOf), optional(n.OneOf)), n.Ref)
}

// branches returns those that apply there to some values.
func branches(n node) []node {
	subs := slices.AppendSeq([]node{n.Then, n.Else}, maps.Values(n.DependentSchemas))
	for _, choices := range [][]node{n.AnyOf, n.OneOf} {
		if optional(choices) == nil {
			subs = append(subs, choices...)
		}
	}
	return subs
}

func optional(choices []node) []node {
	isNull := func(n node) bool { return n.Types != nil && slices.Equal(n.Types.ToStrings(), []string{"null"}) }
	if i := slices.IndexFunc(choices, isNull); i >= 0 && len(choices) == 2 {
		return []node{choices[1-i]}
	}
	return nil
}

// closure returns the nodes, and all that next leads to from them, each once and the nearest first.
func (c *compilation) closure(nodes []node, next ...func(node) []node) []node {
	var all []node
	seen := map[node]bool{}
	for queue := slices.Clone(nodes); len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; c.subschemas[n] != nil && !seen[n] {
			all, seen[n] = append(all, n), true
			for _, step := range next {
				queue = append(queue, step(n)...)
			}
		}
	}
	return all
}

func (c *compilation) shapeOf(entering ...node) *Shape {
	nodes := c.closure(entering, always)
	var key strings.Builder
	for _, n := range nodes {
		key.WriteString(n.Location + " ")
	}
	if known := c.shapes.byNodes[key.String()]; known != nil || len(nodes) == 0 {
		return known
	}
	if len(c.shapes.all) == maxShapes {
		c.faults.Add("", "is too intricate for all of its defaults and rules to be found: simplify it")
		return nil
	}
	s := new(Shape)
	c.shapes.byNodes[key.String()], c.shapes.all = s, append(c.shapes.all, s)
	for _, n := range nodes {
		s.merge(n, c.subschemas[n])
	}
	if slices.ContainsFunc(entering, func(n node) bool { return n != nil && (optional(n.AnyOf) != nil || optional(n.OneOf) != nil) }) && !s.Allows("null") {
		s.Types = append(s.Types, "null")
	}
	c.addMembers(s, nodes)
	c.addItems(s, nodes)
	return s
}

func (s *Shape) merge(n node, part *subschema) {
	s.parts = append(s.parts, part)
	if n.Types != nil {
		s.Types = intersect(s.Types, n.Types.ToStrings())
	} else if n.Enum != nil && !slices.ContainsFunc(n.Enum.Values, func(value any) bool { _, text := value.(string); return !text }) {
		s.Types = intersect(s.Types, []string{"string"})
	}
	if format, ok := part.keywords["format"].(string); ok && s.Format == "" {
		s.Format = format
	}
	if s.Target == nil && part.target != nil {
		s.Target, s.refers = part.target, true
	}
	if s.list.kind == "" {
		s.list = part.list
	}
	s.Closed = s.Closed || n.AdditionalProperties == false || isFalse(n.UnevaluatedProperties)
}

func isFalse(n node) bool { return n != nil && n.Bool != nil && !*n.Bool }

func intersect(types, others []string) []string {
	if types == nil {
		return others
	}
	both := []string{}
	for _, t := range types {
		switch {
		case slices.Contains(others, t):
			both = append(both, t)
		case t == "integer" && slices.Contains(others, "number"), t == "number" && slices.Contains(others, "integer"):
			both = append(both, "integer")
		}
	}
	return both
}

func (c *compilation) addMembers(s *Shape, nodes []node) {
	s.Members = map[string]*Shape{}
	for _, n := range c.closure(nodes, always, branches) {
		for name := range n.Properties {
			s.Members[name] = nil
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Members)) {
		var subs []node
		for _, n := range nodes {
			subs = append(subs, n.Properties[name])
			subs = append(subs, unnamed(n, n.Properties[name] != nil, func(re jsonschema.Regexp) bool { return re.MatchString(name) })...)
		}
		s.Members[name] = c.shapeOf(subs...)
		if s.Members[name].fallback() != nil {
			s.defaulted = append(s.defaulted, name)
		}
	}
	for _, n := range nodes {
		byText := func(a, b jsonschema.Regexp) int { return strings.Compare(a.String(), b.String()) }
		for _, pattern := range slices.SortedFunc(maps.Keys(n.PatternProperties), byText) {
			s.patterns = append(s.patterns, patterned{pattern, c.shapeOf(append(restOf(nodes, n), n.PatternProperties[pattern])...)})
		}
	}
	s.Rest = c.shapeOf(restOf(nodes, nil)...)
}

// restOf returns the additionalProperties of all nodes but one.
func restOf(nodes []node, but node) (rest []node) {
	for _, n := range nodes {
		if sub, ok := n.AdditionalProperties.(node); ok && n != but {
			rest = append(rest, sub)
		}
	}
	return rest
}

func (c *compilation) addItems(s *Shape, nodes []node) {
	length := 0
	for _, n := range nodes {
		length = max(length, len(n.PrefixItems))
	}
	for i := range length + 1 {
		var subs []node
		for _, n := range nodes {
			subs = append(subs, item(n, i))
		}
		s.prefix = append(s.prefix, c.shapeOf(subs...))
	}
	s.prefix, s.Item = s.prefix[:length], s.prefix[length]
}

// manifestShape is that of a resource whose spec has a shape.
func manifestShape(spec *Shape) *Shape {
	text, object := &Shape{Types: []string{"string"}}, []string{"object"}
	metadata := &Shape{Types: object, Members: map[string]*Shape{"name": text, "generateName": text}}
	return &Shape{Types: object, Members: map[string]*Shape{"apiVersion": text, "kind": text, "metadata": metadata, "spec": spec}}
}

// spread sets a flag on each shape that leads to one which has it.
func (c *compilation) spread(flag func(*Shape) *bool) {
	for changed := true; changed; {
		changed = false
		for _, shape := range slices.Backward(append([]*Shape{c.manifest}, c.shapes.all...)) {
			if !*flag(shape) && slices.ContainsFunc(shape.below(), func(sub *Shape) bool { return sub != nil && *flag(sub) }) {
				*flag(shape), changed = true, true
			}
		}
	}
}
