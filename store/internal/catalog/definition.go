package catalog

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/arbor-store/arbor/resource"
)

const maxConversions = 32

var manifestMember = regexp.MustCompile(`^/(apiVersion|kind|metadata|spec|status)(/|$)`)

// ParseDefinition applies the rules that a definition must meet whatever else is registered. It lets pass the faults
// that the old kind has too, if there is one.
func ParseDefinition(name string, spec json.RawMessage, old *Kind) (*Kind, error) {
	var d resource.DefinitionSpec
	if err := json.Unmarshal(spec, &d); err != nil {
		return nil, err
	}
	var v resource.Violations
	checkIdentity(&v, name, &d)
	checkVersions(&v, d.Versions)
	checkConversions(&v, &d, old)
	for i, id := range d.AllowedStatusControllerIDs {
		v.Name("/spec/allowedStatusControllerIds/"+strconv.Itoa(i), id)
	}
	if err := v.Err(); err != nil {
		return nil, err
	}
	k := NewKind(d)
	for i, version := range d.Versions {
		faults, err := k.faultsOf(version)
		if err != nil {
			return nil, err
		}
		for _, fault := range faults {
			if !old.hasFault(version.Name, fault) {
				v.Add(versionPointer(i)+fault.Path, "%s", fault.Message)
			}
		}
	}
	k.checkIndexes(&v, old)
	return k, v.Err()
}

func (k *Kind) hasFault(versionName string, fault resource.Violation) bool {
	version, declared := k.declared(versionName)
	if !declared {
		return false
	}
	faults, _ := k.faultsOf(version)
	return slices.Contains(faults, fault)
}

// declared returns a version of k, which may be nil.
func (k *Kind) declared(name string) (resource.Version, bool) {
	if k == nil {
		return resource.Version{}, false
	}
	return k.Version(k.APIVersion(name))
}

func checkConversions(v *resource.Violations, d *resource.DefinitionSpec, old *Kind) {
	// A version keeps its conversion when the one before it is dropped.
	if was, _ := old.declared(d.Versions[0].Name); d.Versions[0].Conversion != nil && was.Conversion == nil {
		v.Add("/spec/versions/0/conversion", "has no version before it to convert: list the oldest version first")
	}
	conversions := 0
	for _, version := range d.Versions {
		if version.Conversion != nil {
			conversions++
		}
	}
	if conversions > maxConversions {
		v.Add("/spec/versions", "has more than the limit of %d conversions: drop the oldest versions", maxConversions)
	}
}

func checkIdentity(v *resource.Violations, name string, d *resource.DefinitionSpec) {
	v.Name("/spec/group", d.Group)
	v.Label("/spec/plural", d.Plural)
	if d.Group == resource.BuiltInGroup {
		v.Add("/spec/group", "%s is reserved for built-in kinds: use a domain of your own", d.Group)
	}
	if d.Kind == resource.DefinitionKind.Kind {
		v.Add("/spec/kind", "%s is reserved in every group", d.Kind)
	}
	if resource.IsReservedPlural(d.Plural) {
		v.Add("/spec/plural", "%s is kept for a built-in kind, today's or a future one: choose another", d.Plural)
	}
	if name != d.Name() {
		v.Add("/metadata/name", "must be <plural>.<group>, which here is %.320q. Neither can change later", d.Name())
	}
	if d.ParentKind() == resource.DefinitionKind {
		v.Add("/spec/parent", "must be Organization or a registered kind")
	}
}

func checkVersions(v *resource.Violations, versions []resource.Version) {
	storage, served, seen := 0, false, map[string]bool{}
	for i, version := range versions {
		for j, column := range version.Columns {
			if !manifestMember.MatchString(column.Pointer) || !jsontext.Pointer(column.Pointer).IsValid() {
				v.Add(versionPointer(i)+"/columns/"+strconv.Itoa(j)+"/pointer", "must be a JSON Pointer into the manifest, such as /spec/replicas")
			}
		}
		at := versionPointer(i) + "/name"
		v.Label(at, version.Name)
		if seen[version.Name] {
			v.Add(at, "%.80q is declared twice", version.Name)
		}
		seen[version.Name], served = true, served || version.Served
		if version.Storage {
			storage++
		}
	}
	if storage != 1 {
		v.Add("/spec/versions", "exactly one version must have storage: true, and %d do", storage)
	}
	if !served {
		v.Add("/spec/versions", "at least one version must have served: true")
	}
}

// CheckParent checks that d hangs in the hierarchy without a cycle, and not too deep for the kinds below it.
func (c *Catalog) CheckParent(d *resource.DefinitionSpec, old *Kind) error {
	chain := []string{d.Kind}
	for gk := d.ParentKind(); gk != (resource.GroupKind{}) && len(chain) <= resource.MaxDepth; {
		parent := c.byGroupKind[gk]
		chain = append(chain, gk.Kind)
		switch {
		case gk == d.GroupKind(), parent != nil && parent == old:
			return resource.Invalidf("/spec/parent", "would close a cycle, where each lives under the next: %s", strings.Join(chain, " -> "))
		case parent == nil:
			return resource.Errorf(resource.NotFound, "%s needs the parent kind %.400q: register that first", d.Name(), gk)
		case parent.Deleting && len(chain) == 2:
			return resource.Errorf(resource.Terminating, "the definition %s is being deleted, and takes no new child kind", parent.Name())
		}
		gk = parent.ParentKind()
	}
	return resource.CheckLimit("levels in the hierarchy", len(chain)+c.levelsBelow(d.GroupKind()), resource.MaxDepth)
}

func (c *Catalog) levelsBelow(gk resource.GroupKind) int {
	deepest := 0
	for _, k := range c.byPlural {
		for levels := 1; k != nil && levels <= resource.MaxDepth; k, levels = c.byGroupKind[k.ParentKind()], levels+1 {
			if k.ParentKind() == gk {
				deepest = max(deepest, levels)
			}
		}
	}
	return deepest
}

// CheckChildless refuses a change to a kind that others live under.
func (c *Catalog) CheckChildless(k *Kind, change string) error {
	if children := c.Children(k.GroupKind()); len(children) > 0 {
		return resource.Errorf(resource.InUse, "%s cannot %s while it is the parent of %d kinds, such as %s: delete their definitions first",
			k.Name(), change, len(children), children[0].Name())
	}
	return nil
}
