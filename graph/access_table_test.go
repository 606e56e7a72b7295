package graph_test

import (
	"encoding/base64"

	"github.com/google/uuid"
)

// typeAccess says who sees what of one type, in a tenancy. Each expectation has five columns:
// operator | controller | reader | writer | a user with no grants.
type typeAccess struct {
	// via is a document that reaches the type, where %s is the selection.
	via string
	// open lists the fields that look the same to all who get there, and reach says who does.
	open, reach string
	// own has the fields that make a check of their own, or need arguments.
	own map[string]fieldAccess
}

type fieldAccess struct{ via, selection, want string }

func gives(selection, want string) fieldAccess { return fieldAccess{selection: selection, want: want} }

func (f fieldAccess) at(via string) fieldAccess {
	f.via = via
	return f
}

func viaResource(path, inner string) string {
	return `{ resource(ref: "` + path + `") { ` + inner + ` } }`
}

func dryRunGives(field, arguments, want string) fieldAccess {
	return gives(field+`(dryRun: true, `+arguments+`) { outcome }`, want)
}

const (
	bluePath, bossPath = "widgets/acme/blue", "widgets/acme-2/boss"
	cogPath, pinPath   = "gadgets/acme/blue/cog", "gadgets/acme/blue/pin"
	blueRef            = `ref: "` + bluePath + `"`
	newGadgetInput     = `input: {apiVersion: "example.dev/v1", kind: "Gadget", name: "new", parent: "` + bluePath + `", spec: {}}`

	toEveryone      = "yes | yes | yes | yes | yes"
	toBlueReaders   = "yes | yes | yes | yes | -"
	toGadgetReaders = "yes | - | yes | yes | -"
	toBlueWriters   = "yes | FORBIDDEN | FORBIDDEN | yes | -"
	toOperators     = "yes | FORBIDDEN | FORBIDDEN | FORBIDDEN | FORBIDDEN"
	toBossOperators = "yes | FORBIDDEN | - | - | -"
	updatedByWriter = "UPDATED | FORBIDDEN | FORBIDDEN | UPDATED | NOT_FOUND"
	createdByWriter = "CREATED | FORBIDDEN | FORBIDDEN | CREATED | FORBIDDEN"

	viaWatch    = `subscription($after: String) { watch(after: $after, filter: {kinds: "gadgets"}) { _type: type %s } }`
	viaPrune    = `mutation { prune(dryRun: true, input: {manager: "ci", operations: {patch: {` + blueRef + `}}}) { `
	viaRejected = `{ kind(name: "widgets") { versions { rejectedBy(schema: {required: ["a"]}, first: 1) { `
)

func viaPreview(inner string) string { return viaResource(bluePath, `deletionPreview { `+inner+` }`) }

// viaSubtree starts past what lies outside blue's subtree, which its writer may not read.
func viaSubtree(inner string) string {
	start := base64.RawURLEncoding.EncodeToString([]byte("p0 " + uuid.Nil.String()))
	return viaPreview(`resources(after: "` + start + `") { ` + inner + ` }`)
}

func viaProgress(inner string) string { return viaResource(bossPath, `deletionProgress { `+inner+` }`) }

func viaPinChange(inner string) string {
	return `{ history(filter: {ref: "` + pinPath + `"}, first: 1) { nodes { ` + inner + ` } } }`
}

var accessTable = map[string]typeAccess{
	"Query": {via: `{ %s }`, open: "watchCursor sdl leases", reach: toEveryone, own: map[string]fieldAccess{
		"resource":        gives(`resource(ref: "widgets/acme/red") { name }`, "red | red | red | - | -"),
		"node":            gives(`node(id: "`+cogPath+`") { __typename }`, "Resource | - | Resource | Resource | -"),
		"resources":       gives(`resources(filter: {kinds: "widgets"}) { nodes { name } }`, "blue,red,boss,green | blue,red,boss,green | blue,red | blue | -"),
		"pendingDeletion": gives(`pendingDeletion { totalCount }`, "2 | FORBIDDEN | FORBIDDEN | FORBIDDEN | FORBIDDEN"),
		"kinds":           gives(`kinds { builtIn }`, "false,true,true,false | false,true,true,false | false,true,true,false | false,true,true,false | false,true,true,false"),
		"kind":            gives(`kind(name: "gadgets") { kind }`, "Gadget | Gadget | Gadget | Gadget | Gadget"),
		"history":         gives(`history(first: 2) { nodes { resource { name } } }`, "pin,boss | boss,green | pin,pin | pin,pin | -"),
		"tokens":          gives(`tokens(first: 1) { description }`, "first | - | - | - | -"),
		"viewer":          gives(`viewer { role }`, "OPERATOR | CONTROLLER | USER | USER | USER"),
	}},
	"Mutation": {via: `mutation { %s }`, own: map[string]fieldAccess{
		"createResource":   dryRunGives("createResource", newGadgetInput, createdByWriter),
		"applyResource":    dryRunGives("applyResource", newGadgetInput, createdByWriter),
		"updateResource":   dryRunGives("updateResource", `input: {`+blueRef+`, revision: 1, apiVersion: "example.dev/v1", spec: {a: 1}}`, updatedByWriter),
		"patchResource":    dryRunGives("patchResource", `input: {`+blueRef+`, spec: {a: 1}}`, updatedByWriter),
		"transaction":      dryRunGives("transaction", `operations: [{patch: {`+blueRef+`, spec: {a: 1}}}]`, updatedByWriter),
		"deleteResource":   dryRunGives("deleteResource", `input: {`+blueRef+`}`, "MARKED_FOR_DELETION | FORBIDDEN | FORBIDDEN | MARKED_FOR_DELETION | NOT_FOUND"),
		"restoreResource":  dryRunGives("restoreResource", `input: {`+blueRef+`, revision: 1}`, "UNCHANGED | FORBIDDEN | FORBIDDEN | UNCHANGED | NOT_FOUND"),
		"acquireLease":     gives(`acquireLease(input: {name: "job", holder: "me", seconds: 60}) { holder }`, "me | me | me | me | me"),
		"renewLease":       gives(`renewLease(fence: {name: "job", number: 0}, seconds: 60) { holder }`, "LEASE_LOST | LEASE_LOST | LEASE_LOST | LEASE_LOST | LEASE_LOST"),
		"releaseLease":     gives(`releaseLease(fence: {name: "job", number: 0})`, "false | false | false | false | false"),
		"prune":            gives(`prune(dryRun: true, input: {manager: "ci", operations: {patch: {`+blueRef+`, spec: {a: 1}}}}) { results { outcome } }`, "UPDATED | FORBIDDEN | FORBIDDEN | UPDATED | FORBIDDEN"),
		"createToken":      gives(`createToken(input: {description: "first"}) { token { role } }`, "USER | FORBIDDEN | FORBIDDEN | FORBIDDEN | FORBIDDEN"),
		"revokeToken":      gives(`revokeToken(id: "`+uuid.Max.String()+`") { id }`, "NOT_FOUND | NOT_FOUND | NOT_FOUND | NOT_FOUND | NOT_FOUND"),
		"updateStatus":     dryRunGives("updateStatus", `input: {`+blueRef+`, status: 1}`, "UPDATED | UPDATED | FORBIDDEN | FORBIDDEN | NOT_FOUND"),
		"clearStatus":      dryRunGives("clearStatus", `input: {`+blueRef+`}`, "UNCHANGED | UNCHANGED | FORBIDDEN | FORBIDDEN | NOT_FOUND"),
		"updateFinalizers": dryRunGives("updateFinalizers", `input: {`+blueRef+`, add: "controller.example.com"}`, "UPDATED | UPDATED | FORBIDDEN | FORBIDDEN | NOT_FOUND"),
		"removeFinalizer":  gives(`removeFinalizer(dryRun: true, finalizer: "other.example.com/x", filter: {kinds: "widgets"}) { removed }`, "1 | FORBIDDEN | FORBIDDEN | FORBIDDEN | FORBIDDEN"),
	}},
	"Subscription": {via: `subscription($after: String) { %s }`, own: map[string]fieldAccess{
		"watch": gives(`watch(after: $after) { _type: type resource { name } }`, "boss,pin | boss | pin | pin | -"),
	}},
	"Node": {via: `{ node(id: "` + cogPath + `") { %s } }`, own: map[string]fieldAccess{"id": gives(`_type: id __typename`, "Resource | - | Resource | Resource | -")}},
	"Resource": {
		via: viaResource(bluePath, `%s`), reach: toBlueReaders,
		open: `id uid apiVersion kind name path discriminator revision generation labels annotations spec status finalizers
			deletionTimestamp createdAt updatedAt manifest kindInfo parentUid protected health`,
		own: map[string]fieldAccess{
			"valueAt":          gives(`valueAt(pointer: "/metadata/name")`, "blue | blue | blue | blue | -"),
			"viewerCanWrite":   gives(`viewerCanWrite`, "true | false | false | true | -"),
			"namespacePrefix":  gives(`_type: namespacePrefix name`, "acme | - | acme | - | -").at(viaResource("organizations/acme", `%s`)),
			"ownerReferences":  gives(`ownerReferences { name }`, "boss | - | boss | boss | -").at(viaResource(pinPath, `%s`)),
			"parent":           gives(`parent { name }`, "acme | - | acme | - | -"),
			"ancestors":        gives(`ancestors { name }`, "acme,blue | - | acme,blue | blue | -").at(viaResource(cogPath, `%s`)),
			"children":         gives(`children { totalCount nodes { name } }`, "2,cog,pin | 0 | 2,cog,pin | 2,cog,pin | -"),
			"descendants":      gives(`descendants { totalCount nodes { name } }`, "2,cog,pin | 0 | 2,cog,pin | 2,cog,pin | -"),
			"owners":           gives(`owners { name }`, "red | - | red | - | -").at(viaResource(cogPath, `%s`)),
			"dependents":       gives(`dependents { totalCount nodes { name } }`, "1,green | 1,green | 0 | 0 | -"),
			"references":       gives(`references { pointer }`, "/spec/sees | - | /spec/sees | /spec/sees | -").at(viaResource(cogPath, `%s`)),
			"usedBy":           gives(`usedBy { totalCount nodes { name } }`, "1,cog | 0 | 1,cog | - | -").at(viaResource("widgets/acme/red", `%s`)),
			"deletionBlockers": gives(`deletionBlockers { totalCount }`, "2 | FORBIDDEN | FORBIDDEN | 2 | -"),
			"healthCauses":     gives(`healthCauses { resource { name } }`, "pin,green | green | pin | pin | -"),
			"deletionProgress": gives(`deletionProgress { remaining }`, "1 | - | FORBIDDEN | 1 | -").at(viaResource(pinPath, `%s`)),
			"deletionPreview":  gives(`deletionPreview { __typename }`, "DeletionPreview | FORBIDDEN | FORBIDDEN | DeletionPreview | -"),
			"history":          gives(`history { nodes { cascade { owner { name } } type } }`, "boss,MARKED_FOR_DELETION,CREATED | - | MARKED_FOR_DELETION,CREATED | MARKED_FOR_DELETION,CREATED | -").at(viaResource(pinPath, `%s`)),
		},
	},
	"OwnerReference": {via: viaResource(pinPath, `ownerReferences { %s }`), open: "apiVersion kind name uid blockOwnerDeletion", reach: toGadgetReaders},
	"Reference": {via: viaResource(cogPath, `references { %s }`), open: "pointer value", reach: toGadgetReaders, own: map[string]fieldAccess{
		"resource": gives(`resource { name }`, "red | - | red | - | -"),
	}},
	"ResourceConnection": {via: `{ resources(first: 1, filter: {root: false}, order: NEWEST) { %s } }`, own: map[string]fieldAccess{
		"nodes":      gives(`nodes { name }`, "green | green | pin | pin | -"),
		"edges":      gives(`edges { node { name } }`, "green | green | pin | pin | -"),
		"pageInfo":   gives(`pageInfo { hasNextPage }`, "true | true | true | true | false"),
		"totalCount": gives(`totalCount`, "6 | 4 | 4 | 3 | 0"),
		"groups":     gives(`groups(by: "/kind") { keys count }`, "Widget,4,Gadget,2 | Widget,4 | Gadget,2,Widget,2 | Gadget,2,Widget,1 | -"),
	}},
	"Group":        {via: `{ resources(filter: {kinds: "gadgets"}) { groups(by: "/kind", sum: "/metadata/generation") { %s } } }`, open: "keys count sums", reach: toGadgetReaders},
	"GraphQLNames": {via: `{ kind(name: "widgets") { graphql { %s } } }`, open: "type singular plural", reach: toEveryone},
	"ResourceEdge": {via: `{ resources(filter: {nameContains: "cog"}) { edges { %s } } }`, open: "cursor node", reach: toGadgetReaders},
	"PageInfo":     {via: viaResource(pinPath, `history(first: 1) { pageInfo { %s } }`), open: "hasNextPage hasPreviousPage startCursor endCursor", reach: toGadgetReaders},

	"DeletionPreview": {via: viaPreview(`%s`), open: "digest deletable protected usedBy", reach: toBlueWriters, own: map[string]fieldAccess{
		"totalCount":          gives(`totalCount`, "3 | FORBIDDEN | FORBIDDEN | 2 | -"),
		"outsideSubtreeCount": gives(`outsideSubtreeCount`, "1 | FORBIDDEN | FORBIDDEN | 0 | -"),
		"hiddenCount":         gives(`hiddenCount`, "0 | FORBIDDEN | FORBIDDEN | 1 | -"),
		"kinds":               gives(`kinds { kind count }`, "Gadget,2,Widget,1 | FORBIDDEN | FORBIDDEN | Gadget,2 | -"),
		"finalizers":          gives(`finalizers { count }`, "1,1 | FORBIDDEN | FORBIDDEN | 1 | -"),
		"resources":           gives(`resources { nodes { resource { name } } }`, "green,cog,pin | FORBIDDEN | FORBIDDEN | cog,pin | -"),
	}},
	"KindCount": {via: viaPreview(`kinds { %s }`), own: map[string]fieldAccess{
		"group": gives(`group`, "example.dev,example.dev | FORBIDDEN | FORBIDDEN | example.dev | -"),
		"kind":  gives(`kind`, "Gadget,Widget | FORBIDDEN | FORBIDDEN | Gadget | -"),
		"count": gives(`count`, "2,1 | FORBIDDEN | FORBIDDEN | 2 | -"),
	}},
	"DependencyConnection": {via: viaPreview(`resources(first: 2) { %s }`), open: "nodes edges", reach: toBlueWriters, own: map[string]fieldAccess{
		"pageInfo":    gives(`pageInfo { hasNextPage }`, "true | FORBIDDEN | FORBIDDEN | false | -"),
		"totalCount":  gives(`totalCount`, "3 | FORBIDDEN | FORBIDDEN | 2 | -"),
		"hiddenCount": gives(`hiddenCount`, "0 | FORBIDDEN | FORBIDDEN | 1 | -"),
	}},
	"Health":      {via: viaResource(bluePath, `health { %s }`), open: "state reason message controller", reach: toBlueReaders},
	"HealthCause": {via: viaResource(pinPath, `healthCauses { %s }`), open: "resource health chain", reach: toGadgetReaders},
	"Lease": {via: `mutation { acquireLease(input: {name: "job", holder: "me", seconds: 60}) { %s } }`, own: map[string]fieldAccess{
		"name":      gives(`name`, "job | job | job | job | job"),
		"holder":    gives(`holder`, "me | me | me | me | me"),
		"number":    gives(`_type: number name`, "job | job | job | job | job"),
		"expiresAt": gives(`_type: expiresAt name`, "job | job | job | job | job"),
	}},
	"DependencyEdge": {via: viaSubtree(`edges { %s }`), open: "cursor node", reach: toBlueWriters},
	"Dependency":     {via: viaSubtree(`nodes { %s }`), open: "resource owner relationship blocking", reach: toBlueWriters},
	"DeletionProgress": {via: viaProgress(`%s`), open: "state remaining hiddenCount finalizers causes", reach: toBossOperators, own: map[string]fieldAccess{
		"origin":      gives(`origin { name }`, "boss | - | FORBIDDEN | - | -").at(viaResource(pinPath, `deletionProgress { %s }`)),
		"requestedBy": gives(`requestedBy`, "ops@example.com | - | FORBIDDEN | - | -").at(viaResource(pinPath, `deletionProgress { %s }`)),
	}},
	"DeletionCause":  {via: viaProgress(`causes { %s }`), open: "resource finalizer controller waitingSince protected chain", reach: toBossOperators},
	"FinalizerCount": {via: viaProgress(`finalizers { %s }`), open: "finalizer count", reach: toBossOperators},

	"Kind": {via: `{ kind(name: "widgets") { %s } }`, open: "id group kind plural builtIn parent childKinds graphql indexes rebuilding refersTo versions allowedStatusControllerIds ignoredKeywords", reach: toEveryone, own: map[string]fieldAccess{
		"newlyRejectedBy": gives(`newlyRejectedBy(first: 1, definition: {group: "example.dev", kind: "Widget", plural: "widgets", versions: [{name: "v2", served: true, storage: true}]}) { resource { name } }`,
			"blue | FORBIDDEN | FORBIDDEN | FORBIDDEN | FORBIDDEN"),
		"definition": gives(`definition { name }`, "widgets.example.dev | - | - | - | -"),
	}},
	"Column":     {via: `{ kind(name: "gadgets") { versions { columns { %s } } } }`, open: "name pointer", reach: toEveryone},
	"Conversion": {via: `{ kind(name: "gadgets") { versions { conversion { %s } } } }`, open: "moves", reach: toEveryone},
	"Move":       {via: `{ kind(name: "gadgets") { versions { conversion { moves { %s } } } } }`, open: "from to", reach: toEveryone},
	"KindVersion": {via: `{ kind(name: "widgets") { versions { %s } } }`, open: "id name apiVersion served storage schema dialect columns conversion", reach: toEveryone, own: map[string]fieldAccess{
		"resourceCount": gives(`resourceCount`, "4 | 4 | 2 | 1 | 0"),
		"rejectedBy":    gives(`rejectedBy { __typename }`, "- | FORBIDDEN | FORBIDDEN | FORBIDDEN | FORBIDDEN"),
	}},
	"Rejection": {via: viaRejected + `%s } } } }`, open: "resource violations", reach: toOperators},
	"Violation": {via: viaRejected + `violations { %s } } } } }`, open: "path message", reach: toOperators},

	"ChangeConnection": {via: viaResource(pinPath, `history { %s }`), open: "nodes edges pageInfo", reach: toGadgetReaders},
	"ChangeEdge":       {via: viaResource(pinPath, `history { edges { %s } }`), open: "cursor node", reach: toGadgetReaders},
	"Change":           {via: viaPinChange(`%s`), open: "type at actor resource cascade", reach: toGadgetReaders},
	"ResourceSnapshot": {via: viaPinChange(`resource { %s }`), open: "uid apiVersion kind name path parentUid revision updatedAt manifest", reach: toGadgetReaders, own: map[string]fieldAccess{
		"valueAt": gives(`valueAt(pointer: "/metadata/name")`, "pin | - | pin | pin | -"),
	}},
	"Cascade": {via: viaPinChange(`cascade { %s }`), open: "relationship blocking", reach: toGadgetReaders, own: map[string]fieldAccess{
		"owner":       gives(`owner { name }`, "boss | - | - | - | -"),
		"origin":      gives(`origin { name }`, "boss | - | - | - | -"),
		"requestedBy": gives(`requestedBy`, "ops@example.com | - | - | - | -"),
	}},
	"ResourceIdentity": {via: viaPinChange(`cascade { origin { %s } }`), open: "uid apiVersion kind name", reach: "yes | - | - | - | -"},
	"WatchEvent": {via: viaWatch, open: "type cursor change", reach: toGadgetReaders, own: map[string]fieldAccess{
		"resource": gives(`resource { name owners { name } viewerCanWrite }`, "pin,boss,true | - | pin,false | pin,true | -"),
	}},

	"Identity": {via: `{ viewer { %s } }`, own: map[string]fieldAccess{
		"id":      gives(`id`, "Identity:OPERATOR:ops@example.com | Identity:CONTROLLER:controller.example.com | Identity:USER:reader | Identity:USER:writer | Identity:USER:nobody"),
		"subject": gives(`subject`, "ops@example.com | controller.example.com | reader | writer | nobody"),
		"grants":  gives(`grants { access }`, "- | - | read | write | -"),
		"role":    gives(`role`, "OPERATOR | CONTROLLER | USER | USER | USER"),
	}},
	"WriteResult": {via: `mutation { patchResource(input: {` + blueRef + `}) { %s } }`, open: "outcome before after kept", reach: "yes | FORBIDDEN | FORBIDDEN | yes | NOT_FOUND", own: map[string]fieldAccess{
		"resource": gives(`resource { name parent { name } }`, "blue,acme | FORBIDDEN | FORBIDDEN | blue | NOT_FOUND"),
	}},
	"Grant": {via: `{ viewer { grants { %s } } }`, own: map[string]fieldAccess{
		"access":   gives(`access`, "- | - | read | write | -"),
		"kinds":    gives(`kinds`, "- | - | - | - | -"),
		"under":    gives(`under`, "- | - | organizations/acme | widgets/acme/blue | -"),
		"delegate": gives(`delegate`, "- | - | false | false | -"),
	}},
	"Token":            {via: `{ tokens(first: 1) { %s } }`, open: "id description subject role grants issuedBy createdAt expiresAt lastUsedAt revokedAt revokedBy active", reach: "yes | - | - | - | -"},
	"IssuedToken":      {via: `mutation { createToken(input: {description: "first"}) { %s } }`, open: "secret token", reach: toOperators},
	"PruneResult":      {via: viaPrune + `%s } }`, open: "results digest pruned cascaded hiddenCount spared", reach: "yes | FORBIDDEN | FORBIDDEN | yes | FORBIDDEN"},
	"Spared":           {via: viaPrune + `spared { %s } } }`, open: "path reason", reach: "yes | FORBIDDEN | FORBIDDEN | yes | FORBIDDEN"},
	"FinalizerRemoval": {via: `mutation { removeFinalizer(dryRun: true, finalizer: "other.example.com/x", filter: {kinds: "widgets"}) { %s } }`, open: "removed remaining", reach: toOperators},
}
