package arbor

import (
	"context"
	"fmt"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
)

// Tree is the fixture's tree, under the Organization with a name.
type Tree struct {
	fixture.Tree
	Name string
}

// Path returns the root's path.
func (t Tree) Path() string { return "organizations/" + t.Name }

// WidgetPath returns a widget's path.
func (t Tree) WidgetPath(i int) string { return "widgets/" + t.Name + "/" + fixture.Widget(i) }

// GadgetPath returns a gadget's path.
func (t Tree) GadgetPath(i int) string {
	return "gadgets/" + t.Name + "/" + fixture.Widget(t.WidgetOf(i)) + "/" + fixture.Gadget(i)
}

// Widget returns a widget to create.
func (t Tree) Widget(i int) New {
	return New{Kind: "Widget", Parent: t.Path(), Name: fixture.Widget(i), Spec: fixture.Spec(i)}
}

// Gadget returns a gadget to create.
func (t Tree) Gadget(i int) New {
	return New{Kind: "Gadget", Parent: t.WidgetPath(t.WidgetOf(i)), Name: fixture.Gadget(i), Spec: fixture.Spec(i)}
}

// ReadTree reads a whole tree in one query, and counts its nodes.
func (c Client) ReadTree(t Tree, withSpecs bool) error {
	fields, check := "uid kind name revision", load.Contains(`"uid"`, t.Nodes())
	if withSpecs {
		fields, check = fields+" spec", load.Contains(fixture.SpecKey, t.Nodes()-1)
	}
	query := fmt.Sprintf(`{ resource(ref: %q) { %s children(first: 1000) { nodes { %[2]s children(first: 1000) { nodes { %[2]s } } } } } }`, t.Path(), fields)
	return c.Query(query, check)
}

// RemoveTree deletes a tree, waits until its root is gone, and checks that all of it is.
func (c Client) RemoveTree(ctx context.Context, t Tree) error {
	if err := c.Remove(ctx, t.Path()); err != nil {
		return err
	}
	return c.ExpectCount(fmt.Sprintf(`{under: %q}`, t.Path()), 0)
}
