package store

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	operators "k8s.io/apimachinery/pkg/selection"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/access"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/query"
	"github.com/arbor-store/arbor/store/internal/table"
)

const (
	// maxSelectorBytes keeps the statement that a selector becomes small.
	maxSelectorBytes = 16 << 10
	// PostgreSQL compares each list item that a value must contain with each that it has, and cannot be
	// interrupted before it has finished a row. maxContainedItems keeps that to about a second.
	maxContainedItems = 64
)

// selection is a statement on a table called r that a filter has narrowed.
type selection struct {
	*pg.Statement
	query.Scope
	// plural is the one that all matches have, and parent an expression for their parent's lineage, if the filter says so.
	plural, parent string
	// hasPointers means that it will be sorted or grouped by values.
	hasPointers bool
}

// filter adds f's conditions to st.
func (r *reader) filter(st *selection, f resource.Filter) error {
	if err := checkFilterText(f); err != nil {
		return err
	}
	if f.APIVersions != nil {
		st.Where(`r.api_version = ANY(` + st.Arg(f.APIVersions) + `::text[])`)
	}
	if f.Root != nil {
		st.Where(`r.parent_uid ` + isNull(*f.Root))
	}
	if f.Deleting != nil {
		st.Where(`r.deletion_timestamp ` + isNull(!*f.Deleting))
	}
	if f.Protected != nil {
		st.Where(`r.protected = ` + st.Arg(*f.Protected))
	}
	st.Catalog = r.kinds
	if f.Health != nil {
		st.Where(`coalesce(` + st.Health(st.Statement) + ` = ANY(` + st.Arg(f.Health) + `::text[]), false)`)
	}
	if f.NameContains != "" {
		st.Where(`strpos(r.name, ` + st.Arg(f.NameContains) + `) > 0`)
	}
	if f.Finalizer != "" {
		st.Where(st.Arg(f.Finalizer) + ` = ANY(r.finalizers)`)
	}
	if err := r.whereKinds(st, f); err != nil {
		return err
	}
	return cmp.Or(
		st.Restrict(st.Statement, f.Where),
		r.whereParent(st, f.Parent),
		r.whereUnder(st.Statement, f.Under),
		r.whereBlocking(st.Statement, f.Blocking),
		whereLabels(st.Statement, f.LabelSelector),
		whereContains(st.Statement, "r.spec", f.SpecContains, "/filter/specContains"),
		whereContains(st.Statement, "r.status", f.StatusContains, "/filter/statusContains"),
	)
}

// isOneRange reports whether what an actor gets from a filter is one stretch of an index in tree order,
// less what conditions that have no index take out.
func isOneRange(f resource.Filter, actor resource.Actor) bool {
	if f.Kinds != nil && len(f.Kinds) != 1 || f.LabelSelector != "" || f.Blocking != "" || f.Deleting != nil && *f.Deleting || f.Protected != nil && *f.Protected {
		return false
	}
	switch actor.Role {
	case resource.RoleController:
		return len(actor.Grants) == 0 && len(f.Kinds) == 1
	case resource.RoleUser:
		return len(actor.Grants) == 1 && (len(f.Kinds) == 1 || actor.Grants[0].Kinds == nil)
	default:
		return true
	}
}

// isWholeKind reports whether a filter of one range leaves out no part of the tree.
func isWholeKind(f resource.Filter, actor resource.Actor) bool {
	return f.Under == "" && f.Parent == "" && !slices.ContainsFunc(actor.Grants, func(g resource.Grant) bool { return g.Under != "" })
}

// hasWholeRoots reports whether the only subtrees that a filter and an actor's grants name are those of roots.
func hasWholeRoots(f resource.Filter, actor resource.Actor) bool {
	mayBeLower := func(under string) bool {
		if under == "" {
			return false
		}
		ref, err := resource.ParseRef(under, "")
		return err != nil || len(ref.Names) != 1
	}
	return !mayBeLower(f.Under) && !slices.ContainsFunc(actor.Grants, func(g resource.Grant) bool { return mayBeLower(g.Under) })
}

func checkFilterText(f resource.Filter) error {
	var v resource.Violations
	v.Text("/filter/nameContains", f.NameContains)
	v.Text("/filter/finalizer", f.Finalizer)
	for i, state := range f.Health {
		if !slices.Contains(resource.HealthStates, state) {
			v.Add("/filter/health/"+strconv.Itoa(i), "%.80q is not one of %v", state, resource.HealthStates)
		}
	}
	for i, apiVersion := range f.APIVersions {
		v.Text("/filter/apiVersions/"+strconv.Itoa(i), apiVersion)
	}
	return v.Err()
}

func isNull(null bool) string {
	if null {
		return "IS NULL"
	}
	return "IS NOT NULL"
}

// maxIndexedRuns keeps a read from running for ever while definitions keep changing.
const maxIndexedRuns = 3

// whereKinds also says which kinds the pointers of st lead into.
func (r *reader) whereKinds(st *selection, f resource.Filter) error {
	if f.Kinds != nil {
		plurals, err := r.kinds().Plurals(f.Kinds)
		if err != nil {
			return err
		}
		st.Where(table.IsPlural(st.Statement, `r.plural`, plurals))
		st.Kinds = xslices.Map(plurals, r.catalog.ByPlural)
	} else if st.hasPointers || f.Where != nil {
		st.Kinds = r.kinds().Converting()
	}
	if f.Kinds == nil || len(st.Kinds) != 1 {
		st.Indexed = false
		if f.Version != "" {
			return resource.Invalidf("/filter/version", "needs exactly one kind in kinds")
		}
		return nil
	}
	k := st.Kinds[0]
	st.plural, st.APIVersion = k.Plural, k.APIVersion(strings.TrimPrefix(cmp.Or(f.Version, k.StoredAs()), k.Group+"/"))
	st.Indexed = st.Indexed && st.APIVersion == k.StoredAs() && !slices.Contains(r.catalog.Rebuilding, k.Plural) && r.reloads < maxIndexedRuns
	if _, declared := k.Version(st.APIVersion); !declared {
		return resource.Errorf(resource.NotFound, "%s has no version %.80q", k.GroupKind(), f.Version)
	}
	return nil
}

func (r *reader) whereParent(st *selection, parent string) error {
	if parent == "" {
		return nil
	}
	ref, err := resource.ParseRef(parent, "/filter/parent")
	if err != nil {
		return err
	}
	match, err := r.matchRef(st.Statement, "p", ref, "/filter/parent")
	from := ` FROM resource_store.resources p WHERE ` + match + `)`
	st.Where(childOf(`(SELECT p.uid` + from))
	st.parent = `(SELECT p.lineage` + from
	return err
}

func (r *reader) whereUnder(st *pg.Statement, under string) error {
	if under == "" {
		return nil
	}
	ref, err := resource.ParseRef(under, "/filter/under")
	if err != nil {
		return err
	}
	if ref.IsPath() {
		l, err := r.kinds().Lineage(ref, "/filter/under")
		st.Where(table.Within(`r.lineage`, st.Arg(string(l))))
		return err
	}
	match, err := r.matchRef(st, "u", ref, "/filter/under")
	st.Where(table.Within(`r.lineage`, `(SELECT u.lineage FROM resource_store.resources u WHERE `+match+`)`))
	return err
}

func (r *reader) whereBlocking(st *pg.Statement, blocked string) error {
	if blocked == "" {
		return nil
	}
	ref, err := resource.ParseRef(blocked, "/filter/blocking")
	if err := cmp.Or(access.RequireOperator(r.actor, "filter by blocking"), err); err != nil {
		return err
	}
	match, err := r.matchRef(st, "r", ref, "/filter/blocking")
	st.Where(`r.uid IN (` + reached(`r.uid`, match, table.IsBlockingOutside, table.IsUser) + `)`)
	return err
}

func whereContains(st *pg.Statement, column string, part json.RawMessage, at string) error {
	if len(part) == 0 {
		return nil
	}
	doc, err := resource.ParseJSON(part, at)
	if err != nil {
		return err
	}
	st.Where(column + ` @> ` + st.Arg([]byte(part)) + `::jsonb`)
	return resource.CheckLimit("list items in "+path.Base(at), countItems(doc.Value), maxContainedItems)
}

// countItems returns how many items of lists in a decoded value can be compared with one stored item.
// Members of an object do not add up, since each is compared with another part.
func countItems(value any) (count int) {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			count = max(count, countItems(member))
		}
	case []any:
		for _, item := range value {
			count += max(1, countItems(item))
		}
	}
	return count
}

func whereLabels(st *pg.Statement, text string) error {
	selector, err := parseSelector(text)
	if err != nil {
		return err
	}
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		key, operator := requirement.Key(), requirement.Operator()
		var condition string
		if operator == operators.Exists || operator == operators.DoesNotExist {
			condition = `r.labels ? ` + st.Arg(key)
		} else {
			pairs := xslices.Map(requirement.ValuesUnsorted(), func(value string) []byte { return pg.JSON(map[string]string{key: value}) })
			condition = `r.labels @> ANY(` + st.Arg(pairs) + `::jsonb[])`
		}
		if operator == operators.DoesNotExist || operator == operators.NotEquals || operator == operators.NotIn {
			st.Where(`NOT ` + condition)
		} else {
			st.Where(`r.labels <> '{}' AND ` + condition)
		}
	}
	return nil
}

func parseSelector(text string) (labels.Selector, error) {
	const at = "/filter/labelSelector"
	var v resource.Violations
	v.Text(at, text)
	if err := cmp.Or(v.Err(), resource.CheckLimit("bytes in labelSelector", len(text), maxSelectorBytes)); err != nil {
		return nil, err
	}
	selector, err := labels.Parse(text)
	if err != nil {
		return nil, resource.Invalidf(at, "is not a selector such as env=prod,tier in (web,api),!legacy: %.300v", err)
	}
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		if operator := requirement.Operator(); operator == operators.GreaterThan || operator == operators.LessThan {
			return nil, resource.Invalidf(at, "labels are text and have no order: use =, !=, in or notin for %s", requirement.Key())
		}
	}
	return selector, nil
}
