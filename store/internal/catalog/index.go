package catalog

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
)

const maxIndexPointers = 4

// A deletion changes none of these, so the collector need keep no index up.
var indexable = regexp.MustCompile(`^/(spec/|status/|metadata/labels/[^/]+$|metadata/(name|createdAt)$)`)

// Index is the pointers of one of a definition's indexes. It has the values at the last in order, among the resources that agree in the rest.
type Index []string

func parseIndex(declared string) Index {
	return xslices.Map(strings.Split(declared, ","), strings.TrimSpace)
}

// Leading returns the pointers before the last.
func (x Index) Leading() []string { return x[:max(0, len(x)-1)] }

// Last returns the pointer by whose values x is ordered.
func (x Index) Last() string { return x[len(x)-1] }

// Indexing returns k.Indexes, parsed.
func (k *Kind) Indexing() []Index { return k.indexing }

func checkIndex(v *resource.Violations, at string, x Index) {
	if len(x) > maxIndexPointers {
		v.Add(at, "has %d pointers, and an index may have %d", len(x), maxIndexPointers)
	}
	for _, pointer := range x {
		if !indexable.MatchString(pointer) || !jsontext.Pointer(pointer).IsValid() || strings.Count(pointer, "/") > resource.MaxJSONDepth {
			v.Add(at, "%.120q must be a JSON Pointer such as /spec/replicas: into the spec or the status, to a label, or /metadata/name or /metadata/createdAt", pointer)
		}
	}
}
