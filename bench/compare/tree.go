package compare

import (
	"context"
	"math/rand/v2"
	"strings"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
)

const treeReads = 11

// warmUp builds and clears a fifth of the tree.
func (t *turn) warmUp(ctx context.Context) error {
	small := t.tree()
	small.Gadgets /= 5
	if _, err := t.grow(ctx, small); err != nil {
		return err
	}
	t.warm = true
	return t.clear(ctx)
}

func (t *turn) grow(ctx context.Context, tree fixture.Tree) (float64, error) {
	if err := t.system.Plant(ctx, tree); err != nil {
		return 0, err
	}
	t.planted = tree
	return load.Rate(ctx, tree.Gadgets, t.system.Create)
}

func (t *turn) clear(ctx context.Context) error {
	t.planted, t.settled, t.typed = fixture.Tree{}, false, false
	return t.system.Clear(ctx)
}

// settle lets the system tidy up after the creates, and checks that all of the tree is there.
func (t *turn) settle(ctx context.Context) error {
	if t.settled {
		return nil
	}
	t.settled = true
	if err := t.system.Settle(ctx); err != nil {
		return err
	}
	return t.system.Tree(false)
}

func (t *turn) needTree(ctx context.Context) error {
	if !t.warm {
		if err := t.warmUp(ctx); err != nil {
			return err
		}
		if _, err := t.grow(ctx, t.tree()); err != nil {
			return err
		}
	}
	return t.settle(ctx)
}

// needUse keeps memory from being read off a server that has done nothing.
func (t *turn) needUse(ctx context.Context) error {
	if t.warm {
		return nil
	}
	return t.needTree(ctx)
}

// needStatuses gives every gadget a status, so that a faster system is not left with more to list.
func (t *turn) needStatuses(ctx context.Context) error {
	if err := t.needTree(ctx); err != nil {
		return err
	}
	return load.Each(ctx, load.Clients, t.planted.Gadgets, t.newStatus)
}

func (t *turn) needTypedTree(ctx context.Context) error {
	if err := t.needTree(ctx); err != nil || t.typed {
		return err
	}
	t.typed = true
	return t.system.(graphQLServer).PrepareTyped(ctx)
}

func (t *turn) create(ctx context.Context) (float64, error) { return t.grow(ctx, t.tree()) }

func (t *turn) get(ctx context.Context) (float64, error) { return t.warmRate(ctx, t.getAny) }

func (t *turn) getAny(int) error { return t.system.Get(rand.IntN(t.planted.Gadgets)) }

func (t *turn) status(ctx context.Context) (float64, error) {
	return load.RateFor(ctx, t.duration(), t.newStatus)
}

func (t *turn) newStatus(i int) error { return t.writeStatus(i, fixture.Status()) }

func (t *turn) writeStatus(i int, status string) error {
	return t.system.WriteStatus(i%t.planted.Gadgets, status)
}

func (t *turn) page(ctx context.Context) (float64, error) {
	return load.MedianTime(ctx, t.pageReads(), func(int) error { return t.system.Page() })
}

func wholeTree(withSpecs bool) func(*turn, context.Context) (float64, error) {
	return func(t *turn, ctx context.Context) (float64, error) {
		return load.MedianTime(ctx, treeReads, func(int) error { return t.system.Tree(withSpecs) })
	}
}

func (t *turn) typedPage(ctx context.Context) (float64, error) {
	return timeTyped(ctx, t.pageReads(), t.system.(graphQLServer).TypedPage, t.planted.PageSize())
}

func (t *turn) typedTree(ctx context.Context) (float64, error) {
	return timeTyped(ctx, treeReads, t.system.(graphQLServer).TypedTree, t.planted.Nodes()-1)
}

// timeTyped looks for every member in one untimed answer. The timed ones get the same check as their generic twins, at the same cost.
func timeTyped(ctx context.Context, runs int, read func(...load.Check) error, specs int) (float64, error) {
	whole := []load.Check{load.Contains(":null", 0)}
	for member := range strings.FieldsSeq(fixture.SpecMembers) {
		whole = append(whole, load.Contains(`"`+member+`":`, specs))
	}
	if err := read(whole...); err != nil {
		return 0, err
	}
	return load.MedianTime(ctx, runs, func(int) error { return read(load.Contains(fixture.SpecKey, specs)) })
}

func (t *turn) feed() load.Feed {
	watch := func(ctx context.Context) (load.Stream, error) { return t.plane().WatchKind(ctx, "gadgets") }
	return load.Feed{Watch: watch, Write: t.writeStatus}
}

func (t *turn) latency(ctx context.Context) (float64, error) {
	return t.feed().Latency(ctx, t.scale.Of(250, 25))
}

func (t *turn) fanOut(ctx context.Context) (float64, error) {
	return t.feed().FanOut(ctx, 1000, t.scale.Of(320, 40))
}

func (t *turn) delete(ctx context.Context) (float64, error) {
	return load.Time(func() error { return t.clear(ctx) })
}
