package client_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/client"
	"github.com/arbor-store/arbor/internal/storetest"
	"github.com/arbor-store/arbor/resource"
)

func TestBigIntegersSurvive(t *testing.T) {
	t.Parallel()
	const big, digits = 9007199254740993, "9007199254740993"
	type spec struct {
		Typed   int64 `json:"typed"`
		Untyped any   `json:"untyped"`
		Patched int64 `json:"patched,omitempty"`
	}
	w, ctx := newWorld(t), t.Context()
	typed := client.For[spec](w.c, storetest.APIVersion, "Widget")
	next := follow(t, w.c, resource.Watch{After: must(w.c.WatchCursor(ctx))})

	blue := must(typed.Create(ctx, resource.CreateInput{Name: "blue", Parent: w.acme.Ref()}, spec{Typed: big, Untyped: big}))
	must(w.c.Patch(ctx, resource.PatchInput{Ref: blue.Ref(), Spec: json.RawMessage(`{"patched": ` + digits + `}`)}))
	must(w.c.UpdateStatus(ctx, resource.StatusInput{Ref: blue.Ref(), Status: json.RawMessage(digits)}))

	want := spec{big, json.Number(digits), big}
	require.Equal(t, want, must(typed.Get(ctx, blue.Path)).Spec)
	require.Equal(t, want, must(client.Collect(typed.List(ctx, resource.Filter{})))[0].Spec)
	next.change()
	next.change()
	watched := next.change().Resource
	require.Equal(t, want, must(client.Decode[spec](watched)).Spec)
	require.Equal(t, json.Number(digits), *must(client.Status[any](watched, storetest.Operator.Slot())))

	var out map[string]map[string][]map[string]any
	require.NoError(t, w.c.Do(ctx, `query($spec: JSON) { resources(filter: {specContains: $spec}) { nodes { valueAt(pointer: "/spec/typed") } } }`,
		map[string]any{"spec": map[string]any{"typed": json.Number(digits)}}, &out))
	require.Equal(t, json.Number(digits), out["resources"]["nodes"][0]["valueAt"])
}

func TestTypedUpdatesKeepWhatTheTypeLacks(t *testing.T) {
	t.Parallel()
	type spec struct {
		Color string  `json:"color,omitempty"`
		Ratio float64 `json:"ratio"`
		Unset int     `json:"unset"`
		Size  struct {
			Width int `json:"width"`
		} `json:"size"`
	}
	w, ctx := newWorld(t), t.Context()
	typed := client.For[spec](w.c, storetest.APIVersion, "Widget")
	blue := w.Widget(w.acme, "blue", storetest.Spec(`{"color": "blue", "ratio": 0.1234567890123456789012, "extra": null, "size": {"width": 1, "depth": 2}}`))

	stale := must(typed.Get(ctx, blue.Path))
	fresh := must(typed.Modify(ctx, blue.Path, func(o *client.Object[spec]) error {
		o.Spec.Color, o.Spec.Size.Width = "", 5
		return nil
	}))
	want := must(resource.ParseJSON(json.RawMessage(`{"ratio": 0.1234567890123456789012, "extra": null, "size": {"width": 5, "depth": 2}}`), ""))
	require.True(t, want.Equal(w.Get(blue).Spec), "%s", w.Get(blue).Spec)

	_, err := typed.Update(ctx, stale)
	require.ErrorIs(t, err, resource.Conflict)
	require.Equal(t, fresh.Revision, must(typed.Update(ctx, fresh)).Revision, "an update with no edit changes nothing")
	fresh.Spec.Unset = 3
	require.Equal(t, 3, must(typed.Update(ctx, fresh)).Spec.Unset)
}

func TestTypedRefusesOtherShapes(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	typed := client.For[struct{ Size int }](w.c, storetest.APIVersion, "Widget")
	namesake := storetest.Definition("Widget", "")
	namesake.Group, namesake.Plural = "other.dev", "others"
	w.Create(storetest.DefinitionInput(namesake))
	w.Widget(w.acme, "bad", storetest.Spec(`{"Size": "large"}`))
	must(typed.Apply(ctx, resource.CreateInput{Name: "good", Parent: w.acme.Path}, struct{ Size int }{3}))

	_, err := typed.Get(ctx, w.acme.Path)
	require.ErrorIs(t, err, resource.Invalid)
	var got []any
	for o, err := range typed.List(ctx, resource.Filter{}) {
		if err != nil {
			got = append(got, resource.CodeOf(err))
		} else {
			got = append(got, o.Spec.Size)
		}
	}
	require.Equal(t, []any{resource.Invalid, 3}, got)
}
