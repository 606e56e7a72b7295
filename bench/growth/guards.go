package growth

import (
	"context"
	"fmt"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/fixture"
)

// loadGuards adds resources that are protected, and that each refer to a gadget.
func (s *site) loadGuards(ctx context.Context) error {
	if s.guards == 0 {
		return nil
	}
	if err := s.Put(arbor.DefinitionOf("Guard", "Organization", `{"properties":{"of":{"type":"string","x-arbor-ref":{"to":"gadgets"}}}}`)); err != nil {
		return err
	}
	return s.Load(ctx, arbor.Parallel, s.guards, func(i int) arbor.New {
		spec := fmt.Sprintf(`{"of":%q}`, base(0).GadgetPath(i%tenThousand.Gadgets))
		return arbor.New{Kind: "Guard", Parent: base(0).Path(), Name: fmt.Sprint("guard-", i), Spec: spec}.With(`"protected":true`)
	})
}

// guards times small deletes beside protection and references, against the small store, which has none.
func (r *run) guards(ctx context.Context) error {
	guarded := &site{build: r.small.build, root: r.small.root, trees: 1, kinds: basicKinds, guards: r.scale.Of(100_000, 1000)}
	n := r.scale.Of(200, 20)
	return r.compare(ctx, guarded, n, func(s *site) ([]request, error) {
		leaves, branches := scratch("leaves", fixture.Tree{Widgets: 1, Gadgets: 2 * n}), scratch("branches", fixture.Tree{Widgets: 2 * n, Gadgets: 10 * n})
		if err := s.LoadTree(ctx, leaves, leaves.Gadget); err != nil {
			return nil, err
		}
		beside := fmt.Sprintf(", beside %d protected users", guarded.guards)
		return []request{
			{"deleting a leaf" + beside, func(i int) error { return s.Delete(leaves.GadgetPath(i)) }},
			{"deleting a parent of five" + beside, func(i int) error { return s.Delete(branches.WidgetPath(i)) }},
		}, s.LoadTree(ctx, branches, branches.Gadget)
	})
}
