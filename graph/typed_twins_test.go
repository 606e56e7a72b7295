package graph_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/arbor-store/arbor/graph"
	"github.com/arbor-store/arbor/internal/auth"
	"github.com/arbor-store/arbor/internal/testkit/apitest"
	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

// leaf is a value in an App's spec: its typed way there, its pointer, and some values that it takes.
type leaf struct {
	fields  []string
	pointer string
	values  []string
}

var leaves = []leaf{
	{[]string{"replicas"}, "/spec/replicas", []string{"0", "1", "7"}},
	{[]string{"bytes"}, "/spec/bytes", []string{"-1", "9007199254740992", "9007199254740993"}},
	{[]string{"a_b"}, "/spec/a-b", []string{`"a"`, `"B"`, `"é"`}},
	{[]string{"limits", "cpu"}, "/spec/limits/cpu", []string{"0.5", "2", "0.30000000000000000001"}},
}

func (l leaf) around(inner, separator string) string {
	return strings.Join(l.fields, separator+" {") + inner + strings.Repeat("}", len(l.fields)-1)
}

type twins struct{ *rand.Rand }

func anyOf[T any](d twins, choices ...T) T { return choices[d.IntN(len(choices))] }

// condition returns one as an App_Where and as a Condition.
func (d twins) condition(depth int) (typed, generic string) {
	if choice := anyOf(d, "all", "any", "not", "", ""); depth > 0 && choice != "" {
		typed, generic = d.condition(depth - 1)
		if choice != "not" {
			moreTyped, moreGeneric := d.condition(depth - 1)
			typed, generic = "["+typed+moreTyped+"]", "["+generic+moreGeneric+"]"
		}
		return "{" + choice + ":" + typed + "}", "{" + choice + ":" + generic + "}"
	}
	l := anyOf(d, leaves...)
	test := anyOf(d, "eq", "ne", "lt", "lte", "gt", "gte", "in") + ": " + anyOf(d, l.values...)
	test = anyOf(d, test, test, test+", exists: true", "exists: false")
	return "{spec: {" + l.around(": {"+test+"}", ":") + "}}", fmt.Sprintf("{pointer: %q, %s}", l.pointer, test)
}

// spec returns one as an App_SpecInput and as JSON.
func (d twins) spec() (typed string, generic json.RawMessage) {
	members := map[string]json.RawMessage{}
	for i, l := range leaves {
		if value := anyOf(d, l.values...); i == 0 || d.IntN(4) > 0 {
			typed += l.around(": "+value, ":") + " "
			name, inner, nested := strings.Cut(strings.TrimPrefix(l.pointer, "/spec/"), "/")
			if nested {
				value = `{"` + inner + `": ` + value + `}`
			}
			members[name] = json.RawMessage(value)
		}
	}
	return "{" + typed + "}", storetest.JSON(members)
}

func codesOf(response gjson.Result) string { return response.Get("errors.#.extensions.code").Raw }

func TestTypedOperationsAgreeWithTheirGenericTwins(t *testing.T) {
	p, d := newPlatform(t), twins{rand.New(rand.NewPCG(1, 15))}
	p.Create(storetest.Input("Stage", p.Organization("other"), "prod"))
	identities, config := apitest.AuthConfig(), apitest.Config(t, p.Store)
	tenant, err := auth.Entry("tenant", "tenant", "user", auth.Grant{Access: resource.AccessWrite, Under: "organizations/acme", Kinds: []string{"apps"}})
	require.NoError(t, err)
	identities.Tokens = append(identities.Tokens, tenant)
	config.Authenticator, err = auth.New(identities)
	require.NoError(t, err)
	server := apitest.ServeHandler(t, graph.NewHandler(config))

	seen := map[string]int{}
	for range 300 {
		c := server.As(anyOf(d, apitest.OperatorToken, apitest.OperatorToken, "tenant", apitest.ControllerToken))
		stage, name := anyOf(d, "acme", "other")+"/prod", fmt.Sprint("n-", d.IntN(12))
		typedSpec, spec := d.spec()
		verb, where, identity := anyOf(d, "create", "apply", "patch"), `parent: "stages/`+stage+`", name: "`+name+`"`, `apiVersion: "example.dev/v1", kind: "App"`
		if verb == "patch" {
			where, identity = `ref: "apps/`+stage+`/`+name+`"`, ""
		}
		const shown = `{ outcome after { revision valueAt(pointer: "/spec") } }`
		tried := c.Do(`mutation($spec: JSON!) { it: `+verb+`Resource(dryRun: true, input: {`+identity+` `+where+`, spec: $spec}) `+shown+` }`, apitest.Vars{"spec": spec})
		done := c.Do(`mutation { it: `+verb+`App(input: {`+where+`, spec: `+typedSpec+`}) `+shown+` }`, nil)
		require.Equal(t, codesOf(tried), codesOf(done), done.Raw)
		require.JSONEq(t, tried.Get("data").Raw, done.Get("data").Raw)
		seen[done.Get("data.it.outcome").Str+codesOf(done)]++

		typedWhere, genericWhere := d.condition(2)
		by, value, descending := anyOf(d, leaves...), anyOf(d, leaves...), d.IntN(2) == 0
		rest := fmt.Sprintf(`, first: %d, order: %s) { totalCount groups(by: %q) { keys count } pageInfo { endCursor } nodes { path parent { name } `, 1+d.IntN(9), anyOf(d, "TREE", "NEWEST"), by.pointer)
		typed := c.Data(`{ it: apps(where: `+typedWhere+`, sort: {spec: {`+by.around(map[bool]string{true: ": DESC", false: ": ASC"}[descending], ":")+`}}`+rest+`spec { `+value.around("", "")+` } } } }`, nil)
		generic := c.Data(fmt.Sprintf(`{ it: resources(filter: {kinds: "apps", where: %s}, sort: {pointer: %q, descending: %t}%s valueAt(pointer: %q) } } }`, genericWhere, by.pointer, descending, rest, value.pointer), nil)
		const same = "it.[totalCount,groups,nodes.#.path,nodes.#.parent]"
		require.Equal(t, generic.Get(same).Raw, typed.Get(same).Raw, typedWhere)
		for i, node := range typed.Get("it.nodes").Array() {
			require.Equal(t, generic.Get(fmt.Sprint("it.nodes.", i, ".valueAt")).Raw, cmp.Or(node.Get("spec."+strings.Join(value.fields, ".")).Raw, "null"))
			seen["node"]++
		}
	}
	for _, outcome := range []string{"CREATED", "UPDATED", `["FORBIDDEN"]`, `["NOT_FOUND"]`, `["ALREADY_EXISTS"]`, "node"} {
		require.Positive(t, seen[outcome], outcome)
	}
}

func TestTypedStatementsDoNotGrowWithRows(t *testing.T) {
	p, counter := newPlatform(t), new(statementCounter)
	c := apitest.Serve(t, storetest.Open(t, p.Fixture.URL, store.Options{Tracer: counter}).Store)
	const query = `{ stages { nodes { apps(sort: {spec: {replicas: DESC}}) { nodes {
		parent { name } workloads { totalCount groups(by: "/spec/image") { count } }
		spec { databaseResource { parent { name } } mounts { fromResources { usedBy { nodes { asApp { spec { databaseResource { name } } } } } } } }
	} } } } }`
	statements := func(from, to int) int64 {
		for i := from; i < to; i++ {
			p.add("Database", fmt.Sprint("db-", i), `{}`)
			p.add("App", fmt.Sprint("app-", i), fmt.Sprintf(`{"replicas": 1, "database": "db-%d", "mounts": [{"from": ["db-%[1]d"]}, {"from": ["db-%[1]d"]}]}`, i))
		}
		c.Data(query, nil)
		counter.Store(0)
		require.Len(t, c.Data(query, nil).Get("stages.nodes.0.apps.nodes.#.spec.mounts.1.fromResources.0.usedBy.nodes.0.asApp.spec.databaseResource.name").Array(), to)
		return counter.Load()
	}
	require.Equal(t, statements(0, 2), statements(2, 30))
	require.Equal(t, statements(30, 64), statements(64, 100), "with each relation in two halves")
}

func TestTypedAnswersHaveTheLimitsOfAny(t *testing.T) {
	p := newPlatform(t)
	p.add("App", "large", `{"replicas": 1, "a-b": "`+strings.Repeat("x", 1<<20)+`"}`)
	var aliases strings.Builder
	for i := range 100 {
		fmt.Fprintf(&aliases, "a%d: a_b ", i)
	}
	for _, beside := range []string{"", "databaseResource { name }"} {
		p.Error(resource.TooLarge, `{ apps { nodes { spec { `+aliases.String()+beside+` } } } }`, nil)
	}
	p.Error(resource.TooLarge, `{ apps(where: {all: [`+strings.Repeat(`{name: {eq: "a"}}`, 100)+`]}) { totalCount } }`, nil)
}

func TestChangeOfAKindDoesNotDisturbAnOperationInProgress(t *testing.T) {
	p := newPlatform(t)
	p.add("App", "web", `{"replicas": 1}`)
	var change sync.Once
	c := apitest.ServeHandler(t, graph.NewObservedHandler(apitest.Config(t, p.Store), func(context.Context, *graphql.FieldContext) {
		change.Do(func() { p.define(withSchema("App", "Stage", `{"properties": {"replicas": {"type": "string"}}}`)) })
	}))
	const query = `{ apps { nodes { spec { replicas tier } } } }`
	requireData(c, query, `{"apps": {"nodes": [{"spec": {"replicas": 1, "tier": "web"}}]}}`)
	c.Error("GRAPHQL_VALIDATION_FAILED", query, nil)
}

func TestRepeatedTypedQueryCostsWhatAGenericOneDoesAndIsNeverStale(t *testing.T) {
	p, counter := newPlatform(t), new(statementCounter)
	p.add("App", "web", `{"replicas": 1}`)
	c := apitest.Serve(t, storetest.Open(t, p.Fixture.URL, store.Options{Tracer: counter}).Store)
	const query, byRef = `{ apps { nodes { spec { replicas tier } } } }`, `{ app(ref: "no such ref") { spec { replicas tier } } }`
	statements := func(query string) int64 {
		c.Data(query, nil)
		counter.Store(0)
		c.Data(query, nil)
		return counter.Load()
	}
	require.Equal(t, statements(`{ resources(filter: {kinds: ["apps"]}) { nodes { spec } } }`), statements(query))

	p.define(withSchema("App", "Stage", strings.Replace(appSchema, `"default": "web"`, `"default": "web", "description": "New."`, 1)))
	requireData(c, query, `{"apps": {"nodes": [{"spec": {"replicas": 1, "tier": "web"}}]}}`)
	p.define(withSchema("App", "Stage", `{"properties": {"replicas": {"type": "integer"}}}`))
	c.Error("GRAPHQL_VALIDATION_FAILED", query, nil)

	p.define(withSchema("App", "Stage", appSchema))
	c.Error(resource.Invalid, byRef, nil)
	p.define(withSchema("App", "Stage", `{"properties": {"replicas": {"type": "integer"}}}`))
	c.Error("GRAPHQL_VALIDATION_FAILED", byRef, nil)
}
