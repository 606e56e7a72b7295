package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/catalog"
	"github.com/arbor-store/arbor/store/internal/changelog"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// Restore brings manifests back from history, through ordinary writes in one transaction.
//
// For a resource that exists, it writes the spec, labels and annotations of an earlier revision. For one that is gone, it creates
// again all that its latest deletion took at and below it, with new uids, and no status or finalizers.
func (s *Store) Restore(ctx context.Context, actor resource.Actor, input resource.RestoreInput, options ...WriteOption) ([]resource.Result, error) {
	steps, err := s.restoration(ctx, actor, input)
	if err != nil {
		return nil, err
	}
	results, err := s.writeAll(ctx, actor, steps, options)
	if coded, ok := errors.AsType[*resource.Error](err); ok && coded.Operation != nil {
		// The caller gave no operations.
		plain := *coded
		plain.Operation, plain.Message = nil, strings.TrimPrefix(coded.Message, fmt.Sprintf("operation %d: ", *coded.Operation))
		return nil, &plain
	}
	return results, err
}

func (s *Store) restoration(ctx context.Context, actor resource.Actor, input resource.RestoreInput) ([]step, error) {
	current, err := s.Get(ctx, actor, input.Ref)
	if err != nil && !errors.Is(err, resource.NotFound) {
		return nil, err
	}
	switch {
	case current == nil:
		return s.undeletion(ctx, actor, input)
	case current.Deleting():
		return nil, errUnfinished(current.Path)
	case input.Revision == nil:
		return nil, resource.Errorf(resource.AlreadyExists, "%s exists: name the revision to go back to", current.Path)
	}
	var earlier *table.Row
	if err := s.readHistory(ctx, actor, func(r *reader) (err error) {
		if earlier, err = r.revision(ctx, current, *input.Revision); err == nil {
			makeWritable(r.catalog, earlier)
		}
		return err
	}); err != nil {
		return nil, err
	}
	update, err := newUpdateStep(resource.UpdateInput{
		Ref: current.Ref(), Revision: 1, APIVersion: earlier.APIVersion, Spec: earlier.Spec, Labels: earlier.Labels, Annotations: keepingPrefix(earlier.Annotations, current, false),
	})
	if err != nil {
		return nil, err
	}
	update.revision, update.otherVersions, update.restored = nil, earlier.OtherVersions, true
	if update.otherVersions == nil {
		update.otherVersions = json.RawMessage("{}")
	}
	return []step{update}, nil
}

func errUnfinished(path string) error {
	return resource.Errorf(resource.Terminating, "the deletion of %s has not finished: wait until it has, then restore it", path)
}

// makeWritable converts a recorded row to the storage version, if its own is no longer served. If that fails, so will its write.
func makeWritable(kinds *catalog.Catalog, r *table.Row) {
	k := kinds.ByGroupKind(r.GroupKind())
	if k == nil || k.Writable(r.APIVersion) {
		return
	}
	if spec, err := kinds.View(r.Public(), k.StoredAs()); err == nil {
		others := map[string]json.RawMessage{r.APIVersion: r.Spec}
		_ = json.Unmarshal(r.OtherVersions, &others) // There may be none.
		r.APIVersion, r.Spec, r.OtherVersions = k.StoredAs(), spec, pg.JSON(others)
	}
}

// keepingPrefix returns annotations that give an Organization the namespace prefix that it has. Unless it is to be created again,
// one that comes from its discriminator needs none.
func keepingPrefix(annotations map[string]string, r *resource.Resource, recreated bool) map[string]string {
	prefix, has := r.NamespacePrefix()
	if !has {
		return annotations
	}
	annotations = maps.Clone(annotations)
	delete(annotations, resource.NamespacePrefixAnnotation)
	if _, pinned := r.Annotations[resource.NamespacePrefixAnnotation]; pinned || recreated {
		annotations[resource.NamespacePrefixAnnotation] = prefix
	}
	return annotations
}

// readHistory is snapshot, once all that has committed is in the log.
func (s *Store) readHistory(ctx context.Context, actor resource.Actor, body func(*reader) error) error {
	if err := s.changes.Complete(ctx); err != nil {
		return err
	}
	return s.snapshot(ctx, actor, body)
}

const recordedRow = AllFields&^FieldStatus | table.FieldAncestors | table.FieldCause

// revision returns a resource as it was, to an actor who may read its history.
func (r *reader) revision(ctx context.Context, of *resource.Resource, revision int64) (found *table.Row, _ error) {
	const record = `SELECT * FROM resource_store.changes WHERE revision > 0 AND uid = $1 AND revision = $2`
	r.QueueRows(`SELECT `+recordedRow.List()+` FROM `+changelog.WithContent(record, recordedRow),
		[]any{pg.UID(of.UID), revision}, func(rows pgx.Rows) (err error) {
			found, err = recordedRow.Scan(rows)
			return err
		})
	switch err := r.Send(ctx); {
	case err != nil:
		return nil, err
	case revision < 1 || revision > of.Revision:
		return nil, resource.Errorf(resource.NotFound, "%s has no revision %d: its latest is %d", of.Path, revision, of.Revision)
	case found == nil:
		return nil, resource.Errorf(resource.NotFound, "revision %d of %s is past the retention of history", revision, of.Path)
	default:
		return found, r.Spend(found)
	}
}
