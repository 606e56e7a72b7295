package wide

import (
	"slices"
	"strings"
)

const page = ` { nodes { uid path } }`

// reads suit every shape.
func reads() []operation {
	return slices.Concat(
		framed("", `{ ... }`, plain(slices.Concat(rootFields, lists())...)...),
		fieldsOf("leaf", resourceFields, connections),
		fieldsOf("hub", resourceFields, connections, relations(), []string{`deletionPreview { totalCount hiddenCount }`}),
		fieldsOf("root", connections),
		framed("each of 100: ", `{ resources(filter: {under: $root}) { nodes { ... } } }`, plain(resourceFields...)...),
		framed("history: ", `{ history(filter: {...}) { nodes { type at actor resource { path } cascade { relationship } } } }`, plain(historyFilters...)...),
	)
}

func fieldsOf(landmark string, selections ...[]string) []operation {
	return framed(landmark+": ", `{ resource(ref: $`+landmark+`) { ... } }`, plain(slices.Concat(selections...)...)...)
}

// lists counts what each filter matches, and asks for a page of that in each order.
func lists() (all []string) {
	for _, filter := range filters {
		filter, operatorOnly := strings.CutPrefix(filter, "!")
		list := `resources(filter: {` + filter + `}`
		if operatorOnly {
			list = "!" + list
		}
		all = append(all, list+`) { totalCount }`)
		for _, order := range orders {
			all = append(all, list+`, order: `+order+`)`+page)
		}
	}
	return all
}

func relations() (all []string) {
	for _, order := range orders {
		for _, relation := range []string{"children", "descendants", "dependents"} {
			all = append(all, relation+`(order: `+order+`)`+page)
		}
	}
	return all
}

// orders leaves out OLDEST, which is NEWEST backwards.
var orders = []string{"TREE", "NAME", "NEWEST"}

var rootFields = []string{
	`resource(ref: $leaf) { uid }`,
	`node(id: $uid) { id }`,
	`watchCursor`,
	`sdl`,
	`!leases { name number }`,
	`!tokens { id active }`,
	`viewer { subject role }`,
	`kinds { group kind plural builtIn allowedStatusControllerIds parent { kind } childKinds { kind } }`,
	`kinds { definition { uid } }`,
	`kinds { versions { name apiVersion served storage schema } }`,
	`kinds { versions { resourceCount } }`,
	`kind(name: $kind) { versions { resourceCount } }`,
	`!kind(name: $kind) { versions { rejectedBy { violations { path } } } }`,
	`!pendingDeletion { totalCount nodes { path } }`,
	`!pendingDeletion { nodes { deletionProgress { state remaining } } }`,
	`!resource(ref: $stuck) { deletionProgress { state remaining finalizers { count } causes { chain { resource { path } } } } }`,
}

var resourceFields = []string{
	`id uid apiVersion kind name path discriminator revision generation parentUid createdAt updatedAt`,
	`labels annotations finalizers status deletionTimestamp namespacePrefix viewerCanWrite kindInfo { plural }`,
	`spec`,
	`manifest`,
	`valueAt(pointer: "/spec/replicas")`,
	`ownerReferences { uid name }`,
	`health { state reason }`,
	`references { pointer resource { path } }`,
	`usedBy(first: 10)` + page,
	`parent { path }`,
	`ancestors { path }`,
	`owners { path }`,
	`children(first: 10)` + page,
	`descendants(first: 10)` + page,
	`dependents(first: 10)` + page,
	`history(first: 10) { nodes { type resource { revision } } }`,
}

var connections = []string{
	`children { totalCount }`,
	`descendants { totalCount }`,
	`dependents { totalCount }`,
	`descendants { edges { cursor } pageInfo { hasNextPage hasPreviousPage } }`,
	`!deletionBlockers { totalCount nodes { resource { path } owner { path } relationship blocking } }`,
	`!deletionPreview { digest totalCount kinds { count } finalizers { count } resources { nodes { resource { path } } } }`,
	`healthCauses { resource { path } chain { resource { path } } }`,
}

// filters mostly match little or nothing, which is when a missing index shows.
var filters = []string{
	``, `kinds: [$kind]`, `kinds: ["widgets", "gadgets"]`, `apiVersions: ["example.dev/v0"]`, `parent: $hub`, `under: $hub`, `root: true`,
	`!blocking: $hub`, `nameContains: "absent"`, `labelSelector: "tier=rare"`, `labelSelector: "tier in (rare,odd)"`, `labelSelector: "tier"`,
	`labelSelector: "!tier"`, `specContains: {replicas: 99}`, `statusContains: {absent: true}`, `finalizer: $finalizer`, `deleting: true`,
	`protected: true`, `health: [FAILED]`,
}

var historyFilters = []string{
	``, `ref: $leaf`, `ref: $uid`, `under: $hub`, `under: $root`, `kinds: [$kind]`, `types: [UPDATED]`, `actor: "nobody"`,
	`since: "2999-01-01T00:00:00Z"`, `until: "2000-01-01T00:00:00Z"`,
}
