package store

import (
	"context"

	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/table"
)

// Fields is a set of the fields of a resource.Resource, so that a read can fetch only those that it
// needs. UID, Name and Path always come. Where a read takes Fields, zero means AllFields.
type Fields = table.Fields

// The fields that a read may leave out.
const (
	// FieldIdentity stands for the fields that always come.
	FieldIdentity   = table.FieldIdentity
	FieldAPIVersion = table.FieldAPIVersion
	FieldKind       = table.FieldKind
	// FieldParentUID is ParentUID and ParentPath.
	FieldParentUID     = table.FieldParentUID
	FieldDiscriminator = table.FieldDiscriminator
	FieldRevision      = table.FieldRevision
	FieldGeneration    = table.FieldGeneration
	// FieldTimes is CreatedAt and UpdatedAt.
	FieldTimes             = table.FieldTimes
	FieldDeletionTimestamp = table.FieldDeletionTimestamp
	FieldLabels            = table.FieldLabels
	FieldAnnotations       = table.FieldAnnotations
	FieldFinalizers        = table.FieldFinalizers
	FieldOwnerReferences   = table.FieldOwnerReferences
	FieldSpec              = table.FieldSpec
	FieldStatus            = table.FieldStatus
	FieldProtected         = table.FieldProtected
	FieldOtherVersions     = table.FieldOtherVersions
	AllFields              = table.AllFields
	// FieldGroupKind is what Resource.GroupKind and Resource.Identity need.
	FieldGroupKind = table.FieldGroupKind
	// ContentFields are those that WithoutContent lets a write leave out.
	ContentFields = table.ContentFields
	// FieldHealth is what Catalog.Health needs.
	FieldHealth = FieldStatus | FieldGeneration | FieldDeletionTimestamp
)

// WithBudget bounds the resources, and their bytes, that all reads under the returned context may
// load between them. The read that goes past either fails with TooLarge and cancels the context.
func WithBudget(ctx context.Context, resources, bytes int64) (context.Context, context.CancelCauseFunc) {
	return table.WithBudget(ctx, resources, bytes)
}

// SizeOf returns about how many bytes r has, as the store's limits count them. That of nil is 0.
func SizeOf(r *resource.Resource) int {
	if r == nil {
		return 0
	}
	return (&table.Row{Resource: *r}).Measure()
}
