package wide

import "slices"

const (
	placed  = `apiVersion: "example.dev/v1", kind: $kind, parent: $parent`
	newSpec = `spec: {image: "new", replicas: #}`
	done    = ` { outcome }`

	createNew = `createResource(input: {name: "new-#", ` + placed + `, ` + newSpec + `})`
	// makeNew and touchLeaf are for an operation's before.
	makeNew   = createNew + ` { resource { it: path } }`
	touchLeaf = `patchResource(input: {ref: $leaf, spec: {replicas: #}}) { resource { it: revision } }`

	protectLeaf   = `patchResource(input: {ref: $leaf, protected: true})` + done
	unprotectLeaf = `patchResource(input: {ref: $leaf, protected: false})` + done
	holdLeaf      = `updateFinalizers(input: {ref: $leaf, add: ["example.dev/retired"]})` + done
	releaseLeaf   = `updateFinalizers(input: {ref: $leaf, remove: ["example.dev/retired"]})` + done
	takeLease     = `acquireLease(input: {name: "job-#", holder: "bench", seconds: 60}) { it: number }`
	issueToken    = `createToken(input: {grants: [{access: read, under: $root}]}) { token { it: id } }`
)

// writes suit every shape. All commit, but for the deletions that would take the shape with them.
func writes() []operation {
	return framed("", `mutation { ... }`, slices.Concat(plain(repeatableWrites...), preparedWrites)...)
}

var repeatableWrites = []string{
	createNew + done,
	`createResource(input: {ownerReferences: [{ref: $hub}], name: "new-#", ` + placed + `, ` + newSpec + `})` + done,
	`applyResource(input: {name: "applied", ` + placed + `, ` + newSpec + `})` + done,
	`applyResource(input: {manager: "bench", name: $name, ` + placed + `, ` + newSpec + `})` + done,
	`patchResource(input: {ref: $leaf, spec: {replicas: #}})` + done,
	`patchResource(input: {ref: $hub, labels: {run: "run-#"}})` + done,
	`!updateStatus(input: {ref: $leaf, status: {attempt: #}})` + done,
	`prune(input: {manager: "one", operations: [{apply: {manager: "one", name: "new-#", ` + placed + `, ` + newSpec + `}}]}) { pruned }`,
	`!` + takeLease,
	`!` + issueToken,
	`deleteResource(dryRun: true, input: {ref: $hub})` + done,
	`!deleteResource(dryRun: true, input: {ref: $root})` + done,
}

var preparedWrites = []operation{
	{before: makeNew, text: `updateResource(input: {ref: $it, revision: 1, apiVersion: "example.dev/v1", spec: {image: "newer", replicas: 1}})` + done},
	{before: makeNew, text: `patchResource(input: {ref: $it, revision: 1, ownerReferences: [{ref: $hub}]})` + done},
	{before: makeNew, text: `deleteResource(input: {ref: $it})` + done},
	{before: makeNew, text: `transaction(operations: [{patch: {ref: $hub, spec: {replicas: #}}}, {delete: {ref: $it}}])` + done},
	{before: touchLeaf, text: `restoreResource(input: {ref: $leaf, revision: 1})` + done},
	{before: unprotectLeaf, text: protectLeaf, after: unprotectLeaf, name: "protecting:"},
	{before: protectLeaf, text: `deleteResource(input: {ref: $hub})` + done, after: unprotectLeaf, name: "above a protected leaf:", refusal: "protected"},
	{before: `updateStatus(input: {ref: $hub, status: {attempt: #}})` + done, text: `!clearStatus(input: {ref: $hub})` + done},
	{before: releaseLeaf, text: `!` + holdLeaf, after: releaseLeaf},
	{before: holdLeaf, text: `!removeFinalizer(finalizer: "example.dev/retired", filter: {}) { removed remaining }`},
	{before: issueToken, text: `!revokeToken(id: $it) { active }`},
	{before: takeLease, text: `!renewLease(fence: {name: "job-#", number: $it}, seconds: 60) { number }`},
	{before: takeLease, text: `!releaseLease(fence: {name: "job-#", number: $it})`},
	{before: takeLease, text: `!` + touchLeaf, extensions: `{"fence":{"name":"job-#","number":$it}}`, name: "fenced:"},
}
