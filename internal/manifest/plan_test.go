package manifest_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/internal/manifest"
	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
)

var widgets = []resource.DefinitionSpec{{Group: "example.dev", Kind: "Widget", Plural: "widgets"}}

func object(version, kind, metadata string) string {
	return fmt.Sprintf("{apiVersion: example.dev/%s, kind: %s, metadata: {%s}}", version, kind, metadata)
}

func definition(kind, rest string) string {
	return fmt.Sprintf("{apiVersion: rise.dev/v1alpha1, kind: ResourceDefinition, metadata: {name: %ss.example.dev}, "+
		"spec: {group: example.dev, kind: %s, plural: %[1]ss, %[3]s}}", strings.ToLower(kind), kind, rest)
}

func plan(t *testing.T, registered []resource.DefinitionSpec, texts ...string) ([]manifest.Step, error) {
	t.Helper()
	documents, err := manifest.Read("f", []byte(strings.Join(texts, "\n---\n")))
	require.NoError(t, err)
	return manifest.Plan(documents, registered, nil)
}

func TestAnyOrderIsSorted(t *testing.T) {
	const uid = "0190c0de-0000-7000-8000-00000000000a"
	texts := []string{
		definition("Widget", ""),
		definition("Gadget", "parent: {apiVersion: example.dev/v9, kind: Widget}"),
		object("v1", "Widget", "name: a"),
		object("v1", "Gadget", "name: b, parent: widgets/a"),
		object("v1", "Widget", "name: c, uid: "+uid+", ownerReferences: [{ref: gadgets/a/b}, {ref: widgets/elsewhere}]"),
		object("v1", "Gadget", "name: d, parent: 'widgets/uid:"+uid+"'"),
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		random.Shuffle(len(texts), func(i, j int) { texts[i], texts[j] = texts[j], texts[i] })
		steps, err := plan(t, nil, texts...)
		require.NoError(t, err)
		var names []string
		for _, step := range steps {
			names = append(names, step.Input.Name)
		}
		require.Equal(t, []string{"widgets.example.dev", "gadgets.example.dev", "a", "b", "c", "d"}, names)
	}
}

func TestEverySpellingOfAUIDIsOneParent(t *testing.T) {
	const uid = "0190c0de-0000-7000-8000-00000000000a"
	for _, parent := range []string{strings.ToUpper(uid), "gadgets/uid:" + uid, "gadgets:" + uid} {
		_, err := plan(t, widgets, object("v1", "Widget", "name: a, parent: "+uid), object("v1", "Widget", "name: a, parent: '"+parent+"'"))
		require.ErrorContains(t, err, "is also at f:1", parent)
	}
}

func TestDuplicatesAndCyclesAreNamed(t *testing.T) {
	_, err := plan(t, widgets, object("v1", "Widget", "name: a"), object("v2", "Widget", "name: a"))
	require.ErrorContains(t, err, "f:3: widgets/a is also at f:1")

	_, err = plan(t, widgets,
		object("v1", "Widget", "name: outside, ownerReferences: [{ref: widgets/a}]"),
		object("v1", "Widget", "name: a, ownerReferences: [{ref: widgets/b}]"),
		object("v1", "Widget", "name: b, ownerReferences: [{ref: widgets/a}]"))
	require.ErrorContains(t, err, ": widgets/a (f:3) -> widgets/b (f:5) -> widgets/a")
}

func TestStorageVersionMovesOnlyForANewKind(t *testing.T) {
	texts := []string{
		definition("Widget", "versions: [{name: v1}, {name: v2, storage: true}]"),
		object("v2", "Widget", "name: new"), object("v1", "Widget", "name: old"),
	}
	steps, err := plan(t, nil, texts...)
	require.NoError(t, err)
	var story []string
	for _, step := range steps {
		var spec resource.DefinitionSpec
		require.NoError(t, json.Unmarshal(step.Input.Spec, &spec))
		story = append(story, strings.TrimSuffix(step.Input.Name, "widgets.example.dev")+spec.StorageVersion().Name)
	}
	require.Equal(t, []string{"v2", "v1", "old", "v2", "new"}, story)

	steps, err = plan(t, widgets, texts...)
	require.NoError(t, err)
	require.Len(t, steps, 3)
}

func TestBatchesKeepToBothLimits(t *testing.T) {
	steps, err := plan(t, nil, object("v1", "Widget", "name: a"))
	require.NoError(t, err)
	sizes := func(n, specBytes int) (sizes []int, err error) {
		steps[0].Input.Spec = json.RawMessage(`{"a":"` + strings.Repeat("x", specBytes) + `"}`)
		batches, err := manifest.Batches(slices.Repeat(steps, n))
		for _, batch := range batches {
			sizes = append(sizes, len(batch))
		}
		return sizes, err
	}
	for _, c := range []struct {
		n, specBytes int
		want         []int
	}{{1000, 1, []int{1000}}, {2001, 1, []int{1000, 1000, 1}}, {9, 1 << 20, []int{7, 2}}} {
		got, err := sizes(c.n, c.specBytes)
		require.NoError(t, err)
		require.Equal(t, c.want, got)
	}
	_, err = sizes(1, 8<<20)
	require.ErrorIs(t, err, resource.TooLarge)
}

func TestReferencesOrderDocumentsAndTheirCyclesShareABatch(t *testing.T) {
	widget := func(metadata, peer string) string {
		return fmt.Sprintf("{apiVersion: example.dev/v1, kind: Widget, metadata: {%s}, spec: {peers: [%s]}}", metadata, peer)
	}
	texts := []string{
		definition("Widget", "versions: [{name: v1, storage: true, schema: {properties: {peers: {items: {x-arbor-ref: {to: widgets}}}}}}]"),
		widget("name: user", "widgets/used"), widget("name: used", ""),
	}
	for i := range 996 {
		texts = append(texts, widget(fmt.Sprintf("name: w%d", i), ""))
	}
	texts = append(texts, widget("name: owner", "owned"), widget("name: last", ""), widget("name: owned, ownerReferences: [{ref: widgets/owner}]", ""))
	steps, err := plan(t, nil, texts...)
	require.NoError(t, err)
	batches, err := manifest.Batches(steps)
	require.NoError(t, err)
	name := func(step manifest.Step) string { return step.Input.Name }
	require.Equal(t, []string{"used", "user"}, xslices.Map(batches[0][1:3], name))
	require.Equal(t, []string{"owner", "owned", "last"}, xslices.Map(batches[1], name))
}
