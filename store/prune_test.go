package store_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

// folder is a prune by the manager ci, after it has applied the inputs.
func folder(inputs ...resource.CreateInput) resource.PruneInput {
	return resource.PruneInput{Manager: "ci", Operations: xslices.Map(inputs, func(in resource.CreateInput) resource.Operation {
		return resource.Operation{Apply: new(managed("ci", in))}
	})}
}

func (w *world) prune(actor resource.Actor, in resource.PruneInput, options ...store.WriteOption) resource.PruneResult {
	w.t.Helper()
	result, err := w.Store.PruneApplied(w.t.Context(), actor, in, options...)
	require.NoError(w.t, err)
	return result
}

func (w *world) refusesPrune(code resource.Code, actor resource.Actor, in resource.PruneInput) string {
	w.t.Helper()
	before := w.recorded()
	_, err := w.Store.PruneApplied(w.t.Context(), actor, in)
	require.Equal(w.t, before, w.recorded())
	return wantCode(w.t, code, err).Message
}

func gadgetOf(widget, name string, options ...storetest.Option) resource.CreateInput {
	in := storetest.Input("Gadget", nil, name, options...)
	in.Parent = "widgets/acme/" + widget
	return in
}

func TestPruneTakesWhatTheFolderNoLongerHas(t *testing.T) {
	w := newWorld(t)
	blue, red := w.widgetInput("blue"), w.widgetInput("red")
	w.Widget(w.acme, "unmanaged")
	require.Empty(t, w.prune(ops, folder(blue, red, gadgetOf("blue", "last"), gadgetOf("red", "gear"))).Pruned)
	w.Gadget(w.at("widgets/acme/red"), "generated")

	in := folder(blue, w.widgetInput("green"))
	preview := w.prune(ops, in, store.DryRun)
	require.Equal(t, []string{"gadgets/acme/blue/last", "widgets/acme/red", "gadgets/acme/red/gear"}, preview.Pruned)
	require.Equal(t, []string{"gadgets/acme/red/generated"}, preview.Cascaded)
	late := w.Gadget(w.at("widgets/acme/red"), "late")
	in.PreviewDigest = preview.Digest
	w.refusesPrune(resource.Conflict, ops, in)
	w.Delete(late)
	require.Equal(t, preview.Pruned, w.prune(ops, in).Pruned)
	w.CollectAll()
	require.Equal(t, []int{3, 0}, []int{w.stored("widgets"), w.stored("gadgets")})

	w.refusesPrune(resource.Invalid, ops, folder())
	require.Equal(t, []string{"widgets/acme/green"}, w.prune(ops, resource.PruneInput{Manager: "ci", Keep: []string{"widgets/acme/blue", "things/gone"}}).Pruned)
	require.Equal(t, []string{"widgets/acme/blue"}, w.prune(ops, resource.PruneInput{Manager: "ci", AllowEmpty: true}).Pruned)
}

func TestPruneNeverTakesWhatIsStillHeld(t *testing.T) {
	w := newReferringWorld(t)
	blue, red, gear := w.widgetInput("blue"), w.widgetInput("red"), gadgetOf("red", "gear")
	w.prune(ops, folder(blue, red, gear))
	require.Contains(t, w.refusesPrune(resource.InUse, ops, folder(blue, gear)), "gadgets/acme/red/gear")

	theirs := w.applyAs(ops, managed("other", gadgetOf("red", "theirs"))).After
	require.Contains(t, w.refusesPrune(resource.InUse, ops, folder(blue)), theirs.Path)
	w.Delete(theirs)
	w.do(ops, protection(w.at("gadgets/acme/red/gear"), true))
	w.refusesPrune(resource.Protected, ops, folder(blue, w.widgetInput("new")))
	w.do(ops, protection(w.at("gadgets/acme/red/gear"), false))
	w.refusesPrune(resource.InUse, ops, folder(w.widgetInput("blue", using("red"))))
	w.refusesPrune(resource.Invalid, ops, folder(w.widgetInput("new"), w.widgetInput("blue", using("none"))))

	w.applyAs(ops, managed("other", blue))
	result := w.prune(ops, folder(w.widgetInput("app", using("db")), w.widgetInput("db"), red, gear))
	require.Equal(t, []resource.Spared{{Path: "widgets/acme/blue", Reason: "it is left to other"}}, result.Spared)
	result = w.prune(ops, folder(red, gear))
	require.Equal(t, []string{"widgets/acme/app", "widgets/acme/db"}, result.Pruned)
	require.Empty(t, result.Spared)
}

// startPrune is startWaiting for a prune that keeps one path.
func (w *world) startPrune(keep string) <-chan error {
	w.t.Helper()
	return w.startWaiting(func() error {
		_, err := w.Store.PruneApplied(w.t.Context(), ops, resource.PruneInput{Manager: "ci", Keep: []string{keep}})
		return err
	})
}

func TestPruneKeepsAPathThatIsAppliedWhileItRuns(t *testing.T) {
	w := newWorld(t)
	w.prune(ops, folder(w.widgetInput("old")))
	late := w.Store.Hold(t, ops, managed("ci", w.widgetInput("late")))
	conn := w.Connect()
	// The prune queues behind this lock once it has looked for what to keep, and before it lists its manager's own.
	gate := w.startWaiting(func() error {
		_, err := conn.Exec(t.Context(), `DO $$ BEGIN LOCK TABLE resource_store.applied; END $$`)
		return err
	})
	pruned := w.startPrune(late.After.Path)
	late.Commit()

	require.NoError(t, <-gate)
	require.NoError(t, <-pruned)
	require.Equal(t, 1, w.stored("widgets"))
	require.False(t, w.at(late.After.Path).Deleting())
}

func TestPruneDoesNotCascadeToAKeptPathThatIsCreatedWhileItRuns(t *testing.T) {
	w := newWorld(t)
	w.prune(ops, folder(w.widgetInput("old")))
	late := w.Store.Hold(t, ops, gadgetOf("old", "late"))
	pruned := w.startPrune(late.After.Path)
	late.Commit()

	require.Contains(t, wantCode(t, resource.InUse, <-pruned).Message, late.After.Path)
}

func TestPruneKeepsToItsPlaceAndItsRights(t *testing.T) {
	w := newWorld(t)
	ann, editor := writerUnder(w.acme.Path), writerUnder(w.acme.Path)
	editor.Grants[0].Access = resource.AccessEdit
	w.prune(ops, folder(w.widgetInput("staging"), w.widgetInput("prod"), gadgetOf("staging", "a"), gadgetOf("prod", "a"), storetest.Input("Widget", w.Organization("other"), "hidden")))
	in := folder(gadgetOf("staging", "b"))
	in.Under = "widgets/acme/staging"
	w.refusesPrune(resource.Forbidden, editor, in)
	w.refusesPrune(resource.NotFound, ann, resource.PruneInput{Manager: "ci", Under: "organizations/other", AllowEmpty: true})
	require.Equal(t, []string{"gadgets/acme/staging/a"}, w.prune(ann, in).Pruned)

	w.Widget(w.acme, "victim")
	w.applyAs(editor, managed("ci", w.widgetInput("victim")))
	result := w.prune(ann, resource.PruneInput{Manager: "ci", AllowEmpty: true})
	require.Len(t, result.Pruned, 4)
	require.Equal(t, "widgets/acme/victim", result.Spared[0].Path)
	w.at("widgets/other/hidden")
}

func TestPruneTakesADefinitionOnceItsKindIsUnused(t *testing.T) {
	w := newWorld(t)
	thing, part := storetest.DefinitionInput(storetest.Definition("Thing", "Organization")), storetest.DefinitionInput(storetest.Definition("Part", "Thing"))
	w.prune(ops, folder(thing, part, storetest.Input("Thing", w.acme, "held", finalized)))
	all := resource.PruneInput{Manager: "ci", AllowEmpty: true}
	result := w.prune(ops, all)
	require.Equal(t, []string{"things/acme/held", "resourcedefinitions/parts.example.dev"}, result.Pruned)
	require.Len(t, result.Spared, 1)
	w.Release(w.at("things/acme/held"), storetest.Cleanup)
	w.CollectAll()
	require.Equal(t, []string{"resourcedefinitions/things.example.dev"}, w.prune(ops, all).Pruned)
}

func TestTeamsThatShareAManagersNameKeepTheirOwn(t *testing.T) {
	w := newWorld(t)
	other, ann := w.Organization("other"), writerUnder(w.acme.Path)
	ann.Grants = append(ann.Grants, resource.Grant{Access: resource.AccessRead})
	theirs := w.applyAs(writerUnder(other.Path), managed("ci", storetest.Input("Widget", other, "theirs"))).After
	in := folder(w.widgetInput("blue"))
	require.Empty(t, w.prune(ann, in).Pruned)
	require.Empty(t, w.prune(ops, in).Pruned)
	in.Under = other.Path
	require.Equal(t, []string{theirs.Path}, w.prune(ops, in).Pruned)
}
