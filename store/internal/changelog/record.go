package changelog

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// Record is an entry of the change log. Watchers share it, so it is never modified.
type Record struct {
	*table.Row
	Cursor
	Encoded  string
	Type     resource.ChangeType
	Actor    string
	Previous previous
	// Cascade is set if the deletion of another resource caused the change.
	Cascade *table.Cause
	bytes   int
}

// previous is what watches need to know of the state before an update. Only what changed is set.
type previous struct {
	Labels map[string]string `json:"labels,omitzero"`
	// Controllers is a definition's allowedStatusControllerIds.
	Controllers []string `json:"controllers,omitzero"`
}

// EncodePrevious returns what the record of an update keeps of the state before, or nil if none of that changed.
func EncodePrevious(before, after *table.Row) []byte {
	var p previous
	if !maps.Equal(before.Labels, after.Labels) {
		p.Labels = before.Labels
	}
	if was := listedControllers(before); !slices.Equal(was, listedControllers(after)) {
		p.Controllers = append([]string{}, was...)
	}
	if p.Labels == nil && p.Controllers == nil {
		return nil
	}
	return pg.JSON(p)
}

// DefinitionOf returns r's spec if r is a ResourceDefinition, and otherwise nil.
func DefinitionOf(r *table.Row) *resource.DefinitionSpec {
	var d resource.DefinitionSpec
	if r.GroupKind() != resource.DefinitionKind || json.Unmarshal(r.Spec, &d) != nil {
		return nil
	}
	return &d
}

func listedControllers(r *table.Row) []string {
	if d := DefinitionOf(r); d != nil {
		return d.AllowedStatusControllerIDs
	}
	return nil
}

// recordFields are those that every record needs, whatever is wanted of its resource.
const recordFields = table.FieldGroupKind | table.FieldTimes | table.FieldAncestors | table.FieldCause

// Columns returns the columns of a record called r, which comes from WithContent, for Scan.
func Columns(fields table.Fields) string {
	return `r.position, r.token, r.type, r.actor, r.previous, ` + (fields.OrAll() | recordFields).List()
}

// Scan reads a result row that has the leading columns, then Columns(fields).
func Scan(rows pgx.Rows, fields table.Fields, leading ...any) (*Record, error) {
	r := new(Record)
	var previous []byte
	var err error
	r.Row, err = (fields.OrAll() | recordFields).Scan(rows, append(leading, &r.Position, &r.token, (*string)(&r.Type), &r.Actor, &previous)...)
	if err != nil {
		return nil, err
	}
	r.Encoded, r.bytes = r.Encode(), r.Footprint()
	if previous != nil {
		if err := json.Unmarshal(previous, &r.Previous); err != nil {
			return nil, fmt.Errorf("read the record at %d: %w", r.Position, err)
		}
	}
	// What controllers then do to a tombstone is their own doing.
	if r.Cause != nil && (r.Type == resource.ChangeMarkedForDeletion || r.Type == resource.ChangeDeleted || r.Actor == table.CollectorSubject) {
		c, err := r.DeletionCause()
		if c.Owner != nil {
			r.Cascade = &c
		}
		return r, err
	}
	return r, nil
}

// MarkedAndDeleted is two changes to a row that the table never sees as a tombstone. They differ only
// in type and revision, so they are one pending record, which numbering makes two.
const MarkedAndDeleted resource.ChangeType = "MARKED_AND_DELETED"
