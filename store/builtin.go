package store

import (
	"encoding/json"

	"github.com/arbor-store/arbor/resource"
)

// The schemas give each built-in spec its shape. organization.go and definition.go hold the other rules.
var (
	organizations = builtIn(resource.OrganizationKind, "organizations", `{
		"type": "object",
		"required": ["displayName"],
		"additionalProperties": false,
		"properties": {
			"displayName": {"type": "string"},
			"deploymentControllerClass": {"type": ["string", "null"]}
		}
	}`)

	definitions = builtIn(resource.DefinitionKind, "resourcedefinitions", `{
		"type": "object",
		"required": ["group", "kind", "plural", "versions"],
		"additionalProperties": false,
		"properties": {
			"group": {"type": "string"},
			"kind": {"type": "string", "pattern": "^[A-Z][A-Za-z0-9]*$", "maxLength": 63},
			"plural": {"type": "string"},
			"parent": {
				"type": ["object", "null"],
				"required": ["apiVersion", "kind"],
				"additionalProperties": false,
				"properties": {
					"apiVersion": {"type": "string", "pattern": "^[^/]+/[^/]+$"},
					"kind": {"type": "string"}
				}
			},
			"versions": {
				"type": "array",
				"minItems": 1,
				"items": {
					"type": "object",
					"required": ["name"],
					"additionalProperties": false,
					"properties": {
						"name": {"type": "string"},
						"served": {"type": "boolean"},
						"storage": {"type": "boolean"},
						"schema": {"type": ["object", "boolean", "null"]}
					}
				}
			},
			"allowedStatusControllerIds": {"type": ["array", "null"], "items": {"type": "string"}}
		}
	}`)
)

func builtIn(gk resource.GroupKind, plural, schema string) *kind {
	return newKind(resource.DefinitionSpec{
		Group: gk.Group, Kind: gk.Kind, Plural: plural,
		Versions: []resource.Version{{Name: "v1alpha1", Served: true, Storage: true, Schema: json.RawMessage(schema)}},
	})
}
