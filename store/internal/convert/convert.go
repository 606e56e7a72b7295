// Package convert turns the specs of one version of a kind into those of another, by the moves that its definition lists.
//
// Conversion leaves out the members that the other version has no place for. Restore puts those back from the spec as it last
// was in that version. Values are those of a resource.Document, and are never modified.
package convert

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/schema"
)

// Chain is versions of which each converts to the next. They are known by their index.
type Chain struct {
	shapes []*schema.Shape
	// routes[a][b] leads from the layout of a to that of b.
	routes [][]route
}

type route []step

// step is a move, and the version that it leads to.
type step struct {
	move
	toward int
}

// New returns the chain of versions whose specs have these shapes.
func New(versions []resource.Version, shapes []*schema.Shape) *Chain {
	c := &Chain{shapes: shapes, routes: make([][]route, len(versions))}
	for b, version := range versions {
		c.routes[b] = make([]route, len(versions))
		if b == 0 {
			continue
		}
		var forth, back route
		for _, m := range parseMoves(version.Conversion.Moves) {
			forth, back = append(forth, step{m, b}), slices.Insert(back, 0, step{m.reverse(), b - 1})
		}
		for a := range b {
			c.routes[a][b], c.routes[b][a] = slices.Concat(c.routes[a][b-1], forth), slices.Concat(back, c.routes[b-1][a])
		}
	}
	return c
}

// Convert returns what one version can show of a spec of another.
func (c *Chain) Convert(spec any, from, to int) any {
	if from == to {
		return spec
	}
	spec = lens{c, from, to}.hide(spec, nil)
	for _, s := range c.routes[from][to] {
		spec = s.apply(spec, 0, c.shapes[s.toward])
	}
	return spec
}

// Pointer returns where a pointer into the manifest of one version leads in another, and whether that has such a place.
func (c *Chain) Pointer(pointer string, from, to int) (_ string, expected bool) {
	p := slices.Collect(jsontext.Pointer(pointer).Tokens())
	if len(p) == 0 || p[0] != "spec" {
		return pointer, true
	}
	p = c.routes[from][to].locate(p[1:])
	return resource.Pointer("/spec", p...), c.shapes[to].ExpectsAt(p)
}

func (r route) locate(p path) path {
	for _, s := range r {
		p = s.locate(p)
	}
	return p
}

// empties reports whether the route takes something out of the object at p.
func (r route) empties(p path) bool {
	for _, s := range r {
		if s.empties(p) {
			return true
		}
		p = s.locate(p)
	}
	return false
}

// shapeAt returns the shape of a place in a version.
func (c *Chain) shapeAt(version int, p path) *schema.Shape {
	shape := c.shapes[version]
	for _, token := range p {
		shape = shape.Step(token)
	}
	return shape
}

// names reports whether a version declares what is at p by name.
func (c *Chain) names(version int, p path) bool {
	return len(p) > 0 && c.shapeAt(version, p[:len(p)-1]).Names(p[len(p)-1])
}
