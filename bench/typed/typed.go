// Package typed measures the typed API against the generic one, and questions about values at two sizes.
package typed

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"strings"
	"time"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/choice"
	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/postgres"
	"github.com/arbor-store/arbor/bench/proc"
	"github.com/arbor-store/arbor/bench/table"
)

// run is one use of the command. Each check has a new server.
type run struct {
	table.Checks
	*arbor.Server
	build arbor.Build
	dir   string
	scale choice.Scale
	crds  string
}

type check struct {
	name string
	run  func(*run, context.Context) error
}

var checks = []check{{"twins", (*run).twins}, {"indexes", (*run).indexes}, {"kinds", (*run).manyKinds}, {"crds", (*run).largeKinds}}

// Run is the command.
func Run(ctx context.Context, args []string) error {
	r := &run{scale: 1}
	var chosen []check
	flags := flag.NewFlagSet("typed", flag.ExitOnError)
	build := arbor.BuildFlag(flags)
	flags.Var(&r.scale, "scale", choice.ScaleUsage)
	flags.StringVar(&r.crds, "crds", "", "a `file` of CRDs, for the check crds")
	choice.Flag(flags, &chosen, "checks", checks, func(c check) string { return c.name })
	if err := choice.Parse(flags, args); err != nil {
		return err
	}
	defer r.Print()
	for _, c := range chosen {
		err := proc.InScratch(func(dir string) (err error) {
			r.build, r.dir = *build, dir
			if r.Server, err = build.Dev(ctx, dir, nil); err != nil {
				return err
			}
			defer r.Stop()
			if err := r.DefineTree(); err != nil {
				return err
			}
			return c.run(r, ctx)
		})
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	return nil
}

// medians times some queries in turn, so that the machine's drift falls on all alike.
func (r *run) medians(runs int, answer load.Check, queries ...string) ([]float64, error) {
	times := make([][]float64, len(queries))
	for range runs {
		for i, query := range queries {
			millis, err := load.Time(func() error { return r.Query(query, answer) })
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], millis)
		}
	}
	medians := make([]float64, len(queries))
	for i := range medians {
		medians[i] = load.Median(times[i])
	}
	return medians, nil
}

func (r *run) twins(ctx context.Context) error {
	tree := arbor.Tree{Tree: fixture.Tree{Widgets: 100, Gadgets: r.scale.Of(10_000, 500)}, Name: "acme"}
	if err := r.LoadTree(ctx, tree, tree.Gadget); err != nil {
		return err
	}
	const generic, typed = `uid name revision spec`, `uid name revision spec { ` + fixture.SpecMembers + ` }`
	for _, twin := range []struct {
		what, generic, typed string
		runs, specs          int
		target               table.Target
	}{
		{"get", `{ resource(ref: "gadgets/acme/widget-1/gadget-1") { # } }`, `{ gadget(ref: "gadgets/acme/widget-1/gadget-1") { # } }`, 1000, 1, table.Target{}},
		{"page of 500", `{ resources(filter: {kinds: ["gadgets"]}, first: 500) { nodes { # } } }`, `{ gadgets(first: 500) { nodes { # } } }`, 300, 500, table.AtMost(1.2)},
		{
			"tree", `{ resource(ref: "organizations/acme") { children(first: 1000) { nodes { # children(first: 1000) { nodes { # } } } } } }`,
			`{ organization(ref: "organizations/acme") { widgets(first: 1000) { nodes { # gadgets(first: 1000) { nodes { # } } } } } }`, 31, tree.Nodes() - 1, table.AtMost(1.2),
		},
	} {
		times, err := r.medians(twin.runs, load.Contains(fixture.SpecKey, twin.specs), strings.ReplaceAll(twin.typed, "#", typed), strings.ReplaceAll(twin.generic, "#", generic))
		if err != nil {
			return err
		}
		r.Ratio("a typed "+twin.what+" with whole specs, against the generic one", times[0], times[1], "ms", twin.target)
	}
	return nil
}

func (r *run) indexes(ctx context.Context) error {
	const schema = `{"type":"object","properties":{"replicas":{"type":"integer"},"size":{"enum":["S","M","L"]},"text":{"type":"string"}}}`
	questions := []string{
		`{ items(where: {spec: {size: {eq: M}}}, sort: [{spec: {replicas: DESC}}], first: 50) { nodes { name spec { replicas } } } }`,
		`{ items(where: {spec: {replicas: {lt: 50}}}) { nodes { name spec { replicas } } } }`,
	}
	names := []string{"the top 50 by one value, filtered by another", "the 50 in a range"}
	if err := r.Put(arbor.DefinitionOf("Item", "Organization", schema), arbor.Organization("acme")); err != nil {
		return err
	}
	grow := func(from, to int) error {
		return r.Load(ctx, arbor.Parallel, to-from, func(i int) arbor.New {
			spec := fmt.Sprintf(`{"replicas":%d,"size":%q,"text":%q}`, from+i, "SML"[i%3:][:1], strings.Repeat("x", 450))
			return arbor.New{Kind: "Item", Parent: "organizations/acme", Name: fmt.Sprintf("item-%x", uint32((from+i)*2654435761)), Spec: spec}
		})
	}
	ask := func(runs int) ([]float64, error) {
		if err := postgres.AwaitQuiet(ctx, r.DatabaseURL); err != nil {
			return nil, err
		}
		return r.medians(runs, load.Contains(fixture.SpecKey, 50), questions...)
	}
	few, many := r.scale.Of(10_000, 500), r.scale.Of(100_000, 1000)
	if err := grow(0, few); err != nil {
		return err
	}
	without, err := ask(21)
	if err != nil {
		return err
	}
	millis, err := load.Time(func() error { return r.index(ctx, "items", `["/spec/replicas", "/spec/size"]`) })
	if err != nil {
		return err
	}
	r.Add(fmt.Sprintf("building two indexes of %d", few), millis, "ms", table.Target{})
	small, err := ask(201)
	if err := cmp.Or(err, grow(few, many)); err != nil {
		return err
	}
	large, err := ask(201)
	for i := range large {
		r.Ratio(fmt.Sprintf("%s, of %d: without indexes, against with", names[i], few), without[i], small[i], "ms", table.Target{})
		r.Ratio(fmt.Sprintf("%s: of %d, against %d", names[i], many, few), large[i], small[i], "ms", table.AtMost(1.5))
	}
	counting, countErr := r.medians(11, load.Contains(`"count"`, 3), `{ items { groups(by: ["/spec/size"]) { keys count } } }`)
	if err := cmp.Or(err, countErr); err != nil {
		return err
	}
	r.Add(fmt.Sprintf("counts of %d by a value", many), counting[0], "ms", table.Target{})
	return nil
}

// index returns once a kind's new indexes are in use.
func (r *run) index(ctx context.Context, plural, pointers string) error {
	patch := `mutation { patchResource(input: {ref: "resourcedefinitions/` + plural + `.example.dev", spec: {indexes: ` + pointers + `}}) { outcome } }`
	if err := r.Query(patch, load.Contains(`"UPDATED"`, 1)); err != nil {
		return err
	}
	return proc.Await(ctx, 10*time.Millisecond, func() error {
		return r.Query(`{ kind(name: "`+plural+`") { rebuilding } }`, load.Contains(`false`, 1))
	})
}
