package growth

import (
	"context"
	"fmt"
	"time"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/postgres"
	"github.com/arbor-store/arbor/bench/table"
)

// rounds is high because a request takes so little time that the machine's own drift would decide a ratio.
const rounds = 9

var nursery = scratch("nursery", fixture.Tree{Widgets: 100})

type request struct {
	name string
	send func(i int) error
}

func (r *run) requests(ctx context.Context) error {
	return r.compare(ctx, r.large, r.scale.Of(300, 50), func(s *site) ([]request, error) { return s.requests(ctx) })
}

// compare times each request n times in a store and in the small one, in rounds that alternate the two.
func (r *run) compare(ctx context.Context, other *site, n int, prepare func(*site) ([]request, error)) error {
	var list []request
	times := map[*site]map[string][]float64{r.small: {}, other: {}}
	for turn := range 2 * rounds {
		s := []*site{r.small, other}[turn%2]
		err := s.visit(ctx, func() (err error) {
			if list, err = prepare(s); err != nil {
				return err
			}
			for _, q := range list {
				millis, err := load.MedianTime(ctx, n, q.send)
				if err != nil {
					return fmt.Errorf("%s: %w", q.name, err)
				}
				times[s][q.name] = append(times[s][q.name], millis)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, q := range list {
		r.Ratio(q.name, load.Median(times[other][q.name]), load.Median(times[r.small][q.name]), "ms", flat)
	}
	return nil
}

func (s *site) requests(ctx context.Context) ([]request, error) {
	const labelled = `{ resources(filter: {labelSelector: "env=prod,tier=rare"}) { nodes { uid name revision } } }`
	const indexed = `{ resources(filter: {kinds: ["gadgets"], where: {pointer: "/spec/replicas", eq: 3}}, sort: [{pointer: "/spec/weight", descending: true}], first: 50) {
		nodes { uid name revision } } }`
	list := []request{
		{"get", func(int) error { return s.Read(s.anyGadget()) }},
		{"create", func(i int) error { return s.Put(nursery.Gadget(i)) }},
		{"status", func(int) error { return s.SetStatus(s.anyGadget(), fmt.Sprintf(`{"at":%d}`, time.Now().UnixNano())) }},
		{"selective label query", func(int) error { return s.Query(labelled, load.Contains(`"uid"`, rareLabels)) }},
		{"top 50 by one indexed value, filtered by another", func(int) error { return s.Query(indexed, load.Contains(`"uid"`, 50)) }},
		{"usedBy", s.readUsers},
		{"100-node tree", func(int) error { return s.ReadTree(probe, true) }},
	}
	// Widgets sort by name, so widget-5 is near the middle of a tree and widget-99 is last.
	for _, at := range []struct{ name, widget string }{
		{"start", base(0).WidgetPath(0)}, {"middle", base(s.trees / 2).WidgetPath(5)}, {"end", base(s.trees - 1).WidgetPath(97)},
	} {
		page, err := s.pageFrom(at.widget)
		if err != nil {
			return nil, err
		}
		list = append(list, request{"page of 100 at the " + at.name, page})
	}
	return list, s.LoadTree(ctx, nursery, nursery.Gadget)
}

var usedBy = load.NewOperation(`query($ref: ID!) { resource(ref: $ref) { usedBy { nodes { uid name revision } } } }`)

func (s *site) readUsers(i int) error {
	widget := base(s.trees / 2).WidgetPath(i % tenThousand.Widgets)
	return s.Send(usedBy.With(`{"ref":"`+widget+`"}`), load.Contains(`"uid"`, usersPerWidget))
}

// pageFrom returns a request for the page of all gadgets that follows a widget's first.
func (s *site) pageFrom(widget string) (func(int) error, error) {
	var found struct {
		Data struct {
			Resources struct{ PageInfo struct{ EndCursor string } }
		}
	}
	first := fmt.Sprintf(`{ resources(filter: {kinds: ["gadgets"], under: %q}, first: 1) { pageInfo { endCursor } } }`, widget)
	err := s.Query(first, load.Contains(`"endCursor":"`, 1), load.Into(&found))
	page := fmt.Sprintf(`{ resources(filter: {kinds: ["gadgets"]}, first: 100, after: %q) { nodes { uid name revision spec } } }`, found.Data.Resources.PageInfo.EndCursor)
	return func(int) error { return s.Query(page, load.Contains(fixture.SpecKey, 100)) }, err
}

// commits compares the rate of creates in the large store with and without 2 ms commits.
func (r *run) commits(ctx context.Context) error {
	s, n := r.large, r.scale.Of(5000, 500)
	for _, variant := range []struct {
		name   string
		gadget func(i int) arbor.New
	}{
		{"without owners", nursery.Gadget},
		{"with owners", func(i int) arbor.New { return nursery.Gadget(i).OwnedBy(nursery.WidgetPath(nursery.WidgetOf(i + 1))) }},
	} {
		var rates [3]float64
		err := s.visit(ctx, func() error {
			err := s.LoadTree(ctx, nursery, nursery.Gadget)
			// The first pass warms up.
			for pass, delay := range []time.Duration{0, 0, 2 * time.Millisecond} {
				if err == nil {
					err = postgres.DelayCommits(ctx, s.DatabaseURL, delay)
				}
				if err == nil {
					rates[pass], err = load.Rate(ctx, n, func(i int) error { return s.Put(variant.gadget(pass*n + i)) })
				}
			}
			return err
		})
		if err != nil {
			return err
		}
		r.Ratio("creates "+variant.name+" with 2 ms commits", rates[2], rates[1], "/s", table.AtLeast(0.5))
	}
	return nil
}
