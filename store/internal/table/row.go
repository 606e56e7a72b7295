// Package table is what the store's packages agree on about the table of resources: the row, its columns and
// its size, lineages, orders and cursors, and the pieces of SQL that spell them.
package table

import (
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/arbor-store/arbor/resource"
)

// Fields is a set of columns.
type Fields uint32

// The fields. Callers of the store can name those up to FieldOtherVersions.
const (
	FieldIdentity Fields = 1 << iota
	FieldAPIVersion
	FieldKind
	FieldParentUID
	FieldDiscriminator
	FieldRevision
	FieldGeneration
	FieldTimes
	FieldDeletionTimestamp
	FieldLabels
	FieldAnnotations
	FieldFinalizers
	FieldOwnerReferences
	FieldSpec
	FieldStatus
	FieldProtected
	FieldOtherVersions

	FieldAncestors
	FieldCause
	FieldSize

	AllFields      = FieldAncestors - 1
	FieldGroupKind = FieldAPIVersion | FieldKind
)

// Row is a resource with the columns that only the store needs. A row that has been staged or
// returned is never modified.
type Row struct {
	resource.Resource
	Lineage   Lineage
	Ancestors []uuid.UUID
	// Cause is an encoded cause, on a tombstone.
	Cause json.RawMessage
	// Size is what Measure gave for the whole row when it was written, and ContentSize the part of that in its ContentFields.
	Size, ContentSize int
	// SortKey says where the row stands in a list that is sorted by values.
	SortKey string
}

// columns maps the table, or a record of the change log with its content, to a row.
var columns = []struct {
	field Fields
	name  string
	dest  func(*Row) any
}{
	{FieldIdentity, "uid", func(r *Row) any { return (*[16]byte)(&r.UID) }},
	{FieldIdentity, "lineage", func(r *Row) any { return (*string)(&r.Lineage) }},
	{FieldAPIVersion, "api_version", func(r *Row) any { return &r.APIVersion }},
	{FieldKind, "kind", func(r *Row) any { return &r.Kind }},
	{FieldParentUID, "parent_uid", func(r *Row) any { return optionalUID{&r.ParentUID} }},
	{FieldDiscriminator, "discriminator", func(r *Row) any { return &r.Discriminator }},
	{FieldRevision, "revision", func(r *Row) any { return &r.Revision }},
	{FieldGeneration, "generation", func(r *Row) any { return &r.Generation }},
	{FieldTimes, "created_at", func(r *Row) any { return &r.CreatedAt }},
	{FieldTimes, "updated_at", func(r *Row) any { return &r.UpdatedAt }},
	{FieldDeletionTimestamp, "deletion_timestamp", func(r *Row) any { return &r.DeletionTimestamp }},
	{FieldLabels, "labels", func(r *Row) any { return &r.Labels }},
	{FieldAnnotations, "metadata", func(r *Row) any { return &r.Annotations }},
	{FieldFinalizers, "finalizers", func(r *Row) any { return &r.Finalizers }},
	{FieldOwnerReferences, "owner_references", func(r *Row) any { return &r.OwnerReferences }},
	{FieldSpec, "spec", func(r *Row) any { return (*[]byte)(&r.Spec) }},
	{FieldStatus, "status", func(r *Row) any { return (*[]byte)(&r.Status) }},
	{FieldProtected, "protected", func(r *Row) any { return &r.Protected }},
	{FieldOtherVersions, "other_versions", func(r *Row) any { return (*[]byte)(&r.OtherVersions) }},
	{FieldAncestors, "ancestor_uids", func(r *Row) any { return &r.Ancestors }},
	{FieldCause, "deletion_cause", func(r *Row) any { return (*[]byte)(&r.Cause) }},
	{FieldSize, "size", func(r *Row) any { return &r.Size }},
	{FieldSize, "content_size", func(r *Row) any { return &r.ContentSize }},
}

// ContentFields can be megabytes long, as can the status. The others together cannot pass 100 KB.
const ContentFields = FieldSpec | FieldOtherVersions | FieldAnnotations

// Measure returns about how many bytes there are in the columns of r that are loaded. Every limit on
// bytes in memory or in transit goes by it, or by the copy of it in the column size.
func (r *Row) Measure() int {
	return r.MeasureState() + len(r.Spec) + len(r.OtherVersions) + measureEntries(r.Annotations)
}

const perEntry, perOwner = 8, 96

func measureEntries(entries map[string]string) (size int) {
	for key, value := range entries {
		size += perEntry + len(key) + len(value)
	}
	return size
}

// MeasureState is Measure for all but the ContentFields.
func (r *Row) MeasureState() int {
	size := len(r.UID) + len(r.Lineage) + len(r.Status) + len(r.Cause) + len(r.Ancestors)*len(r.UID) + measureEntries(r.Labels)
	for _, finalizer := range r.Finalizers {
		size += perEntry + len(finalizer)
	}
	for _, owner := range r.OwnerReferences {
		size += perOwner + len(owner.APIVersion) + len(owner.Kind) + len(owner.Name)
	}
	return size
}

// HasContent reports whether r was loaded with its ContentFields, and so with its status too.
func (r *Row) HasContent() bool { return r.Spec != nil }

// Bare returns a copy of r that lacks those, and its status.
func (r *Row) Bare() *Row {
	bare := *r
	bare.Spec, bare.OtherVersions, bare.Status, bare.Annotations = nil, nil, nil, nil
	return &bare
}

// OrAll returns the fields to load for a caller who asks for f.
func (f Fields) OrAll() Fields {
	if f == 0 {
		return AllFields
	}
	return f | FieldIdentity
}

// List returns f's columns of a table called r, for a SELECT.
func (f Fields) List() string {
	var names []string
	for _, c := range columns {
		if f&c.field != 0 {
			names = append(names, "r."+c.name)
		}
	}
	return strings.Join(names, ", ")
}

// destinations spares Scan an allocation that is larger than the row's own.
var destinations = sync.Pool{New: func() any { return new([32]any) }}

// Scan reads a result row that has the leading columns, then f.List().
func (f Fields) Scan(rows pgx.Rows, leading ...any) (*Row, error) {
	r := new(Row)
	scratch := destinations.Get().(*[32]any)
	defer destinations.Put(scratch)
	defer clear(scratch[:])
	dest := append(scratch[:0], leading...)
	for _, c := range columns {
		if f&c.field != 0 {
			dest = append(dest, c.dest(r))
		}
	}
	if err := rows.Scan(dest...); err != nil {
		return nil, err
	}
	r.SetLineage(r.Lineage)
	r.CreatedAt, r.UpdatedAt = r.CreatedAt.UTC(), r.UpdatedAt.UTC()
	if r.Deleting() {
		*r.DeletionTimestamp = r.DeletionTimestamp.UTC()
	}
	return r, nil
}

// SetLineage sets the lineage and all that follows from it.
func (r *Row) SetLineage(l Lineage) {
	parent, _, name := l.Split()
	r.Lineage, r.Name, r.Path = l, name, l.Path()
	if r.ParentUID != nil {
		r.ParentPath = parent.Path()
	}
}

// Public returns what callers get of r, which may be nil.
func (r *Row) Public() *resource.Resource {
	if r == nil {
		return nil
	}
	return &r.Resource
}

type optionalUID struct{ dest **uuid.UUID }

func (o optionalUID) ScanUUID(value pgtype.UUID) error {
	if value.Valid {
		*o.dest = new(uuid.UUID(value.Bytes))
	}
	return nil
}

// Next returns a copy of r at its next revision, for a step to alter and stage.
func (r *Row) Next() *Row {
	next := *r
	next.Revision++
	if now := time.Now().UTC().Truncate(time.Microsecond); now.After(r.UpdatedAt) {
		next.UpdatedAt = now
	}
	return &next
}
