package client

import (
	"context"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/arbor-store/arbor/resource"
)

// The selections of the types in package resource. Only the manifest has the parent's path.
const (
	resourceFields   = `{ path parentUid manifest }`
	identityFields   = `{ uid apiVersion kind name }`
	dependencyFields = `{ relationship blocking resource ` + resourceFields + ` owner ` + resourceFields + ` }`
	changeFields     = `type at actor cascade { relationship blocking requestedBy owner ` + identityFields + ` origin ` + identityFields + ` }`
)

// answers are the options for decoding an answer into the types of package resource.
var answers = jsonv2.JoinOptions(jsonv2.MatchCaseInsensitiveNames(true), jsonv2.WithUnmarshalers(jsonv2.UnmarshalFromFunc(decodeResource)))

// decodeResource reads the resourceFields of a Resource or a ResourceSnapshot.
func decodeResource(decoder *jsontext.Decoder, r *resource.Resource) error {
	var selected struct {
		Path      string            `json:"path"`
		ParentUID *uuid.UUID        `json:"parentUid"`
		Manifest  resource.Manifest `json:"manifest"`
	}
	if err := jsonv2.UnmarshalDecode(decoder, &selected); err != nil {
		return err
	}
	m, meta := &selected.Manifest, &selected.Manifest.Metadata
	*r = resource.Resource{
		UID: meta.UID, APIVersion: m.APIVersion, Kind: m.Kind, Name: meta.Name, Path: selected.Path,
		ParentUID: selected.ParentUID, ParentPath: meta.Parent, Discriminator: meta.Discriminator,
		Revision: meta.Revision, Generation: meta.Generation,
		Labels: meta.Labels, Annotations: meta.Annotations, Spec: m.Spec, Status: m.Status,
		OtherVersions: m.OtherVersions, Protected: meta.Protected,
		Finalizers: meta.Finalizers, OwnerReferences: meta.OwnerReferences,
		DeletionTimestamp: meta.DeletionTimestamp, CreatedAt: meta.CreatedAt, UpdatedAt: meta.UpdatedAt,
	}
	return nil
}

// wireReferences reads referencesFields within data that is decoded as Client.Do does.
type wireReferences []resource.Reference

func (w *wireReferences) UnmarshalJSON(data []byte) error {
	return jsonv2.Unmarshal(data, (*[]resource.Reference)(w), answers)
}

// At returns a client that gets the resources of an apiVersion's group converted to that version. Any that does not convert comes
// as it is stored, which its APIVersion shows. The two clients share their connections.
//
// Where a filter has exactly one kind, of that group, and no Version, the pointers of conditions, sorts and groups are for that version too.
func (c *Client) At(apiVersion string) *Client {
	at := *c
	quoted, _ := encode(apiVersion) // Text always encodes.
	at.apiVersion = apiVersion
	at.versioned = `{ path parentUid manifest(version: ` + string(quoted) + `, orStored: true) }`
	return &at
}

// atVersion returns a query as this client sends it.
func (c *Client) atVersion(query string) string {
	if c.versioned == "" {
		return query
	}
	return strings.ReplaceAll(query, resourceFields, c.versioned)
}

// withVersion gives a filter the Version that At promises, if it has a condition or goes with other pointers.
func (c *Client) withVersion(ctx context.Context, filter resource.Filter, otherPointers bool) (resource.Filter, error) {
	if c.apiVersion == "" || filter.Version != "" || len(filter.Kinds) != 1 || filter.Where == nil && !otherPointers {
		return filter, nil
	}
	const query = `query KindGroup($name: String!) { it: kind(name: $name) { group } }`
	kind, err := fetch[*struct{ Group string }](ctx, c, request{Query: query, Variables: map[string]any{"name": filter.Kinds[0]}})
	if group, version, _ := strings.Cut(c.apiVersion, "/"); kind != nil && kind.Group == group {
		filter.Version = version
	}
	return filter, err
}
