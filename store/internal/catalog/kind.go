package catalog

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/convert"
	"github.com/arbor-store/arbor/store/internal/schema"
)

// Kind is a resource.Kind with its schemas and conversions, which are compiled on first use.
type Kind struct {
	resource.Kind
	// OperatorsOnly is its write rule: no grant lets anyone else write it.
	OperatorsOnly bool
	// Deleting and Revision are those of its definition.
	Deleting bool
	Revision int64
	// state tells one state of a definition from every other, including those of dry runs.
	state string
	// Refers is false if its specs certainly have no references.
	Refers bool
	// versions go by apiVersion.
	versions map[string]version
	names    [3]name
	indexing []Index
}

// version is one of a family, by index.
type version struct {
	*family
	index int
}

// family is versions that convert to each other, or one that converts to none.
type family struct {
	declared []resource.Version
	// compile fills in schemas and chain, which is nil for one version.
	compile func() error
	schemas []*schema.Schema
	chain   *convert.Chain
	// slow means that compile has yet to run, and would keep others waiting.
	slow atomic.Bool
}

// NewKind returns the kind that a definition describes, registered or not.
func NewKind(spec resource.DefinitionSpec) *Kind {
	k := &Kind{Kind: resource.Kind{DefinitionSpec: spec}, versions: map[string]version{}, names: namesOf(&spec)}
	k.indexing = xslices.Map(spec.Indexes, parseIndex)
	var f *family
	for i, v := range spec.Versions {
		if f == nil || v.Conversion == nil {
			f = newFamily(i)
		}
		k.versions[spec.APIVersion(v.Name)] = version{f, len(f.declared)}
		f.declared = append(f.declared, v)
		k.Refers = k.Refers || bytes.Contains(v.Schema, []byte(`"x-arbor-ref"`))
		if len(v.Schema) > 16<<10 || bytes.Contains(v.Schema, []byte("-validations")) {
			f.slow.Store(true)
		}
	}
	return k
}

func newFamily(first int) *family {
	f := new(family)
	f.compile = sync.OnceValue(func() error {
		var shapes []*schema.Shape
		for i, v := range f.declared {
			compiled, err := schema.Compile(v, versionPointer(first+i)+"/schema")
			if err != nil {
				return err
			}
			f.schemas, shapes = append(f.schemas, compiled), append(shapes, compiled.Shape())
		}
		if len(f.declared) > 1 {
			f.chain = convert.New(f.declared, shapes)
		}
		f.slow.Store(false)
		return nil
	})
	return f
}

func versionPointer(i int) string { return "/spec/versions/" + strconv.Itoa(i) }

func (v version) schema() *schema.Schema { return v.schemas[v.index] }

// compiled returns a version that is ready for use.
func (k *Kind) compiled(apiVersion string) (version, error) {
	v, declared := k.versions[apiVersion]
	if !declared {
		return v, resource.Errorf(resource.NotFound, "%s has no version %.80q: it is stored as %s", k.GroupKind(), apiVersion, k.StoredAs())
	}
	if err := v.compile(); err != nil {
		return v, &resource.Error{Code: resource.Internal, Message: "internal error", Cause: fmt.Errorf("compile the stored schema of %s: %w", k.Plural, err)}
	}
	return v, nil
}

// Type returns that of specs at the storage version. If their schema cannot be used, it says nothing.
func (k *Kind) Type() *schema.Type {
	v, err := k.compiled(k.StoredAs())
	if err != nil {
		return (*schema.Schema)(nil).Type()
	}
	return v.schema().Type()
}

// Controllers returns those that k lists. k may be nil.
func (k *Kind) Controllers() []string {
	if k == nil {
		return nil
	}
	return k.AllowedStatusControllerIDs
}

// Public returns what callers get of k, which may be nil.
func (k *Kind) Public() *resource.Kind {
	if k == nil {
		return nil
	}
	return &k.Kind
}

// Faults returns what cannot work in the definition, and so does nothing, by pointers into its manifest.
// The error is that of a schema which cannot be used at all.
func (k *Kind) Faults() (resource.Violations, error) {
	var all resource.Violations
	for i, declared := range k.Versions {
		faults, err := k.faultsOf(declared)
		if err != nil {
			return nil, err
		}
		for _, fault := range faults {
			all.Add(versionPointer(i)+fault.Path, "%s", fault.Message)
		}
	}
	return all, nil
}

// faultsOf returns the faults of one version, by pointers into that.
func (k *Kind) faultsOf(declared resource.Version) (faults resource.Violations, _ error) {
	v := k.versions[k.APIVersion(declared.Name)]
	if err := v.compile(); err != nil {
		return nil, err
	}
	for _, fault := range v.schema().Faults() {
		faults.Add("/schema"+fault.Path, "%s", fault.Message)
	}
	if v.index > 0 {
		faults = slices.Concat(faults, convert.Check(*declared.Conversion, v.schemas[v.index-1].Shape(), v.schema().Shape(), "/conversion"))
	}
	return faults, nil
}
