package catalog

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
)

const (
	// MaxPointerBytes bounds a pointer in a question, and so in an index.
	MaxPointerBytes  = 1024
	maxIndexPointers = 4
)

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

// checkIndexes needs the schemas of k compiled. A pointer that the old kind indexes may stay, whatever it now leads to.
func (k *Kind) checkIndexes(v *resource.Violations, old *Kind) {
	for i, index := range k.indexing {
		at := "/spec/indexes/" + strconv.Itoa(i)
		switch {
		case len(index) > maxIndexPointers:
			v.Add(at, "has %d pointers, and an index may have %d", len(index), maxIndexPointers)
		case slices.Contains(index, ""):
			v.Add(at, "lacks a pointer: write one, or several with a comma between each two")
		case len(slices.Compact(slices.Sorted(slices.Values(index)))) < len(index):
			v.Add(at, "has a pointer twice")
		case slices.ContainsFunc(k.indexing[:i], func(earlier Index) bool { return slices.Equal(earlier, index) }):
			v.Add(at, "is listed twice")
		}
		for _, pointer := range index {
			had := old != nil && slices.Contains(slices.Concat(old.indexing...), pointer)
			if fault := k.whyNotIndexable(pointer); fault != "" && pointer != "" && !had {
				v.Add(at, "%.120q %s", pointer, fault)
			}
		}
	}
}

func (k *Kind) whyNotIndexable(pointer string) string {
	path := slices.Collect(jsontext.Pointer(pointer).Tokens())
	switch {
	case len(pointer) > MaxPointerBytes || len(path) > resource.MaxJSONDepth:
		return fmt.Sprintf("is past the limit of %d bytes or %d steps", MaxPointerBytes, resource.MaxJSONDepth)
	case !jsontext.Pointer(pointer).IsValid():
		return "is not a JSON Pointer such as /spec/replicas. An index serves both directions"
	case !indexable.MatchString(pointer):
		return "cannot be indexed: name a value in the spec or the status, /metadata/name, /metadata/createdAt, or a label, with ~1 for a / in its key"
	case path[0] == "status" && (len(path) < 3 || path[1] != "controllers"):
		return StatusHint
	case path[0] == "status" && !slices.Contains(k.AllowedStatusControllerIDs, path[2]) && !strings.HasPrefix(path[2], resource.Operator("").Slot()):
		return "is in the slot of neither an operator nor one of allowedStatusControllerIds"
	case path[0] == "spec" && !k.expects(path[1:]):
		return "leads to nothing that a schema declares"
	default:
		return ""
	}
}

// StatusHint is for a pointer that goes below /status and past its slots.
const StatusHint = "leads nowhere, since each controller has a slot of its own: write /status/controllers/CONTROLLER/phase"

func (k *Kind) expects(path []string) bool {
	for _, v := range k.versions {
		if v.schema().Shape().ExpectsAt(path) {
			return true
		}
	}
	return false
}
