// Package schema compiles and applies the JSON Schemas of kinds. A compiled schema reads no file or
// network, and takes bounded time for each value.
package schema

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/arbor-store/arbor/resource"
)

const location = "arbor:///schema"

var english = message.NewPrinter(language.English)

// Schema is a compiled Draft 2020-12 schema. The nil Schema accepts everything.
type Schema struct{ compiled *jsonschema.Schema }

// Compile returns the schema in raw, or nil if raw is empty or null.
// An error has violations below path, which is the schema's place in its manifest.
func Compile(raw json.RawMessage, path string) (*Schema, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	doc, err := resource.ParseJSON(raw, path)
	if err != nil || doc.Value == nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(location, doc.Value); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(location)
	if err != nil {
		return nil, explain(err, path)
	}
	if err := checkCost(compiled, dynamicAnchors(compiler, doc.Value, "")); err != nil {
		return nil, resource.Invalidf(path, "%v", err)
	}
	return &Schema{compiled}, nil
}

func explain(err error, path string) error {
	if load, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return resource.Invalidf(path, "refers to %.200q, but a schema cannot load other documents: copy it into $defs", load.URL)
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if faults := violations(invalid.Err, path); len(faults) > 0 {
			return faults.Err()
		}
	}
	return resource.Invalidf(path, "is not a valid schema: %.500v", err)
}

// Validate lists what is wrong with a resource.Document's value, whose place in the manifest is path.
func (s *Schema) Validate(value any, path string) resource.Violations {
	if s == nil {
		return nil
	}
	return violations(s.compiled.Validate(value), path)
}

func violations(err error, path string) resource.Violations {
	root, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return nil
	}
	var v resource.Violations
	collect(&v, root, path)
	slices.SortFunc(v, func(a, b resource.Violation) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(v)
}

// collect adds the leaves of the error tree. Where the library blames an object for one of its
// members, the violation points at the member.
func collect(v *resource.Violations, err *jsonschema.ValidationError, base string) {
	path := resource.Pointer(base, err.InstanceLocation...)
	switch fault := err.ErrorKind.(type) {
	case *kind.Required:
		for _, name := range fault.Missing {
			v.Add(resource.Pointer(path, name), "is required")
		}
	case *kind.AdditionalProperties:
		for _, name := range fault.Properties {
			v.Add(resource.Pointer(path, name), "is not a known field")
		}
	case *kind.PropertyNames:
		v.Add(resource.Pointer(path, fault.Property), "is not an allowed name")
	default:
		if len(err.Causes) == 0 {
			v.Add(path, "%.300s", fault.LocalizedString(english))
		}
		for _, cause := range err.Causes {
			collect(v, cause, base)
		}
	}
}
