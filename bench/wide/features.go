package wide

import "slices"

// These need the kinds of apps.

const (
	roomyQuota = `patchResource(input: {ref: $root, spec: {quota: {resources: 1000000, bytes: 10000000000}}})` + done
	fullCount  = `patchResource(input: {ref: $root, spec: {quota: {resources: 1}}})` + done
	fullBytes  = `patchResource(input: {ref: $root, spec: {quota: {bytes: 1}}})` + done

	ofApps    = `resources(filter: {kinds: ["apps"]`
	groups    = ` { keys count sums } }`
	typedPage = ` { nodes { name spec { image replicas size limits { high } databaseResource { name } } } }`
)

func appDocuments() []operation {
	return slices.Concat(
		framed("", `{ ... }`, plain(appQueries...)...),
		fieldsOf("hot", usersOfDatabase), fieldsOf("cold", usersOfDatabase),
		fieldsOf("hub", []string{`children(sort: [{pointer: "/spec/weight"}])` + page, `children { groups(by: ["/spec/size"])` + groups}),
		framed("", `mutation { ... }`, appWrites...),
	)
}

var appQueries = []string{
	ofApps + `, where: {pointer: "/spec/weight", eq: 77}})` + page,
	ofApps + `, where: {pointer: "/spec/weight", gt: 77}}) { totalCount }`,
	ofApps + `, where: {pointer: "/spec/size", eq: "L"}}) { totalCount }`,
	ofApps + `, where: {pointer: "/spec/size", eq: "L"}}, sort: [{pointer: "/spec/weight", descending: true}])` + page,
	ofApps + `, where: {pointer: "/spec/replicas", eq: 99}})` + page,
	ofApps + `, under: $hub}, sort: [{pointer: "/spec/weight"}])` + page,
	ofApps + `}, sort: [{pointer: "/spec/weight"}])` + page,
	ofApps + `}, sort: [{pointer: "/spec/size"}, {pointer: "/spec/weight"}])` + page,
	ofApps + `}, sort: [{pointer: "/spec/replicas"}])` + page,
	ofApps + `, version: "v2", where: {pointer: "/spec/instances", eq: 99}})` + page,
	ofApps + `}) { groups(by: ["/spec/size"])` + groups,
	ofApps + `}) { groups(by: ["/spec/weight"])` + groups,
	ofApps + `, under: $hub}) { groups(by: ["/spec/size"])` + groups,
	ofApps + `}) { groups(by: ["/spec/size"], sum: ["/spec/weight"])` + groups,
	ofApps + `}) { groups(by: ["/spec/replicas"])` + groups,
	ofApps + `}) { groups(by: ["/health"])` + groups,
	ofApps + `}) { groups(by: ["/metadata/parent"])` + groups,
	ofApps + `}) { nodes { spec(version: "v2") } }`,
	`app(ref: $leaf) { spec { image replicas } }`,
	`apps` + typedPage,
	`apps(where: {spec: {size: {eq: M}}}, sort: [{spec: {weight: DESC}}])` + typedPage,
	`jobs { nodes { spec { instances } } }`,
	`__schema { types { name fields { name type { name } } } }`,
}

var usersOfDatabase = []string{`usedBy` + page, `usedBy { totalCount }`, `deletionPreview { deletable usedBy { path } }`, `healthCauses { resource { path } }`}

var appWrites = []operation{
	{text: `createApp(input: {name: "new-#", parent: $parent, spec: {image: "new", replicas: 1}})` + done},
	{text: `patchApp(input: {ref: $leaf, spec: {weight: #}})` + done},
	{text: `patchResource(input: {ref: $leaf, apiVersion: "example.dev/v2", spec: {instances: #}})` + done},
	{text: `patchResource(input: {ref: $leaf, spec: {limits: {low: 9}}})` + done, name: "against a rule:", refusal: "self.low"},
	{before: makeNew, text: `patchResource(input: {ref: $it, spec: {database: "db-1"}})` + done},
	{text: `deleteResource(input: {ref: $hot})` + done, name: "in use:", refusal: "used by"},
	{text: `deleteResource(input: {ref: $cold})` + done, name: "in use:", refusal: "used by"},
	{before: fullCount, text: createNew + done, after: roomyQuota, name: "at the quota of resources:", refusal: "quota"},
	{before: fullBytes, text: createNew + done, after: roomyQuota, name: "at the quota of bytes:", refusal: "quota"},
	{before: fullCount, text: `patchResource(input: {ref: $leaf, annotations: {noteAt#: "more"}})` + done, after: roomyQuota, name: "at the quota of resources:"},
	{text: `!patchResource(input: {ref: "resourcedefinitions/apps.example.dev", spec: {allowedStatusControllerIds: ["c#.example.dev"]}})` + done},
	{text: `!patchResource(input: {ref: "resourcedefinitions/jobs.example.dev", spec: {indexes: ["/spec/image"]}})` + done, once: true},
}

// appCommands follow those for every shape, which leave the hub's subtree in hub.yaml.
var appCommands = slices.Concat(plain(
	`get apps --where spec.size=L --sort-by -spec.weight --limit 50`, `get apps --group-by spec.size`, `get --health failed`,
	`get apps --api-version example.dev/v2 --limit 1000 -o yaml`, `wait apps/acme/widget-1/gadget-1`, `import -f crds.json > kinds.yaml`,
	`!diff --batches -f hub.yaml`,
), []operation{
	{text: `!apply -f kinds.yaml`, once: true},
	{text: `!apply --batches --manager second --prune --yes -f hub.yaml`, once: true},
	{text: `!migrate jobs`, once: true},
	{text: `!delete jobs --all --yes`, once: true},
	{text: `!delete widgets/acme/widget-9 --yes --wait`, once: true},
	{text: `!restore widgets/acme/widget-9`, once: true},
})

var appRoutes = []string{`kinds/apps?sort=-/spec/weight`, `kinds/apps?where=/spec/size eq L&sort=/spec/replicas`, `resources/$hot`}
