package growth

import (
	"context"
	"fmt"
	"time"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/proc"
	"github.com/arbor-store/arbor/bench/table"
)

// stuck deletes trees of 10,000 whose leaves have finalizers, and measures beside them.
func (r *run) stuck(ctx context.Context) error {
	s, trees := r.large, r.scale.Of(5, 1)
	return s.visit(ctx, func() error {
		for i := range trees {
			if err := r.strand(ctx, scratch(i, tenThousand), i == 0); err != nil {
				return err
			}
		}
		beside := fmt.Sprintf(", beside %d stuck tombstones", trees*tenThousand.Nodes())
		millis, err := load.MedianOf(ctx, 5, func(int) (float64, error) { return s.freshDeletion(ctx) })
		if err != nil {
			return err
		}
		r.Add("a fresh three-level deletion"+beside, millis, "ms", table.AtMost(1000))
		share, err := s.idleShare(ctx, time.Duration(r.scale.Of(20, 5))*time.Second)
		if err == nil {
			r.Add("idle server and its connections"+beside, share, "% of a core", table.AtMost(2))
		}
		return err
	})
}

// strand leaves a tree stuck. It can time the tree's preview before, and its progress after.
func (r *run) strand(ctx context.Context, t arbor.Tree, timed bool) error {
	s := r.large
	ask := func(selection string, checks ...load.Check) func() error {
		return func() error {
			return s.Query(fmt.Sprintf(`{ resource(ref: %q) { %s } }`, t.Path(), selection), checks...)
		}
	}
	preview := ask(`deletionPreview { totalCount outsideSubtreeCount kinds { kind count } finalizers { finalizer count } resources { nodes { resource { path } } } }`,
		load.Contains(fmt.Sprintf(`"totalCount":%d,`, t.Nodes()-1), 1))
	progress := ask(`deletionProgress { state remaining finalizers { finalizer count } causes { resource { path } chain { resource { path } } } }`,
		load.Contains(fmt.Sprintf(`"state":"WAITING_ON_FINALIZERS","remaining":%d,`, t.Nodes()), 1))

	err := s.LoadTree(ctx, t, func(i int) arbor.New { return t.Gadget(i).Held() })
	if err == nil && timed {
		err = r.againstTree(ctx, "deletionPreview", t, preview)
	}
	if err == nil {
		err = s.Delete(t.Path())
	}
	if err == nil {
		err = proc.Await(ctx, 500*time.Millisecond, progress)
	}
	if err == nil && timed {
		err = r.againstTree(ctx, "deletionProgress", t, progress)
	}
	return err
}

func (r *run) againstTree(ctx context.Context, field string, t arbor.Tree, ask func() error) error {
	tree, err := load.MedianTime(ctx, 11, func(int) error { return r.large.ReadTree(t, false) })
	if err != nil {
		return err
	}
	millis, err := load.MedianTime(ctx, 11, func(int) error { return ask() })
	if err == nil {
		r.Ratio(field+" over 10,000, against reading the tree", millis, tree, "ms", table.AtMost(5))
	}
	return err
}
