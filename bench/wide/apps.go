package wide

import (
	"context"
	"fmt"
	"strings"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/choice"
	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
)

// Half of the apps use the hot database, and the others share the rest.
const (
	databases    = 100
	hotDatabase  = "databases/" + fixture.Organization + "/db-0"
	coldDatabase = "databases/" + fixture.Organization + "/db-1"
)

// appSchema has defaults, rules and a reference. The versions differ in what they call the number of replicas.
func appSchema(replicas string) string {
	return strings.ReplaceAll(`{"type": "object", "required": ["image", "replicas"], "properties": {
		"image": {"type": "string", "maxLength": 200}, "replicas": {"type": "integer", "minimum": 0}, "weight": {"type": "integer", "default": 1},
		"size": {"type": "string", "enum": ["S", "M", "L"], "default": "M"}, "description": {"type": "string"},
		"database": {"type": "string", "default": "db-0", "x-arbor-ref": {"to": "databases"}},
		"ports": {"type": "array", "maxItems": 16, "items": {"type": "integer"}, "default": [80], "x-kubernetes-list-type": "set"},
		"limits": {"type": "object", "default": {}, "properties": {"low": {"type": "integer", "default": 1}, "high": {"type": "integer", "default": 4}},
			"x-kubernetes-validations": [{"rule": "self.low <= self.high"}]},
		"env": {"type": "object", "additionalProperties": {"type": "string"}}},
		"x-kubernetes-validations": [{"rule": "self.ports.all(p, p > 0 && p < 65536)"}, {"rule": "!self.image.endsWith(':latest')"},
			{"rule": "self.size != 'L' || self.replicas >= 0"}, {"rule": "self.limits.high >= oldSelf.limits.high"}]}`, "replicas", replicas)
}

// appVersions has v1 and v2, of which one is the storage version.
func appVersions(storage string) string {
	return fmt.Sprintf(`[
		{"name": "v1", "served": true, "storage": %t, "schema": %s, "columns": [{"name": "Size", "pointer": "/spec/size"}, {"name": "Replicas", "pointer": "/spec/replicas"}]},
		{"name": "v2", "served": true, "storage": %t, "schema": %s, "conversion": {"moves": [{"from": "/replicas", "to": "/instances"}]}}]`,
		storage == "v1", appSchema("replicas"), storage == "v2", appSchema("instances"))
}

func appDefinition(kind, storage string) arbor.New {
	n := arbor.DefinitionOf(kind, "Widget", `{}`)
	head, _, _ := strings.Cut(n.Spec, `"versions"`)
	n.Spec = head + `"indexes": ["/spec/size", "/spec/weight"], "allowedStatusControllerIds": ["apps.example.dev"], "versions": ` + appVersions(storage) + `}`
	return n
}

// crds returns a hundred, for import.
func crds() []byte {
	list := make([]string, 100)
	for i := range list {
		list[i] = fmt.Sprintf(`{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "import%ds.example.org"},
			"spec": {"group": "example.org", "scope": "Namespaced", "names": {"kind": "Import%[1]d", "plural": "import%[1]ds"}, "versions": [
				{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": %s}}}}]}}`, i, appSchema("replicas"))
	}
	return []byte(`{"apiVersion": "v1", "kind": "List", "items": [` + strings.Join(list, ",") + `]}`)
}

// apps is so many, among ten widgets in an Organization with a quota. A manager has applied each, and a fifth have reported their health.
// Beside them are a fiftieth as many jobs, which are stored at a version that is no longer the storage version.
func apps(full int) func(context.Context, arbor.Client, choice.Scale) (landmarks, error) {
	return func(ctx context.Context, c arbor.Client, scale choice.Scale) (landmarks, error) {
		t, n := newTree(10, 0), scale.Of(full, 200)
		app := func(i int) arbor.New { return newApp(t, "App", i) }
		for _, step := range []func() error{
			func() error { return c.LoadTree(ctx, t, nil) },
			func() error { return loadDatabases(ctx, c) },
			func() error { return c.Put(appDefinition("App", "v1"), appDefinition("Job", "v1")) },
			func() error {
				return c.Query(`mutation { `+strings.ReplaceAll(roomyQuota, "$root", `"`+root+`"`)+` }`, load.Contains(`"UPDATED"`, 1))
			},
			func() error {
				return c.Load(ctx, arbor.Parallel, n/50, func(i int) arbor.New { return newApp(t, "Job", i) })
			},
			func() error {
				return transact(ctx, c, 1, func(int) string { return apply(appDefinition("Job", "v2")) })
			},
			func() error {
				return transact(ctx, c, n, func(i int) string { return apply(app(i).With(`"manager":"shop"`)) })
			},
			func() error {
				return transact(ctx, c, n/5, func(i int) string { return report(appPath(t, i), i%1000 != 999) })
			},
		} {
			if err := step(); err != nil {
				return landmarks{}, err
			}
		}
		return landmarks{t.WidgetPath(0), appPath(t, 0), app(0)}, nil
	}
}

func loadDatabases(ctx context.Context, c arbor.Client) error {
	if err := c.Put(arbor.Definition("Database", "Organization")); err != nil {
		return err
	}
	return c.Load(ctx, arbor.Parallel, databases, func(i int) arbor.New {
		return arbor.New{Kind: "Database", Parent: root, Name: fmt.Sprint("db-", i), Spec: fixture.Spec(i)}
	})
}

func newApp(t arbor.Tree, kind string, i int) arbor.New {
	n := t.Gadget(i)
	own := fmt.Sprintf(`"size":"%c","weight":%d,"database":"db-%d"`, "SML"[i%3], i, i%2*(i%databases))
	n.Kind, n.Spec = kind, strings.Replace(n.Spec, `"size":"M"`, own, 1)
	return n
}

func appPath(t arbor.Tree, i int) string {
	return "apps" + strings.TrimPrefix(t.GadgetPath(i), "gadgets")
}

func apply(n arbor.New) string { return `{"apply":` + n.Input() + `}` }

func report(path string, ready bool) string {
	return fmt.Sprintf(`{"updateStatus":{"ref":%q,"status":{"observedGeneration":1,"conditions":[{"type":"Ready","status":%t},{"type":"Stalled","status":%t}]}}}`, path, ready, !ready)
}

func transact(ctx context.Context, c arbor.Client, n int, operation func(i int) string) error {
	return c.Transact(ctx, arbor.Parallel, n, `"outcome"`, operation)
}
