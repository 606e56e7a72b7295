package compare

import (
	"context"
	"fmt"
	"maps"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
)

func (t *turn) needItems(ctx context.Context) error { return t.fill(ctx, fixture.Items, t.items()) }

// top asks for each size in turn, and checks the names and their order.
func (t *turn) top(ctx context.Context) (float64, error) {
	checks := map[string][]load.Check{}
	for _, size := range fixture.Sizes {
		names := fixture.Ranking(t.items(), size)[:fixture.TopLength]
		for i, name := range names {
			names[i] = `"` + name + `"`
		}
		checks[size] = []load.Check{load.InOrder(names...), load.Contains(fixture.SpecKey, fixture.TopLength)}
	}
	return t.warmRate(ctx, func(i int) error {
		size := fixture.Sizes[i%len(fixture.Sizes)]
		return t.system.(graphQLServer).Top(size, checks[size]...)
	})
}

func (t *turn) countSizes(ctx context.Context) (float64, error) {
	want := map[string]int{}
	for _, size := range fixture.Sizes {
		want[size] = len(fixture.Ranking(t.items(), size))
	}
	return load.MedianTimeFor(ctx, t.duration(), func() error {
		got, err := t.system.CountSizes()
		if err == nil && !maps.Equal(got, want) {
			err = fmt.Errorf("expected %v, and got %v", want, got)
		}
		return err
	})
}
