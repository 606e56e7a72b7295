package wide

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/choice"
	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
)

// root holds every shape, and is what the user's grant covers.
const root = "organizations/" + fixture.Organization

// landmarks are where operations aim: a hub on which much hangs, and a leaf.
type landmarks struct {
	hub, leafPath string
	leaf          arbor.New
}

type shape struct {
	name string
	load func(context.Context, arbor.Client, choice.Scale) (landmarks, error)
	// browser is the caller who opens the console, if any does.
	browser string
	// These are timed beside those that suit every shape.
	documents, commands []operation
	routes              []string
}

var shapes = []shape{
	{name: "deep", load: deep, browser: operator},
	{name: "wide", load: wideParent, browser: operator},
	{name: "owned", load: owned},
	{name: "large", load: largeSpecs, browser: user},
	{name: "kinds", load: manyKinds, browser: operator},
	{name: "few-apps", load: apps(200), documents: appDocuments(), commands: appCommands},
	{name: "apps", load: apps(100_000), documents: appDocuments(), commands: appCommands, browser: user, routes: appRoutes},
}

// replacers fill in words such as $leaf: in a command line, and in a document.
type replacers struct{ plain, quoted *strings.Replacer }

// prepare loads the shape, and a stuck deletion beside it.
func (s shape) prepare(ctx context.Context, c arbor.Client, scale choice.Scale) (replacers, error) {
	if err := c.DefineTree(); err != nil {
		return replacers{}, err
	}
	l, err := s.load(ctx, c, scale)
	if err != nil {
		return replacers{}, err
	}
	stuck := arbor.Tree{Tree: fixture.Tree{Widgets: 10, Gadgets: 100}, Name: "stuck"}
	if err := c.LoadTree(ctx, stuck, func(i int) arbor.New { return stuck.Gadget(i).Held() }); err != nil {
		return replacers{}, err
	}
	var found struct {
		Data struct{ Resource struct{ UID string } }
	}
	err = errors.Join(c.Delete(stuck.Path()), c.SetStatus(l.leafPath, `{"phase":"Ready"}`),
		c.Query(`mutation { patchResource(input: {ref: "`+l.leafPath+`", labels: {tier: "rare"}}) { outcome } }`, load.Contains(`"UPDATED"`, 1)),
		c.Query(`{ resource(ref: "`+l.leafPath+`") { uid } }`, load.Contains(`"uid"`, 1), load.Into(&found)))
	var plain, quoted []string
	for name, value := range map[string]string{
		"$root": root, "$hub": l.hub, "$leaf": l.leafPath, "$uid": found.Data.Resource.UID, "$stuck": stuck.Path(),
		"$kind": l.leaf.Kind, "$plural": strings.ToLower(l.leaf.Kind) + "s", "$parent": l.leaf.Parent, "$name": l.leaf.Name, "$finalizer": arbor.Finalizer, "$hot": hotDatabase, "$cold": coldDatabase,
	} {
		plain, quoted = append(plain, name, value), append(quoted, name, `"`+value+`"`)
	}
	return replacers{strings.NewReplacer(plain...), strings.NewReplacer(quoted...)}, err
}

func newTree(widgets, gadgets int) arbor.Tree {
	return arbor.Tree{Tree: fixture.Tree{Widgets: widgets, Gadgets: gadgets}, Name: fixture.Organization}
}

func landmarksOf(t arbor.Tree) landmarks {
	return landmarks{t.WidgetPath(0), t.GadgetPath(0), t.Gadget(0)}
}

// deep is 300 strands of 31 levels below the root.
func deep(ctx context.Context, c arbor.Client, scale choice.Scale) (landmarks, error) {
	const levels = 30
	t := newTree(scale.Of(300, 3), 0)
	kind := func(level int) string {
		if level == 0 {
			return "Widget"
		}
		return fmt.Sprint("Level", level)
	}
	path := func(strand, level int) string {
		return strings.ToLower(kind(level)) + "s/" + t.Name + "/" + fixture.Widget(strand) + strings.Repeat("/next", level)
	}
	link := func(strand, level int) arbor.New {
		return arbor.New{Kind: kind(level), Parent: path(strand, level-1), Name: "next", Spec: fixture.Spec(strand)}
	}
	err := c.LoadTree(ctx, t, nil)
	for level := 1; level <= levels && err == nil; level++ {
		if err = c.Put(arbor.Definition(kind(level), kind(level-1))); err == nil {
			err = c.Load(ctx, arbor.Parallel, t.Widgets, func(strand int) arbor.New { return link(strand, level) })
		}
	}
	return landmarks{t.WidgetPath(0), path(0, levels), link(0, levels)}, err
}

// wideParent is one widget with 100,000 children.
func wideParent(ctx context.Context, c arbor.Client, scale choice.Scale) (landmarks, error) {
	t := newTree(1, scale.Of(100_000, 100))
	return landmarksOf(t), c.LoadTree(ctx, t, t.Gadget)
}

// owned is 10,000 gadgets with 32 owners each, among 64 widgets.
func owned(ctx context.Context, c arbor.Client, scale choice.Scale) (landmarks, error) {
	t := newTree(64, scale.Of(10_000, 100))
	return landmarksOf(t), c.LoadTree(ctx, t, func(i int) arbor.New {
		owners := make([]string, 32)
		for j := range owners {
			owners[j] = t.WidgetPath(t.WidgetOf(i + 1 + j))
		}
		return t.Gadget(i).OwnedBy(owners...)
	})
}

// largeSpecs is 2,000 gadgets with specs of 100 KB that do not compress well.
func largeSpecs(ctx context.Context, c arbor.Client, scale choice.Scale) (landmarks, error) {
	t := newTree(10, 0)
	if err := c.LoadTree(ctx, t, nil); err != nil {
		return landmarks{}, err
	}
	env := make([]string, 2500)
	for i := range env {
		env[i] = fmt.Sprintf(`"KEY_%05d":"%s"`, i, rand.Text())
	}
	return landmarksOf(t), c.Load(ctx, arbor.Bulk{Clients: 2, Size: 50}, scale.Of(2000, 100), func(i int) arbor.New {
		n := t.Gadget(i)
		n.Spec = fmt.Sprintf(`{"image":"large","replicas":%d,"env":{%s}}`, i%7, strings.Join(env, ","))
		return n
	})
}

// manyKinds is 20,000 leaves of 1,000 kinds.
func manyKinds(ctx context.Context, c arbor.Client, scale choice.Scale) (landmarks, error) {
	t, kinds := newTree(10, scale.Of(20_000, 100)), scale.Of(1000, 10)
	if err := c.DefineExtraKinds(ctx, kinds); err != nil {
		return landmarks{}, err
	}
	return landmarksOf(t), c.LoadTree(ctx, t, func(i int) arbor.New {
		n := t.Gadget(i)
		if i > 0 {
			n.Kind = arbor.ExtraKind(i / t.Widgets % kinds)
		}
		return n
	})
}
