package compare

import (
	"context"
	"slices"
)

const (
	perSecond    = "/s"
	milliseconds = "ms"
	megabytes    = "MB"
	bytes        = "B"
	betterPeer   = "the better peer"
)

type workload struct {
	name, title, unit string
	systems           []string
	// prepare makes, untimed, whatever measure needs and no earlier workload has left.
	prepare func(*turn, context.Context) error
	measure func(*turn, context.Context) (float64, error)
	targets []target
	limit   limit
}

// target is that Arbor does so many times better than a peer.
type target struct {
	peer  string
	times float64
}

// limit is the most that a workload may cost Arbor: so many times what its twin does, or with no twin, so many units.
type limit struct {
	twin string
	most float64
}

// stage is a list of workloads that run in order on one start of a system.
type stage struct {
	// startOnce has the rounds repeat only the measurements.
	startOnce bool
	workloads []workload
}

var (
	everySystem    = []string{arborName, kubernetesName, postgraphileName, floorName}
	everyServer    = []string{arborName, kubernetesName, postgraphileName}
	controlPlanes  = []string{arborName, kubernetesName}
	graphQLServers = []string{arborName, postgraphileName}
)

const mixedName, topName = "mixed", "top"

var mainStage = stage{workloads: []workload{
	{"create", "create, 16 clients", perSecond, everySystem, (*turn).warmUp, (*turn).create, []target{{betterPeer, 2.5}}, limit{}},
	{"get", "get one, 16 clients", perSecond, everySystem, (*turn).needTree, (*turn).get, []target{{betterPeer, 2}}, limit{}},
	{"status", "status write, 16 clients", perSecond, everySystem, (*turn).needStatuses, (*turn).status, []target{{betterPeer, 3}}, limit{}},
	{"page", "page of 500 with specs", milliseconds, everySystem, (*turn).needTree, (*turn).page, []target{{betterPeer, 2}}, limit{}},
	{"typed-page", "typed page of 500", milliseconds, graphQLServers, (*turn).needTypedTree, (*turn).typedPage, []target{{postgraphileName, 2}}, limit{"page", 1.2}},
	{"tree", "whole tree, four scalar fields", milliseconds, everySystem, (*turn).needTree, wholeTree(false), []target{{betterPeer, 3}}, limit{}},
	{"specs", "whole tree with specs", milliseconds, everySystem, (*turn).needTree, wholeTree(true), []target{{betterPeer, 4}}, limit{}},
	{"typed-tree", "typed tree with specs", milliseconds, graphQLServers, (*turn).needTypedTree, (*turn).typedTree, []target{{postgraphileName, 2}}, limit{"specs", 1.2}},
	{"latency", "write until a watcher has it", milliseconds, []string{arborName, kubernetesName, floorName}, (*turn).needTree, (*turn).latency, []target{{kubernetesName, 2}}, limit{}},
	{"fanout", "events to 1,000 watchers", perSecond, controlPlanes, (*turn).needTree, (*turn).fanOut, []target{{kubernetesName, 2.5}}, limit{}},
	{"delete", "delete the tree", milliseconds, controlPlanes, (*turn).needTree, (*turn).delete, []target{{kubernetesName, 30}}, limit{}},
	{"memory", "server memory after those", megabytes, everyServer, (*turn).needUse, memory(false), []target{{betterPeer, 3}}, limit{}},
	{"total-memory", "memory with the database", megabytes, everyServer, (*turn).needUse, memory(true), nil, limit{}},
	{mixedName, "mixed, 99th percentile", milliseconds, everySystem, (*turn).needMixedTree, (*turn).mixed, []target{{betterPeer, 2}}, limit{}},
	{"rules", "create under 30 rules, 20 defaults", perSecond, controlPlanes, (*turn).needRules, (*turn).createUnderRules, []target{{kubernetesName, 3}}, limit{}},
	{"controller", "1,000 created and made ready", milliseconds, controlPlanes, (*turn).needController, (*turn).converge, []target{{kubernetesName, 3}}, limit{}},
	{"large-status", "status write on 50 KB specs", perSecond, controlPlanes, (*turn).needDashboards, (*turn).largeStatus, []target{{kubernetesName, 5}}, limit{"status", 1.5}},
}}

// historyStage has a database of its own, where no earlier workload has left free space.
var historyStage = stage{startOnce: true, workloads: []workload{
	{"history", "history of a status write on 100 KB", bytes, []string{arborName}, (*turn).needReports, (*turn).history, nil, limit{most: 1000}},
}}

// itemStage runs only when it is asked for by name.
var itemStage = stage{startOnce: true, workloads: []workload{
	{topName, "top 50 of 100,000, 16 clients", perSecond, []string{arborName, postgraphileName, floorName}, (*turn).needItems, (*turn).top, []target{{postgraphileName, 2}}, limit{}},
	{"counts", "counts by a value over 100,000", milliseconds, everyServer, (*turn).needItems, (*turn).countSizes, []target{{postgraphileName, 1}, {kubernetesName, 20}}, limit{}},
}}

var (
	stages           = []stage{mainStage, historyStage, itemStage}
	defaultWorkloads = slices.Concat(mainStage.workloads, historyStage.workloads)
	allWorkloads     = slices.Concat(defaultWorkloads, itemStage.workloads)
)
