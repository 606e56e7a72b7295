package wide

import (
	"cmp"
	"slices"
	"strings"
)

// operation is a document in which words such as $leaf stand for a shape's landmarks.
type operation struct {
	name, document string
	operatorOnly   bool
}

const page = ` { nodes { uid path } }`

// newOperation puts a selection where the frame has three dots. A selection that starts with ! is for operators only.
func newOperation(prefix, frame, selection string) operation {
	selection, operatorOnly := strings.CutPrefix(selection, "!")
	name := []rune(prefix + strings.TrimSuffix(selection, page))
	return operation{string(name[:min(len(name), 110)]), strings.Replace(frame, "...", selection, 1), operatorOnly}
}

func operations() (all []operation) {
	add := func(prefix, frame string, selections ...string) {
		for _, selection := range selections {
			all = append(all, newOperation(prefix, frame, selection))
		}
	}
	add("", `{ ... }`, rootFields...)
	for _, at := range []string{"hub", "leaf"} {
		add(at+": ", `{ resource(ref: $`+at+`) { ... } }`, slices.Concat(resourceFields, connections)...)
	}
	add("hub: ", `{ resource(ref: $hub) { ... } }`, `deletionPreview { totalCount hiddenCount }`)
	add("root: ", `{ resource(ref: $root) { ... } }`, connections...)
	add("each of 100: ", `{ resources(filter: {under: $root}) { nodes { ... } } }`, resourceFields...)
	for _, filter := range filters {
		filter, operatorOnly := strings.CutPrefix(filter, "!")
		list := `resources(filter: {` + filter + `}`
		if operatorOnly {
			list = "!" + list
		}
		add("", `{ ... }`, list+`) { totalCount }`)
		for _, order := range orders {
			add("", `{ ... }`, list+`, order: `+order+`)`+page)
		}
	}
	for _, order := range orders {
		for _, relation := range []string{"children", "descendants", "dependents"} {
			add("hub: ", `{ resource(ref: $hub) { ... } }`, relation+`(order: `+order+`)`+page)
		}
	}
	for _, filter := range historyFilters {
		add("", `{ ... { nodes { type at actor resource { path } cascade { relationship } } } }`, `history(filter: {`+filter+`})`)
	}
	for _, m := range mutations {
		m, result, _ := strings.Cut(m, " -> ")
		add("dry run: ", `mutation { ..., dryRun: true) { `+cmp.Or(result, "outcome")+` } }`, m)
	}
	add("committed: ", `mutation { ... { outcome } }`, committed...)
	return all
}

var orders = []string{"TREE", "NAME", "OLDEST", "NEWEST"}

var rootFields = []string{
	`resource(ref: $leaf) { uid }`,
	`node(id: $uid) { id }`,
	`watchCursor`,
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
	`!deletionPreview { totalCount outsideSubtreeCount hiddenCount kinds { count } finalizers { count } }`,
	`!deletionPreview { resources { nodes { resource { path } } } }`,
}

// filters mostly match little or nothing, which is when a missing index shows.
var filters = []string{
	``, `kinds: [$kind]`, `kinds: ["widgets", "gadgets"]`, `apiVersions: ["example.dev/v0"]`, `parent: $hub`, `under: $hub`, `root: true`,
	`!blocking: $hub`, `nameContains: "absent"`, `labelSelector: "tier=rare"`, `labelSelector: "tier in (rare,odd)"`, `labelSelector: "tier"`,
	`labelSelector: "!tier"`, `specContains: {replicas: 99}`, `statusContains: {absent: true}`, `finalizer: $finalizer`, `deleting: true`,
}

var historyFilters = []string{
	``, `ref: $leaf`, `ref: $uid`, `under: $hub`, `kinds: [$kind]`, `types: [UPDATED]`, `actor: "nobody"`,
	`since: "2999-01-01T00:00:00Z"`, `until: "2000-01-01T00:00:00Z"`,
}

const (
	placed  = `apiVersion: "example.dev/v1", kind: $kind, parent: $parent`
	newSpec = `spec: {image: "new", replicas: 1}`
)

// mutations lack their closing bracket. An arrow gives the selection, where that is not the outcome.
var mutations = []string{
	`createResource(input: {name: "new", ` + placed + `, ` + newSpec + `}`,
	`createResource(input: {ownerReferences: [{ref: $hub}], name: "new", ` + placed + `, ` + newSpec + `}`,
	`applyResource(input: {name: $name, ` + placed + `, ` + newSpec + `}`,
	`updateResource(input: {ref: $leaf, revision: 3, apiVersion: "example.dev/v1", ` + newSpec + `}`,
	`patchResource(input: {ref: $leaf, spec: {replicas: 50}}`,
	`patchResource(input: {ref: $leaf, revision: 3, ownerReferences: [{ref: $hub}]}`,
	`patchResource(input: {ref: $hub, labels: {tier: "new"}}`,
	`deleteResource(input: {ref: $leaf}`,
	`deleteResource(input: {ref: $hub}`,
	`!deleteResource(input: {ref: $root}`,
	`!updateStatus(input: {ref: $leaf, status: {phase: "New"}}`,
	`!clearStatus(input: {ref: $leaf}`,
	`!updateFinalizers(input: {ref: $leaf, add: [$finalizer]}`,
	`transaction(operations: [{patch: {ref: $hub, spec: {replicas: 50}}}, {delete: {ref: $leaf}}]`,
	`!removeFinalizer(finalizer: $finalizer, filter: {} -> removed remaining`,
}

// committed mutations can be repeated, since each run has another number for its #.
var committed = []string{
	`createResource(input: {name: "new-#", ` + placed + `, ` + newSpec + `})`,
	`applyResource(input: {name: "applied", ` + placed + `, spec: {image: "new", replicas: #}})`,
	`patchResource(input: {ref: $leaf, spec: {replicas: #}})`,
	`!updateStatus(input: {ref: $leaf, status: {attempt: #}})`,
}
