package store_test

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/resource"
)

func withSchema(source string) func(*resource.DefinitionSpec) {
	return func(d *resource.DefinitionSpec) { d.Versions[0].Schema = json.RawMessage(source) }
}

func (w *world) apply(actor resource.Actor, in resource.CreateInput) resource.Result {
	w.t.Helper()
	result, err := w.Store.Apply(w.t.Context(), actor, resource.ApplyInput{CreateInput: in})
	require.NoError(w.t, err)
	return result
}

func TestDefaultsAreStoredAndChangeNothingAgain(t *testing.T) {
	w := newWorld(t)
	earlier := w.Widget(w.acme, "earlier")
	w.do(ops, w.redefinition("widgets", withSchema(`{"properties": {"size": {"default": 1}}}`)))

	in := w.widgetInput("blue", storetest.Spec(`{}`))
	blue := w.apply(ops, in).After
	require.JSONEq(t, `{"size": 1}`, string(w.Get(blue).Spec))
	reader := resource.Actor{Subject: "reader", Role: resource.RoleUser, Grants: []resource.Grant{{Access: resource.AccessRead}}}
	require.Equal(t, resource.Unchanged, w.apply(ops, in).Outcome)
	require.Equal(t, resource.Unchanged, w.apply(reader, in).Outcome)
	require.Equal(t, resource.Unchanged, w.patched(specPatch(blue.Path, `{"size": null}`)).Outcome)

	require.JSONEq(t, `{}`, string(w.patched(labelPatch(earlier.Path, `{"a": "b"}`)).After.Spec))
	require.JSONEq(t, `{"size": 1}`, string(w.apply(ops, w.widgetInput("earlier", storetest.Spec(`{}`))).After.Spec))
}

func TestRuleSeesTheSpecThatItReplaces(t *testing.T) {
	w := newWorld(t)
	w.do(ops, w.redefinition("widgets", withSchema(`{"properties": {"n": {"type": "integer", "x-kubernetes-validations": [{"rule": "self > oldSelf"}]}}}`)))
	blue := w.Widget(w.acme, "blue", storetest.Spec(`{"n": 1}`))
	held := w.Store.Hold(t, ops, rewrite(blue, storetest.Spec(`{"n": 5}`)))
	late := w.startWaiting(func() error {
		_, err := w.Store.Patch(t.Context(), ops, specPatch(blue.Path, `{"n": 3}`))
		return err
	})
	held.Commit()
	wantCode(t, resource.Invalid, <-late)
	w.do(ops, rewrite(w.Get(blue), annotated("only", "this")))
}

func TestCostlyValidationSharesNoTransaction(t *testing.T) {
	w := newWorld(t)
	w.do(ops, w.redefinition("widgets", withSchema(`{"properties": {"l": {"type": "array", "items": {"type": "integer"},
		"x-kubernetes-validations": [{"rule": "sets.contains(self, self)"}]}}}`)))
	zeros := func(n int) storetest.Option { return storetest.Spec(`{"l": [0` + strings.Repeat(",0", n-1) + `]}`) }
	w.Widget(w.acme, "first")

	done := w.together(w.widgetInput("a", zeros(3)), w.widgetInput("costly", zeros(400)), w.widgetInput("endless", zeros(20_000)), w.widgetInput("b"))
	require.Contains(t, wantCode(t, resource.Invalid, <-done[2]).Message, "/spec/l: the rule")
	require.NoError(t, cmp.Or(<-done[0], <-done[1], <-done[3]))
	const commits = `SELECT count(DISTINCT xmin::text) FROM resource_store.resources WHERE name = ANY($1)`
	require.Equal(t, 1, w.number(commits, []string{"a", "b"}))
	require.Equal(t, 2, w.number(commits, []string{"a", "costly"}))
}

func TestStoredFaultsAreReportedAndTolerated(t *testing.T) {
	w := newWorld(t)
	const faulty = `{"properties": {"a": {"type": "integer", "default": "none"}, "b": {"default": 2}}}`
	w.rejects("/spec/versions/0/schema/properties/a/default", w.redefinition("widgets", withSchema(faulty)))
	w.exec(`UPDATE resource_store.resources SET spec = jsonb_set(spec, '{versions,0,schema}', $1), updated_at = now() WHERE name = 'widgets.example.dev'`, faulty)

	require.JSONEq(t, `{"b": 2}`, string(w.Widget(w.acme, "blue").Spec))
	ignored, err := w.Store.LatestCatalog().IgnoredKeywords(resource.GroupKind{Group: "example.dev", Kind: "Widget"})
	require.NoError(t, err)
	require.ErrorContains(t, ignored.Err(), "/spec/versions/0/schema/properties/a/default")

	w.do(ops, w.redefinition("widgets", func(d *resource.DefinitionSpec) { d.AllowedStatusControllerIDs = nil }))
	w.rejects("/spec/versions/0/schema/nullable", w.redefinition("widgets", withSchema(`{"nullable": true,`+faulty[1:])))
}
