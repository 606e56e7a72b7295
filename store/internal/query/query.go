// Package query spells questions about values in SQL: conditions, sorts and groups on pointers into the manifest of a row
// called r. It also keeps the indexes that definitions declare. Those only narrow and order what the same SQL then tests.
package query

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/catalog"
	"github.com/arbor-store/arbor/store/internal/pg"
)

// Scope is the kinds that a statement reads, and how.
type Scope struct {
	Kinds []*catalog.Kind
	// Catalog is asked for only by what depends on every kind.
	Catalog func() *catalog.Catalog
	// APIVersion is what the one kind is read at. If it is empty, each is read at its storage version.
	APIVersion string
	// Indexed means that the indexes of the one kind are whole, and may be used.
	Indexed bool
	// WholeRoots means that no condition on a row's place tells the rows under one root apart.
	WholeRoots bool
	Sorts      []resource.Sort

	required []requirement
	joins    []*join
	// countsKeys means that some groups come from an index.
	countsKeys bool
	// nodes and bytes measure the condition so far.
	nodes, bytes int
}

// timeLayout has a fixed width, so that times compare as text.
const timeLayout = "2006-01-02T15:04:05.000000Z"

func timeText(column string) string {
	return `to_jsonb(to_char(` + column + ` AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'))`
}

const (
	parentPointer = "/metadata/parent"
	parentLineage = `left(r.lineage, -length(r.plural || r.name) - 2)`
)

// pathOf returns the path of a lineage as jsonb, or NULL for an empty one.
func pathOf(lineage string) string {
	return `to_jsonb(nullif(split_part(` + lineage + `, ',', -3) || regexp_replace(` + lineage + `, '[^,]+,([^,]+),', '/\1', 'g'), ''))`
}

// members has each part of a manifest as jsonb.
var members = map[string]string{
	"/spec":                       `r.spec::jsonb`,
	"/status":                     `r.status::jsonb`,
	"/size":                       `to_jsonb(r.size)`,
	"/apiVersion":                 `to_jsonb(r.api_version)`,
	"/kind":                       `to_jsonb(r.kind)`,
	"/metadata/name":              `to_jsonb(r.name::text)`,
	parentPointer:                 pathOf(parentLineage),
	"/metadata/uid":               `to_jsonb(r.uid)`,
	"/metadata/discriminator":     `to_jsonb(r.discriminator::text)`,
	"/metadata/revision":          `to_jsonb(r.revision)`,
	"/metadata/generation":        `to_jsonb(r.generation)`,
	"/metadata/labels":            `r.labels::jsonb`,
	"/metadata/annotations":       `r.metadata::jsonb`,
	"/metadata/finalizers":        `to_jsonb(r.finalizers)`,
	"/metadata/ownerReferences":   `r.owner_references::jsonb`,
	"/metadata/protected":         `to_jsonb(r.protected)`,
	"/metadata/createdAt":         timeText(`r.created_at`),
	"/metadata/updatedAt":         timeText(`r.updated_at`),
	"/metadata/deletionTimestamp": timeText(`r.deletion_timestamp`),
}

func isTime(pointer string) bool {
	return pointer == "/metadata/createdAt" || pointer == "/metadata/updatedAt" || pointer == "/metadata/deletionTimestamp"
}

var (
	member     = regexp.MustCompile(`^(/metadata)?/[^/]*`)
	inStatus   = regexp.MustCompile(`^/status($|/controllers($|/))`)
	arrayIndex = regexp.MustCompile(`^(0|[1-9][0-9]*)$`)
)

// value returns the jsonb at a pointer, which is NULL if that is missing or null. An error has a violation at the argument at.
func (s *Scope) value(st *pg.Statement, pointer, at string) (string, error) {
	if pointer == "/health" {
		return `to_jsonb(` + s.Health(st) + `)`, nil
	}
	var v resource.Violations
	v.Text(at, pointer)
	start := member.FindString(pointer)
	if members[start] == "" || !jsontext.Pointer(pointer).IsValid() {
		v.Add(at, "%.120q is not a JSON Pointer into a manifest, such as /spec/replicas or /metadata/name", pointer)
	} else if start == "/status" && !inStatus.MatchString(pointer) {
		v.Add(at, "%.120q %s", pointer, catalog.StatusHint)
	}
	if err := cmp.Or(v.Err(), resource.CheckLimit("bytes in a pointer", len(pointer), catalog.MaxPointerBytes),
		resource.CheckLimit("steps in a pointer", strings.Count(pointer, "/"), resource.MaxJSONDepth)); err != nil {
		return "", err
	}
	path := slices.Collect(jsontext.Pointer(pointer[len(start):]).Tokens())
	value := follow(st, members[start], path)
	var others []string
	for _, k := range s.Kinds {
		for _, source := range k.Sources(pointer, cmp.Or(s.APIVersion, k.StoredAs())) {
			others = append(others, `WHEN r.api_version = `+st.Arg(source.StoredAt)+` AND r.plural = `+st.Arg(k.Plural)+` THEN `+converted(st, source, path))
		}
	}
	if others != nil {
		value = `CASE ` + strings.Join(others, ` `) + ` ELSE ` + value + ` END`
	}
	return `nullif(` + value + `, 'null')`, nil
}

// Health returns the state of r's health, as text. The rule is resource.HealthOf, which this only looks up.
func (s *Scope) Health(st *pg.Statement) string {
	state := func(deleting, hasControllers bool) string {
		return `'` + string(resource.HealthOf("", deleting, hasControllers)) + `'`
	}
	controlled := []string{}
	for k := range s.Catalog().Kinds() {
		if len(k.AllowedStatusControllerIDs) > 0 {
			controlled = append(controlled, k.Plural)
		}
	}
	return `CASE WHEN r.deletion_timestamp IS NOT NULL THEN ` + state(true, false) + ` ELSE coalesce(r.reported_health,
		CASE WHEN r.plural = ANY(` + st.Arg(controlled) + `::text[]) THEN ` + state(false, true) + ` ELSE ` + state(false, false) + ` END) END`
}

// follow takes each step as a JSON Pointer does. PostgreSQL's own paths would also take -1 and 01 for indexes.
func follow(st *pg.Statement, value string, path []string) string {
	for _, step := range path {
		if arrayIndex.MatchString(step) {
			value += ` #> ARRAY[` + st.Arg(step) + `::text]`
		} else {
			value += ` -> ` + st.Arg(step) + `::text`
		}
	}
	return `(` + value + `)`
}

// converted returns what a reader finds at a path of the spec, in a row that is stored at another version.
func converted(st *pg.Statement, from catalog.Source, path []string) string {
	ways := []string{follow(st, `r.other_versions`, append([]string{from.ReadAt}, path...))}
	if from.Visible {
		ways = append(ways, follow(st, `r.spec`, from.Path))
	}
	if from.Defaults != nil {
		choice := `CASE`
		for steps, fallback := range slices.Backward(from.Defaults) {
			choice += ` WHEN ` + follow(st, `r.spec`, from.Path[:steps]) + ` IS NOT NULL THEN ` + st.Arg([]byte(fallback)) + `::jsonb`
		}
		ways = append(ways, choice+` END`)
	}
	return `coalesce(` + strings.Join(ways, `, `) + `)`
}
