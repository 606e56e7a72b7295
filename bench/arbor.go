package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/valyala/fasthttp"
)

// arbor is `arbor dev` with default settings: authentication, validation, history and fsync are on.
type arbor struct {
	process
	endpoint
	dir string
}

var (
	createResource = newOperation(`mutation($input: CreateInput!) { createResource(input: $input) { outcome resource { uid revision } } }`)
	getResource    = newOperation(`query($ref: ID!) { resource(ref: $ref) { uid name revision spec status } }`)
	updateStatus   = newOperation(`mutation($input: StatusInput!) { updateStatus(input: $input) { outcome resource { uid revision } } }`)
	deleteResource = newOperation(`mutation($ref: ID!) { deleteResource(input: {ref: $ref}) { outcome } }`)
	listPage       = newOperation(`{ resources(filter: {kinds: ["gadgets"]}, first: 500) { nodes { uid name revision spec } } }`)
	countTree      = newOperation(`{ resources(filter: {kinds: ["organizations", "widgets", "gadgets"]}) { totalCount } }`)
)

func treeQuery(fields string) operation {
	return newOperation(fmt.Sprintf(`{ resource(ref: "organizations/acme") { %s children { nodes { %[1]s children { nodes { %[1]s } } } } } }`, fields))
}

func startArbor(ctx context.Context, binary string) (*arbor, error) {
	dir, err := os.MkdirTemp("", "arbor-bench-")
	if err != nil {
		return nil, err
	}
	a := &arbor{dir: dir, endpoint: endpoint{client: &fasthttp.Client{}}}
	if a.process, err = start(filepath.Join(dir, "arbor.log"), binary, "dev", "--data-dir", dir, "--listen", "127.0.0.1:0"); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	err = await(ctx, 50*time.Millisecond, func() (err error) {
		if a.url, err = a.read("url"); err == nil {
			a.token, err = a.read("token")
		}
		return err
	})
	if err == nil {
		err = errors.Join(a.define("Widget", "rise.dev/v1alpha1", "Organization"), a.define("Gadget", "example.dev/v1", "Widget"))
	}
	if err != nil {
		a.stop()
		return nil, err
	}
	return a, nil
}

func (a *arbor) read(name string) (string, error) {
	line, err := os.ReadFile(filepath.Join(a.dir, name))
	if err == nil && len(line) == 0 {
		err = errors.New(name + " is empty")
	}
	return strings.TrimSpace(string(line)), err
}

func (a *arbor) stop() {
	a.process.stop()
	_ = os.RemoveAll(a.dir)
}

func (a *arbor) put(apiVersion, kind, parent, name, spec string) error {
	if parent != "" {
		parent = `"parent":"` + parent + `",`
	}
	input := `{"input":{"apiVersion":"` + apiVersion + `","kind":"` + kind + `",` + parent + `"name":"` + name + `","spec":` + spec + `}}`
	return a.graphql(createResource, input, expectation{`"CREATED"`, 1})
}

func (a *arbor) define(kind, parentVersion, parent string) error {
	plural := strings.ToLower(kind) + "s"
	return a.put("rise.dev/v1alpha1", "ResourceDefinition", "", plural+".example.dev", fmt.Sprintf(
		`{"group":"example.dev","kind":%q,"plural":%q,"parent":{"apiVersion":%q,"kind":%q},"versions":[{"name":"v1","served":true,"storage":true,"schema":%s}]}`,
		kind, plural, parentVersion, parent, specSchema))
}

func (a *arbor) plant() error {
	err := a.put("rise.dev/v1alpha1", "Organization", "", "acme", `{"displayName":"Acme"}`)
	for i := 0; i < widgets && err == nil; i++ {
		err = a.put("example.dev/v1", "Widget", "organizations/acme", widgetName(i), spec(i))
	}
	return err
}

func (a *arbor) create(i int) error {
	return a.put("example.dev/v1", "Gadget", "widgets/acme/"+widgetName(i), gadgetName(i), spec(i))
}

func gadgetPath(i int) string { return "gadgets/acme/" + widgetName(i) + "/" + gadgetName(i) }

func (a *arbor) get(i int) error {
	return a.graphql(getResource, `{"ref":"`+gadgetPath(i)+`"}`, expectation{`"` + gadgetName(i) + `"`, 1})
}

func (a *arbor) writeStatus(i, attempt int) error {
	input := fmt.Sprintf(`{"input":{"ref":%q,"status":{"phase":"Ready","attempt":%d}}}`, gadgetPath(i), attempt)
	return a.graphql(updateStatus, input, expectation{`"UPDATED"`, 1})
}

func (a *arbor) page() error { return a.graphql(listPage, `{}`, expectation{`"replicas"`, pageSize}) }

func (a *arbor) tree(withSpecs bool) error {
	if withSpecs {
		return a.graphql(treeQuery("uid kind name revision spec"), `{}`, expectation{`"replicas"`, treeNodes - 1})
	}
	return a.graphql(treeQuery("uid kind name revision"), `{}`, expectation{`"uid"`, treeNodes})
}

func (a *arbor) deleteTree(ctx context.Context) error {
	const root = `{"ref":"organizations/acme"}`
	if err := a.graphql(deleteResource, root, expectation{`"MARKED_FOR_DELETION"`, 1}); err != nil {
		return err
	}
	if err := await(ctx, 10*time.Millisecond, func() error { return a.graphql(getResource, root, expectation{`"resource":null`, 1}) }); err != nil {
		return err
	}
	return a.graphql(countTree, `{}`, expectation{`"totalCount":0`, 1})
}
