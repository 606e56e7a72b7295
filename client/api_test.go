package client_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/client"
	"github.com/arbor-store/arbor/internal/testkit/apitest"
	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/resource"
)

func TestReadsMatchTheStore(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	blue := w.Widget(w.acme, "blue")
	red := w.Widget(w.acme, "red", storetest.Blocking(blue), storetest.Finalizer(storetest.Cleanup),
		storetest.Labels(map[string]string{"a": "b"}), storetest.Spec(`{"text": "<é\n>"}`))
	w.Gadget(blue, "cog")
	w.SetStatus(red, `{"ready": true}`)
	w.Delete(red)

	requireSame(t, w.Get(red), must(w.c.Get(ctx, "widgets/acme/red")))
	requireSame(t, []any{w.Get(blue), w.Get(red)}, must(client.Collect(w.c.List(ctx, widgets, client.PageSize(1)))))
	require.Equal(t, []string{"red", "blue"}, names(must(client.Collect(w.c.List(ctx, widgets, client.OrderBy(resource.OrderNewest))))))
	require.Equal(t, []string{"blue", "red"}, names(must(client.Collect(w.c.Children(ctx, w.acme.Path, resource.Filter{})))))
	require.Equal(t, []string{"blue", "cog", "red"}, names(must(client.Collect(w.c.Descendants(ctx, w.acme.Path, resource.Filter{}, client.PageSize(2))))))
	require.Equal(t, []string{"red"}, names(must(client.Collect(w.c.Dependents(ctx, blue.Path, resource.Filter{})))))
	require.Equal(t, 2, must(w.c.Count(ctx, widgets)))
	require.Equal(t, storetest.Operator, must(w.c.Viewer(ctx)))

	history := must(client.Collect(w.c.History(ctx, resource.HistoryFilter{Ref: red.Path}, client.PageSize(2))))
	require.Len(t, history, 3)
	require.Equal(t, resource.ChangeMarkedForDeletion, history[0].Type)
	requireSame(t, red.Manifest(), history[2].Resource.Manifest())
	require.Equal(t, &w.acme.UID, history[2].Resource.ParentUID)

	_, err := w.c.Get(ctx, "widgets/acme/green")
	require.ErrorContains(t, coded(t, err, resource.NotFound), "widgets/acme/green")
	_, err = client.Collect(w.c.List(ctx, resource.Filter{LabelSelector: "a in"}))
	require.ErrorIs(t, err, resource.Invalid)
}

func TestPagesListsTheChosenFields(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	w.Widget(w.acme, "blue")
	w.Widget(w.acme, "red")
	const query = `query($filter: ResourceFilter, $first: Int!, $after: String) {
		page: resources(filter: $filter, first: $first, after: $after) { nodes { name } pageInfo { hasNextPage endCursor } } }`

	list := client.Pages[*resource.Resource](ctx, w.c, query, map[string]any{"filter": widgets}, client.PageSize(1))
	for range 2 {
		require.Equal(t, []*resource.Resource{{Name: "blue"}, {Name: "red"}}, must(client.Collect(list)))
	}
	_, err := client.Collect(client.Pages[any](ctx, w.c, strings.Replace(query, "page: ", "", 1), nil))
	require.ErrorContains(t, coded(t, err, resource.Invalid), `alias "page"`)
}

func TestKinds(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	w.Widget(w.acme, "blue", storetest.Spec(`{"size": "L"}`))

	gadget := must(w.c.Kind(ctx, "Gadget"))
	want := storetest.Definition("Gadget", "Widget")
	want.GraphQL = resource.GraphQLNames{Type: "Gadget", Singular: "gadget", Plural: "gadgets"}
	require.Equal(t, want, gadget.DefinitionSpec)
	require.Contains(t, must(w.c.Schema(ctx)), "type Gadget ")
	require.Equal(t, must(w.c.Get(ctx, "resourcedefinitions/gadgets.example.dev")).UID, *gadget.DefinitionUID)
	require.True(t, must(w.c.Kind(ctx, "organizations")).BuiltIn())
	require.Len(t, must(w.c.Kinds(ctx)), 4)
	_, err := w.c.Kind(ctx, "gizmos")
	require.ErrorIs(t, err, resource.NotFound)

	require.Empty(t, must(w.c.RejectedBy(ctx, "widgets", "v1", nil, 10)))
	rejected := must(w.c.RejectedBy(ctx, "widgets", "v1", json.RawMessage(`{"properties": {"size": {"type": "integer"}}}`), 10))
	require.Len(t, rejected, 1)
	require.Equal(t, "blue /spec/size", rejected[0].Resource.Name+" "+rejected[0].Violations[0].Path)
}

func TestWrites(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	input, empty := storetest.Input("Widget", w.acme, "blue", storetest.Spec(`{"a": 1}`)), json.RawMessage(`{}`)

	require.Equal(t, "widgets/acme/blue", must(w.c.Create(ctx, input, client.DryRun)).After.Path)
	require.Zero(t, must(w.c.Count(ctx, widgets)))
	created := must(w.c.Create(ctx, input))
	require.Nil(t, created.Before)
	requireSame(t, w.Get(created.After), created.After)

	ref := created.After.Ref()
	require.Equal(t, resource.Unchanged, must(w.c.Apply(ctx, resource.ApplyInput{CreateInput: input})).Outcome)
	patched := must(w.c.Patch(ctx, resource.PatchInput{Ref: ref, Spec: json.RawMessage(`{"b": 2}`)}))
	requireSame(t, created.After, patched.Before)
	require.JSONEq(t, `{"a": 1, "b": 2}`, string(patched.After.Spec))
	require.JSONEq(t, `{}`, string(must(w.c.Update(ctx, resource.UpdateInput{Ref: ref, Revision: 2, APIVersion: input.APIVersion, Spec: empty})).After.Spec))
	reported := must(w.c.UpdateStatus(ctx, resource.StatusInput{Ref: ref, Status: json.RawMessage(`"fine"`)})).After
	require.Equal(t, new("fine"), must(client.Status[string](reported, storetest.Operator.Slot())))
	cleared := must(w.c.ClearStatus(ctx, resource.ClearStatusInput{Ref: ref})).After
	require.Nil(t, must(client.Status[string](cleared, storetest.Operator.Slot())))
	require.True(t, must(w.c.UpdateFinalizers(ctx, resource.FinalizersInput{Ref: ref, Add: []string{"a/b"}})).After.HasFinalizer("a/b"))
	require.Equal(t, resource.MarkedForDeletion, must(w.c.Delete(ctx, resource.DeleteInput{Ref: ref})).Outcome)

	results := must(w.c.Transact(ctx, []resource.Operation{
		{Create: new(storetest.Input("Widget", w.acme, "red"))}, {Delete: &resource.DeleteInput{Ref: "widgets/acme/red"}},
	}))
	require.Equal(t, []resource.Outcome{resource.Created, resource.Deleted}, []resource.Outcome{results[0].Outcome, results[1].Outcome})
	require.Nil(t, results[1].After)
}

func TestErrorsKeepTheirDetails(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()

	_, err := w.c.Create(ctx, storetest.Input("Widget", w.acme, "Not A Name"))
	require.Equal(t, "/metadata/name", coded(t, err, resource.Invalid).Violations[0].Path)

	_, err = w.c.Transact(ctx, []resource.Operation{
		{Create: new(storetest.Input("Widget", w.acme, "blue"))},
		{Delete: &resource.DeleteInput{Ref: w.acme.Ref(), Revision: new(int64(7))}},
	})
	conflict := coded(t, err, resource.Conflict)
	require.Equal(t, &resource.Error{Code: resource.Conflict, Message: conflict.Message, CurrentRevision: 1, Operation: new(1)}, conflict)

	_, err = w.c.Create(ctx, storetest.Input("Widget", w.acme, "big", storetest.Spec(`{"a": "`+strings.Repeat("x", 3<<20)+`"}`)))
	require.False(t, coded(t, err, resource.TooLarge).OutcomeUnknown)
	require.ErrorIs(t, w.c.Do(ctx, `{ nonsense }`, nil, nil), resource.Invalid)
	_, err = must(client.New(w.url, "wrong")).Viewer(ctx)
	require.ErrorIs(t, err, resource.Unauthenticated)

	var out struct{ Viewer resource.Actor }
	err = must(client.New(w.url, apitest.ControllerToken)).Do(ctx, `{ viewer { subject role } pendingDeletion { totalCount } }`, nil, &out)
	require.ErrorIs(t, err, resource.Forbidden)
	require.Equal(t, storetest.Controller, out.Viewer)
}

func TestDeletionQueries(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	blue := w.Widget(w.acme, "blue")
	cog := w.Gadget(blue, "cog", storetest.Finalizer(storetest.Cleanup))

	require.Equal(t, []resource.FinalizerCount{{Finalizer: storetest.Cleanup, Count: 1}}, must(w.c.DeletionPreview(ctx, w.acme.Path)).Finalizers)
	requireSame(t, []resource.Dependency{
		{Resource: w.Get(blue), Owner: w.Get(w.acme), Relationship: resource.StructuralChild, Blocking: true},
		{Resource: w.Get(cog), Owner: w.Get(blue), Relationship: resource.StructuralChild, Blocking: true},
	}, must(client.Collect(w.c.DeletionPreviewResources(ctx, w.acme.Path, client.PageSize(1)))))
	require.Nil(t, must(w.c.DeletionProgress(ctx, w.acme.Path, 5)))

	w.Delete(w.acme)
	w.CollectAll()
	progress := must(w.c.DeletionProgress(ctx, w.acme.Path, 5))
	require.Equal(t, resource.WaitingOnFinalizers, progress.State)
	require.Equal(t, cog.UID, progress.Causes[0].Resource.UID)
	require.Equal(t, blue.UID, progress.Causes[0].Chain[1].Owner.UID)
	require.Equal(t, blue.UID, must(client.Collect(w.c.DeletionBlockers(ctx, w.acme.Path)))[0].Resource.UID)
	require.ElementsMatch(t, []string{"acme", "blue", "cog"}, names(must(client.Collect(w.c.PendingDeletion(ctx, resource.Filter{})))))
	require.Equal(t, w.acme.UID, must(client.Collect(w.c.History(ctx, resource.HistoryFilter{Ref: cog.Path})))[0].Cascade.Origin.UID)

	gadgets := resource.Filter{Kinds: []string{"gadgets"}}
	require.Equal(t, 1, must(w.c.RemoveFinalizer(ctx, storetest.Cleanup, gadgets, client.DryRun)).Removed)
	require.Equal(t, 1, must(w.c.RemoveFinalizer(ctx, storetest.Cleanup, gadgets)).Removed)
	w.CollectAll()
	_, err := w.c.DeletionProgress(ctx, w.acme.Path, 5)
	require.ErrorIs(t, err, resource.NotFound)
}

func TestPagesShrinkUntilTheyFit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	spec := storetest.Spec(`{"a": "` + strings.Repeat("x", resource.MaxResourceBytes-1000) + `"}`)
	var want []string
	for i := range 34 {
		want = append(want, w.Widget(w.acme, fmt.Sprintf("w%02d", i), spec).Name)
	}
	require.Equal(t, want, names(must(client.Collect(w.c.List(t.Context(), widgets, client.PageSize(40))))))
	require.EqualValues(t, 3, w.requests.Load(), "one page of 40 that is refused, and two of 20")
}

func TestLaterPagesDoNotFollowAPathToANamesake(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	blue := w.Widget(w.acme, "blue")
	w.Gadget(blue, "a")
	w.Gadget(blue, "b")

	var last error
	for r, err := range w.c.Children(t.Context(), blue.Path, resource.Filter{}, client.PageSize(1)) {
		if last = err; err == nil {
			require.Equal(t, "a", r.Name)
			w.Delete(blue)
			w.CollectAll()
			w.Gadget(w.Widget(w.acme, "blue"), "c")
		}
	}
	require.ErrorIs(t, last, resource.NotFound)
}

func TestModify(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	blue := w.Widget(w.acme, "blue", storetest.Blocking(w.acme), storetest.Labels(map[string]string{"a": "b"}))

	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			_, err := w.c.Modify(ctx, blue.Path, func(r *resource.Resource) error {
				r.Annotations[fmt.Sprint(i)], r.Labels = "here", nil
				return nil
			})
			assert.NoError(t, err)
		})
	}
	writers.Wait()
	require.Len(t, w.Get(blue).Annotations, 8)
	require.Empty(t, w.Get(blue).Labels)
	require.Equal(t, blue.OwnerReferences, w.Get(blue).OwnerReferences)

	calls := 0
	_, err := w.c.Modify(ctx, blue.Path, func(*resource.Resource) error {
		calls++
		w.SetStatus(blue, fmt.Sprint(calls))
		return nil
	})
	require.ErrorIs(t, err, resource.Conflict)
	require.Equal(t, 10, calls)

	_, err = w.c.Modify(ctx, blue.Path, func(r *resource.Resource) error {
		w.Delete(r)
		w.Widget(w.acme, "blue")
		return nil
	})
	require.ErrorIs(t, err, resource.NotFound, "the namesake is left alone")
}

func TestOutcomeOnly(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	widgets := client.For[map[string]int](w.c, storetest.APIVersion, "Widget")
	require.Nil(t, must(widgets.Create(ctx, resource.CreateInput{Name: "blue", Parent: w.acme.Ref()}, map[string]int{"size": 1}, client.OutcomeOnly)))
	const blue = "widgets/acme/blue"
	require.Nil(t, must(widgets.Modify(ctx, blue, func(o *client.Object[map[string]int]) error {
		o.Spec["size"]++
		return nil
	}, client.OutcomeOnly)))
	status := resource.StatusInput{Ref: blue, Status: json.RawMessage(`"fine"`)}
	require.Equal(t, resource.Result{Outcome: resource.Updated}, must(w.c.UpdateStatus(ctx, status, client.OutcomeOnly)))
	require.Equal(t, []resource.Result{{Outcome: resource.Unchanged}}, must(w.c.Transact(ctx, []resource.Operation{{UpdateStatus: &status}}, client.OutcomeOnly)))
	require.EqualValues(t, 3, must(w.c.Get(ctx, blue)).Revision)
}
