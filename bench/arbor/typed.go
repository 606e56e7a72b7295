package arbor

import (
	"context"
	"fmt"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
)

const typedSpec = `spec { ` + fixture.SpecMembers + ` }`

var (
	typedPage = load.NewOperation(`{ gadgets(first: 500) { nodes { uid name revision ` + typedSpec + ` } } }`)
	typedTree = load.NewOperation(fmt.Sprintf(
		`query($ref: ID!) { organization(ref: $ref) { %s spec { displayName } widgets(first: 1000) { nodes { %[1]s %s gadgets(first: 1000) { nodes { %[1]s %[2]s } } } } } }`,
		"uid kind name revision", typedSpec))
	topItems = load.NewOperation(fmt.Sprintf(
		`query($where: Item_Where!) { items(where: $where, sort: [{spec: {replicas: DESC}}], first: %d) { nodes { name spec { image replicas } } } }`, fixture.TopLength))
	countItems = load.NewOperation(`{ items { groups(by: ["/spec/size"]) { keys count } } }`)
)

// PrepareTyped does nothing, since the typed API reads the same resources.
func (s *System) PrepareTyped(context.Context) error { return nil }

func (s *System) TypedPage(checks ...load.Check) error {
	return s.Send(typedPage.With(`{}`), checks...)
}

func (s *System) TypedTree(checks ...load.Check) error {
	return s.Send(typedTree.With(`{"ref":"`+s.tree.Path()+`"}`), checks...)
}

func (s *System) Top(size string, checks ...load.Check) error {
	return s.Send(topItems.With(`{"where":{"spec":{"size":{"eq":"`+size+`"}}}}`), checks...)
}

func (s *System) CountSizes() (map[string]int, error) {
	var answer struct {
		Data struct {
			Items struct {
				Groups []struct {
					Keys  [1]string
					Count int
				}
			}
		}
	}
	err := s.Send(countItems.With(`{}`), load.Into(&answer))
	counts := map[string]int{}
	for _, group := range answer.Data.Items.Groups {
		counts[group.Keys[0]] = group.Count
	}
	return counts, err
}
