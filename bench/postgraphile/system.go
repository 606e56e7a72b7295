package postgraphile

import (
	"context"
	"fmt"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/postgres"
)

var (
	createResource = load.NewOperation(`mutation($row: ResourceInput!) { createResource(input: {resource: $row}) { resource { uid revision } } }`)
	getResource    = load.NewOperation(`query($uid: UUID!) { resourceByUid(uid: $uid) { uid name revision spec status } }`)
	updateStatus   = load.NewOperation(`mutation($uid: UUID!, $patch: ResourcePatch!) { updateResourceByUid(input: {uid: $uid, resourcePatch: $patch}) { resource { uid revision } } }`)
	listPage       = load.NewOperation(`{ allResourcesList(condition: {plural: "gadgets"}, first: 500) { uid name revision spec } }`)
)

// The client numbers the rows, so that it can address them by primary key and they go in in order, as Arbor's do.
const root = 0

func widget(i int) int { return 1 + i }

func (s *System) gadget(i int) int { return 1 + s.tree.Widgets + i }

func uid(row int) string { return fmt.Sprintf(`"00000000-0000-7000-8000-%012d"`, row) }

// insert creates a row. Above is its lineage so far, and ancestors has the root first.
func (s *System) insert(row int, kind, plural, name, spec, above string, ancestors ...int) error {
	parent, uids := "null", ""
	for _, ancestor := range ancestors {
		parent = uid(ancestor)
		uids += "," + parent
	}
	variables := fmt.Sprintf(`{"row":{"uid":%s,"parentUid":%s,"ancestorUids":[%s],"apiVersion":"example.dev/v1","kind":"%s","plural":"%s","name":"%s",`+
		`"discriminator":"%08d","lineage":"%s%[5]s,%[6]s,","spec":%[9]s}}`, uid(row), parent, uids[min(1, len(uids)):], kind, plural, name, row, above, spec)
	return s.Send(createResource.With(variables), load.Contains(`"revision"`, 1))
}

const rootLineage = "organizations," + fixture.Organization + ","

func (s *System) Plant(ctx context.Context, tree fixture.Tree) error {
	s.tree = tree
	if err := s.insert(root, "Organization", "organizations", fixture.Organization, fixture.OrganizationSpec, ""); err != nil {
		return err
	}
	return load.Each(ctx, load.Clients, tree.Widgets, func(i int) error {
		return s.insert(widget(i), "Widget", "widgets", fixture.Widget(i), fixture.Spec(i), rootLineage, root)
	})
}

func (s *System) Create(i int) error {
	parent := s.tree.WidgetOf(i)
	above := rootLineage + "widgets," + fixture.Widget(parent) + ","
	return s.insert(s.gadget(i), "Gadget", "gadgets", fixture.Gadget(i), fixture.Spec(i), above, root, widget(parent))
}

// Settle gives the planner statistics, as autovacuum would in time.
func (s *System) Settle(ctx context.Context) error {
	return postgres.Exec(ctx, s.database.URL, `ANALYZE resource_store.resources`)
}

func (s *System) Get(i int) error {
	return s.Send(getResource.With(`{"uid":`+uid(s.gadget(i))+`}`), load.Contains(`"`+fixture.Gadget(i)+`"`, 1))
}

func (s *System) WriteStatus(i int, status string) error {
	return s.Send(updateStatus.With(`{"uid":`+uid(s.gadget(i))+`,"patch":{"status":`+status+`}}`), load.Contains(`"revision"`, 1))
}

func (s *System) Page() error {
	return s.Send(listPage.With(`{}`), load.Contains(fixture.SpecKey, s.tree.PageSize()))
}

func (s *System) Tree(withSpecs bool) error {
	fields, check := "uid kind name revision", load.Contains(`"uid"`, s.tree.Nodes())
	if withSpecs {
		fields, check = fields+" spec", load.Contains(fixture.SpecKey, s.tree.Nodes()-1)
	}
	const children = "resourcesByParentUidList(orderBy: NATURAL)"
	query := fmt.Sprintf(`{ resourceByUid(uid: %s) { %s %s { %[2]s %[3]s { %[2]s } } } }`, uid(root), fields, children)
	return s.Send(load.NewOperation(query).With(`{}`), check)
}

// Clear goes behind PostGraphile, which cannot delete a tree.
func (s *System) Clear(ctx context.Context) error {
	return postgres.Exec(ctx, s.database.URL, `TRUNCATE resource_store.resources`)
}
