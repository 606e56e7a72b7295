package postgraphile

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/postgres"
)

//go:embed typed.sql
var typedTables string

var (
	typedPage = load.NewOperation(`{ allTypedGadgetsList(first: 500) { uid name revision ` + fixture.SpecMembers + ` } }`)
	typedTree = load.NewOperation(fmt.Sprintf(
		`{ typedOrganizationByUid(uid: %s) { %s displayName typedWidgetsByParentUidList(orderBy: NATURAL) { %[2]s %s typedGadgetsByParentUidList(orderBy: NATURAL) { %[2]s %[3]s } } } }`,
		uid(root), "uid kind name revision", fixture.SpecMembers))
	topItems = load.NewOperation(fmt.Sprintf(
		`query($size: TypedSize!) { allTypedItemsList(condition: {size: $size}, orderBy: REPLICAS_DESC, first: %d) { name image replicas } }`, fixture.TopLength))
	countItems = load.NewOperation(`{ allTypedSizeCountsList { size count } }`)
)

// PrepareTyped copies the tree into the typed tables, in the order of its creation.
func (s *System) PrepareTyped(ctx context.Context) error {
	const copyKind = `
		INSERT INTO typed.%s
		SELECT typed.* FROM resource_store.resources r, jsonb_populate_record(NULL::typed.%[1]s, to_jsonb(r) || r.spec) typed
		WHERE r.plural = '%[1]s' ORDER BY r.uid`
	return postgres.Exec(ctx, s.database.URL,
		`TRUNCATE typed.organizations CASCADE`,
		`INSERT INTO typed.organizations SELECT uid, kind, name, revision, spec ->> 'displayName' FROM resource_store.resources WHERE plural = 'organizations'`,
		fmt.Sprintf(copyKind, "widgets"), fmt.Sprintf(copyKind, "gadgets"),
		`VACUUM ANALYZE typed.organizations, typed.widgets, typed.gadgets`)
}

// Fill writes straight to the kind's table, and vacuums it so that its indexes can answer alone.
func (s *System) Fill(ctx context.Context, kind fixture.Kind, n int) error {
	rows := make([]string, n)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"uid":%s,"kind":%q,"name":%q,"revision":1,%s`, uid(i), kind.Name, kind.NameOf(i), kind.Spec(i)[len("{"):])
	}
	table := "typed." + kind.Plural()
	if err := postgres.Insert(ctx, s.database.URL, table, rows); err != nil {
		return err
	}
	return postgres.Exec(ctx, s.database.URL, `VACUUM ANALYZE `+table)
}

func (s *System) TypedPage(checks ...load.Check) error {
	return s.Send(typedPage.With(`{}`), checks...)
}

func (s *System) TypedTree(checks ...load.Check) error {
	return s.Send(typedTree.With(`{}`), checks...)
}

func (s *System) Top(size string, checks ...load.Check) error {
	return s.Send(topItems.With(`{"size":"`+size+`"}`), checks...)
}

func (s *System) CountSizes() (map[string]int, error) {
	var answer struct {
		Data struct {
			AllTypedSizeCountsList []struct {
				Size  string
				Count int
			}
		}
	}
	err := s.Send(countItems.With(`{}`), load.Into(&answer))
	counts := map[string]int{}
	for _, group := range answer.Data.AllTypedSizeCountsList {
		counts[group.Size] = group.Count
	}
	return counts, err
}
