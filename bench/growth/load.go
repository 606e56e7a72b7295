package growth

import (
	"context"
	"fmt"
	"log"
	"strings"
	"syscall"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/postgres"
)

// A load that is cut short starts again, so it need not survive a crash.
var (
	hurry = []string{
		`ALTER SYSTEM SET fsync = off`, `ALTER SYSTEM SET full_page_writes = off`, `ALTER SYSTEM SET max_wal_size = '4GB'`, `SELECT pg_reload_conf()`,
	}
	settle = []string{`VACUUM ANALYZE`, `ALTER SYSTEM RESET ALL`, `SELECT pg_reload_conf()`, `CHECKPOINT`}
)

func (s *site) load(ctx context.Context) error {
	log.Printf("loading %s", s)
	defer syscall.Sync()
	for _, step := range []func(context.Context) error{
		func(ctx context.Context) error { return postgres.Exec(ctx, s.DatabaseURL, hurry...) },
		s.define, s.loadTrees, s.loadGuards,
		func(ctx context.Context) error { return s.LoadTree(ctx, probe, probe.Gadget) },
		func(ctx context.Context) error { return postgres.AwaitQuiet(ctx, s.DatabaseURL) },
		func(ctx context.Context) error { return postgres.Exec(ctx, s.DatabaseURL, settle...) },
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// define gives gadgets two indexes and a reference. That one does not restrict, so only the store of guards has any that do.
func (s *site) define(ctx context.Context) error {
	const members = `"properties": {"weight": {"type": "integer"}, "uses": {"type": "string", "x-arbor-ref": {"to": "widgets", "onDelete": "ignore"}},`
	gadgets := arbor.DefinitionOf("Gadget", "Widget", strings.Replace(fixture.SpecSchema, `"properties": {`, members, 1))
	if err := s.Put(arbor.Definition("Widget", "Organization"), withMember(gadgets, `"indexes":["/spec/replicas","/spec/weight"]`)); err != nil {
		return err
	}
	return s.DefineExtraKinds(ctx, s.kinds-basicKinds)
}

func withMember(n arbor.New, member string) arbor.New {
	n.Spec = "{" + member + "," + n.Spec[1:]
	return n
}

// loadTrees goes level by level through all the trees, so that no client waits for the end of one.
func (s *site) loadTrees(ctx context.Context) error {
	widgets, leaves := tenThousand.Widgets, tenThousand.Gadgets
	if err := s.Load(ctx, arbor.Parallel, s.trees, func(t int) arbor.New { return arbor.Organization(base(t).Name) }); err != nil {
		return err
	}
	if err := s.Load(ctx, arbor.Parallel, s.trees*widgets, func(i int) arbor.New { return base(i / widgets).Widget(i % widgets) }); err != nil {
		return err
	}
	return s.Load(ctx, arbor.Parallel, s.trees*leaves, func(i int) arbor.New {
		if i > 0 && i%(10*leaves) == 0 {
			log.Printf("loading %s: %d%%", s, 100*i/leaves/s.trees)
		}
		return s.leaf(i/leaves, i%leaves)
	})
}

// alwaysGadget holds for half of each widget's leaves. The others are spread over the extra kinds, if there are any.
func alwaysGadget(leaf int) bool { return leaf/tenThousand.Widgets%2 == 0 }

// usersPerWidget is how many of its gadgets refer to each widget.
const usersPerWidget = 10

func (s *site) leaf(tree, i int) arbor.New {
	scattered := uint32(tree*tenThousand.Gadgets+i) * 2654435761
	n, tier := withMember(base(tree).Gadget(i), fmt.Sprint(`"weight":`, scattered)), "common"
	if extra := s.kinds - basicKinds; extra > 0 && !alwaysGadget(i) {
		n.Kind = arbor.ExtraKind((tree + i) % extra)
	}
	if alwaysGadget(i) && i < 2*usersPerWidget*tenThousand.Widgets {
		n = withMember(n, fmt.Sprintf(`"uses":%q`, n.Parent))
	}
	if i < rareLabels && i*s.trees/rareLabels == tree {
		tier = "rare"
	}
	return n.With(`"labels":{"env":"prod","tier":"` + tier + `"}`)
}
