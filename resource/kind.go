package resource

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/google/uuid"
)

const (
	// BuiltInGroup is reserved for the kinds that Arbor itself defines.
	BuiltInGroup = "rise.dev"
	// BuiltInAPIVersion is the apiVersion of Organization and ResourceDefinition.
	BuiltInAPIVersion = BuiltInGroup + "/v1alpha1"
	// NamespacePrefixAnnotation overrides an Organization's namespace prefix.
	NamespacePrefixAnnotation = "kubernetes.rise.dev/namespace-prefix"
)

// The built-in kinds.
var (
	OrganizationKind = GroupKind{Group: BuiltInGroup, Kind: "Organization"}
	DefinitionKind   = GroupKind{Group: BuiltInGroup, Kind: "ResourceDefinition"}
)

// GroupKind identifies a kind across its versions.
type GroupKind struct{ Group, Kind string }

// GroupKindOf drops the version from an apiVersion and kind.
func GroupKindOf(apiVersion, kind string) GroupKind {
	group, _, _ := strings.Cut(apiVersion, "/")
	return GroupKind{Group: group, Kind: kind}
}

func (gk GroupKind) String() string { return gk.Kind + "." + gk.Group }

// OrganizationSpec is the spec of an Organization.
type OrganizationSpec struct {
	DisplayName               string `json:"displayName"`
	DeploymentControllerClass string `json:"deploymentControllerClass,omitempty"`
	Quota                     *Quota `json:"quota,omitempty"`
}

// Quota caps what lies below an Organization. Nil is no cap.
type Quota struct {
	Resources *int64 `json:"resources,omitempty"`
	Bytes     *int64 `json:"bytes,omitempty"`
}

// DefinitionSpec is the spec of a ResourceDefinition, which registers a kind.
type DefinitionSpec struct {
	Group  string `json:"group"`
	Kind   string `json:"kind"`
	Plural string `json:"plural"`
	// Parent is nil for a root-scoped kind.
	Parent   *ParentKind `json:"parent,omitempty"`
	Versions []Version   `json:"versions"`
	// AllowedStatusControllerIDs lists the controllers that may write status and finalizers.
	AllowedStatusControllerIDs []string `json:"allowedStatusControllerIds,omitempty"`
	// Indexes are pointers into the manifest, at the storage version, by which filters and sorts are to be fast.
	// One with several, between commas, is for those that test all but the last for equality.
	Indexes []string `json:"indexes,omitempty"`
	// GraphQL has those of the kind's names in the typed API that are not to be derived.
	GraphQL GraphQLNames `json:"graphql,omitzero"`
}

// GraphQLNames are those of a kind in the typed API, such as App, app and apps.
type GraphQLNames struct {
	Type     string `json:"type,omitempty"`
	Singular string `json:"singular,omitempty"`
	Plural   string `json:"plural,omitempty"`
}

// ParentKind names the kind of a kind's parents. The version part of APIVersion is ignored.
type ParentKind struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

// Version is one declared version of a kind.
type Version struct {
	Name    string `json:"name"`
	Served  bool   `json:"served"`
	Storage bool   `json:"storage"`
	// Schema is a JSON Schema, Draft 2020-12, for the spec. Without one, any object will do.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Dialect is empty, or DialectKubernetes.
	Dialect string `json:"dialect,omitempty"`
	// Columns are shown in tables of resources.
	Columns []Column `json:"columns,omitempty"`
	// Conversion says how the version before this one becomes it. If it is nil, neither converts to the other.
	Conversion *Conversion `json:"conversion,omitempty"`
}

// DialectKubernetes reads a version's schema as Kubernetes reads that of a CRD.
const DialectKubernetes = "kubernetes"

// Column is one of a table of resources.
type Column struct {
	Name string `json:"name"`
	// Pointer leads into the manifest, such as /spec/replicas.
	Pointer string `json:"pointer"`
}

// Conversion turns the specs of one version into those of the next, and back. With no moves, they have the same shape.
type Conversion struct {
	Moves []Move `json:"moves,omitempty"`
}

// Move takes a value from one JSON Pointer into the spec to another. A * stands for each item.
type Move struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Kind is a built-in or registered type of resource.
type Kind struct {
	DefinitionSpec
	// DefinitionUID is nil for a built-in.
	DefinitionUID *uuid.UUID
}

// BuiltIn reports whether k needs no definition.
func (k *Kind) BuiltIn() bool { return k.DefinitionUID == nil }

// GroupKind returns the identity of the kind that d registers.
func (d *DefinitionSpec) GroupKind() GroupKind { return GroupKind{Group: d.Group, Kind: d.Kind} }

// ParentKind returns the kind of the parents, which is zero for a root-scoped kind.
func (d *DefinitionSpec) ParentKind() GroupKind {
	if d.Parent == nil {
		return GroupKind{}
	}
	return GroupKindOf(d.Parent.APIVersion, d.Parent.Kind)
}

// Name returns the name that d's ResourceDefinition must have.
func (d *DefinitionSpec) Name() string { return d.Plural + "." + d.Group }

// APIVersion returns <group>/<version>.
func (d *DefinitionSpec) APIVersion(version string) string { return d.Group + "/" + version }

// Version returns the version that an apiVersion names, if d declares it.
func (d *DefinitionSpec) Version(apiVersion string) (Version, bool) {
	return d.findVersion(func(v Version) bool { return d.APIVersion(v.Name) == apiVersion })
}

// Converts reports whether d declares two apiVersions, and specs convert between them.
func (d *DefinitionSpec) Converts(from, to string) bool {
	index := func(apiVersion string) int {
		return slices.IndexFunc(d.Versions, func(v Version) bool { return d.APIVersion(v.Name) == apiVersion })
	}
	i, j := index(from), index(to)
	return min(i, j) >= 0 && !slices.ContainsFunc(d.Versions[min(i, j)+1:max(i, j)+1], func(v Version) bool { return v.Conversion == nil })
}

// Writable reports whether specs can be written at an apiVersion: the storage version, or a served one that converts to it.
func (d *DefinitionSpec) Writable(apiVersion string) bool {
	version, _ := d.Version(apiVersion)
	return version.Storage || version.Served && d.Converts(apiVersion, d.StoredAs())
}

// StoredAs returns the apiVersion of the storage version.
func (d *DefinitionSpec) StoredAs() string { return d.APIVersion(d.StorageVersion().Name) }

// StorageVersion returns the one version at which specs are stored.
func (d *DefinitionSpec) StorageVersion() Version {
	version, _ := d.findVersion(func(v Version) bool { return v.Storage })
	return version
}

func (d *DefinitionSpec) findVersion(match func(Version) bool) (Version, bool) {
	if i := slices.IndexFunc(d.Versions, match); i >= 0 {
		return d.Versions[i], true
	}
	return Version{}, false
}

// reservedPlurals are those of today's built-in kinds, and of likely future ones.
var reservedPlurals = []string{
	"controllers", "controllertrustpolicies", "deployments", "environments", "groupmemberships", "groups",
	"organizations", "platformrolebindings", "platformroles", "projects", "resourcedefinitions", "rolebindings",
	"roles", "serviceaccounts", "serviceaccounttrustpolicies", "teams", "useridentities", "users",
}

// IsReservedPlural reports whether no definition may have a plural.
func IsReservedPlural(plural string) bool { return slices.Contains(reservedPlurals, plural) }
