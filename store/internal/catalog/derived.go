package catalog

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/pg"
)

// Derivation is the same for two kinds if the same is derived from each of their specs.
type Derivation struct{ References, Indexes string }

// Derivation returns that of k, which may be nil.
func (k *Kind) Derivation() Derivation {
	if k == nil {
		return Derivation{}
	}
	var references, indexes strings.Builder
	for _, v := range k.referringVersions() {
		_, outline := v.schema().Targets()
		declared := v.declared[v.index]
		fmt.Fprintln(&references, declared.Name, declared.Storage, declared.Conversion, outline)
	}
	for _, index := range slices.SortedFunc(slices.Values(k.indexing), slices.Compare) {
		indexes.Write(pg.JSON(xslices.Map(index, func(pointer string) []any { return []any{pointer, k.Sources(pointer, k.StoredAs())} })))
	}
	return Derivation{references.String(), indexes.String()}
}

// Source says where the rows that are stored at one version have what a reader of another finds at a pointer.
type Source struct {
	StoredAt, ReadAt string
	// Path leads into the stored spec. Unless Visible, the reader does not get what is there.
	Path    []string
	Visible bool
	// Defaults has, for each number of the steps of Path that a spec has, what the reader gets in place of the rest. It may be nil.
	Defaults []json.RawMessage
}

// Sources returns one for each version in which a pointer into the manifest at an apiVersion cannot be followed as it is.
func (k *Kind) Sources(pointer, apiVersion string) (sources []Source) {
	reader := k.versions[apiVersion]
	if len(k.Versions) == 1 || !strings.HasPrefix(pointer, "/spec/") || reader.family == nil || reader.compile() != nil {
		return nil
	}
	for i, declared := range reader.declared {
		if i == reader.index {
			continue
		}
		there, expectedThere := reader.chain.Pointer(pointer, reader.index, i)
		back, expected := reader.chain.Pointer(there, i, reader.index)
		s := Source{StoredAt: k.APIVersion(declared.Name), ReadAt: apiVersion, Visible: back == pointer && expected == expectedThere}
		s.Path = slices.Collect(jsontext.Pointer(there).Tokens())[1:]
		s.Defaults = reader.defaults(pointer, version{reader.family, i}, s.Path)
		if !s.Visible || there != pointer || s.Defaults != nil {
			sources = append(sources, s)
		}
	}
	return sources
}

// defaults converts specs that have nothing but a start of the path, to see what that leaves at the pointer.
func (v version) defaults(pointer string, from version, path []string) []json.RawMessage {
	values := make([]json.RawMessage, len(path))
	for steps := range path {
		spec := map[string]any{}
		for _, name := range slices.Backward(path[:steps]) {
			spec = map[string]any{name: spec}
		}
		if seen, err := v.derive(spec, from, nil); err == nil {
			values[steps], _ = resource.ValueAt(pg.JSON(seen), strings.TrimPrefix(pointer, "/spec"))
		}
	}
	if !slices.ContainsFunc(values, func(value json.RawMessage) bool { return value != nil }) {
		return nil
	}
	return values
}
