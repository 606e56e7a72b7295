package store

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/changelog"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// undeletion returns the steps that create again what the latest deletion of a resource took.
func (s *Store) undeletion(ctx context.Context, actor resource.Actor, input resource.RestoreInput) (steps []step, _ error) {
	page, err := s.History(ctx, actor, HistoryQuery{Filter: resource.HistoryFilter{Ref: input.Ref}, First: 1, Fields: FieldRevision})
	if err != nil {
		return nil, err
	}
	if len(page.Changes) == 0 || page.Changes[0].Type != resource.ChangeDeleted {
		return nil, resource.Errorf(resource.NotFound, "%s does not exist, and history has no deletion of it", input.Ref)
	}
	root := page.Changes[0].Resource
	err = s.readHistory(ctx, actor, func(r *reader) error {
		taken, err := r.taken(ctx, root)
		if err != nil {
			return err
		}
		if input.Revision != nil {
			earlier, err := r.revision(ctx, root, *input.Revision)
			if err != nil {
				return err
			}
			earlier.OwnerReferences, taken[0] = taken[0].OwnerReferences, earlier
		}
		for _, row := range taken {
			makeWritable(r.catalog, row)
		}
		owners, err := r.ownersOf(ctx, taken)
		if err != nil {
			return err
		}
		steps, err = recreations(taken, owners)
		return err
	})
	return steps, err
}

// taken returns the rows that went with root, which comes first, as each was when the deletion reached it.
func (r *reader) taken(ctx context.Context, root *resource.Resource) ([]*table.Row, error) {
	// Pruning takes the oldest records first, and whatever went with a row was removed after that was reached.
	const isReached = `r.revision > 0 AND (r.type = 'MARKED_FOR_DELETION' OR r.type = 'DELETED' AND r.deletion_timestamp IS NULL)`
	const origin = `coalesce((r.deletion_cause #>> '{origin,uid}')::uuid, r.uid)`
	var since *int64
	var deletion uuid.UUID
	r.QueueRows(`SELECT r.position, `+origin+` FROM resource_store.changes r WHERE r.uid = $1 AND `+isReached, []any{pg.UID(root.UID)},
		func(rows pgx.Rows) error { return rows.Scan(&since, &deletion) })
	if err := r.Send(ctx); err != nil {
		return nil, err
	}
	if since == nil {
		return nil, errLostHistory(root)
	}

	var unfinished bool
	r.QueueRow(`SELECT EXISTS (SELECT FROM resource_store.resources r WHERE r.deletion_timestamp IS NOT NULL AND `+origin+` = $1)`, []any{pg.UID(deletion)}, &unfinished)
	st := &pg.Statement{Args: []any{*since, pg.UID(deletion)}}
	sql := `
		SELECT ` + r.rights().ReadableRecord(st) + `, ` + recordedRow.List() + ` FROM (
			SELECT uid, position FROM resource_store.changes r WHERE r.position >= $1 AND r.type = 'DELETED' AND ` + origin + ` = $2` + pg.Fence + `) removal,
		LATERAL ` + changelog.WithContent(`
			SELECT * FROM resource_store.changes r WHERE r.uid = removal.uid AND r.revision > 0 AND r.type IN ('MARKED_FOR_DELETION', 'DELETED')
			ORDER BY r.position LIMIT 1`, recordedRow)
	below, hidden := map[uuid.UUID][]*table.Row{}, map[uuid.UUID]bool{}
	var taken []*table.Row
	r.QueueRows(sql, st.Args, func(rows pgx.Rows) error {
		var readable bool
		row, err := recordedRow.Scan(rows, &readable)
		if err != nil {
			return err
		}
		hidden[row.UID] = !readable
		if row.UID == root.UID {
			taken = append(taken, row)
		}
		for _, uid := range dependedOn(row) {
			below[uid] = append(below[uid], row)
		}
		return cmp.Or(r.Spend(row), resource.CheckLimit("resources that one deletion took, for a restore", len(hidden), resource.MaxRestored))
	})
	switch err := r.Send(ctx); {
	case err != nil:
		return nil, err
	case unfinished:
		return nil, errUnfinished(root.Path)
	case taken == nil:
		return nil, errLostHistory(root)
	}
	listed := map[uuid.UUID]bool{root.UID: true}
	for i := 0; i < len(taken); i++ {
		if hidden[taken[i].UID] {
			return nil, resource.Errorf(resource.Forbidden, "the deletion of %s took resources that %s may not read: an operator can restore it", root.Path, r.actor.Subject)
		}
		for _, row := range below[taken[i].UID] {
			if !listed[row.UID] {
				taken, listed[row.UID] = append(taken, row), true
			}
		}
	}
	return taken, nil
}

func errLostHistory(root *resource.Resource) error {
	return resource.Errorf(resource.NotFound, "the start of the deletion of %s is past the retention of history, so a part may be lost", root.Path)
}

// ownersOf returns a reference to each owner of the rows: the uid of one that is still there, and otherwise its path.
func (r *reader) ownersOf(ctx context.Context, taken []*table.Row) (map[uuid.UUID]string, error) {
	refs, others := map[uuid.UUID]string{}, map[uuid.UUID]bool{}
	for _, row := range taken {
		refs[row.UID] = row.Path
	}
	for _, row := range taken {
		for _, owner := range row.OwnerReferences {
			if refs[owner.UID] == "" {
				refs[owner.UID], others[owner.UID] = owner.UID.String(), true
			}
		}
	}
	st := &pg.Statement{Args: []any{xslices.Map(slices.Collect(maps.Keys(others)), pg.UID)}}
	sql := `SELECT r.uid, r.lineage FROM resource_store.changes r WHERE r.uid = ANY($1) AND r.revision > 0 AND r.type = 'DELETED' AND (` + r.rights().ReadableRecord(st) + `) IS TRUE`
	r.QueueRows(sql, st.Args, func(rows pgx.Rows) error {
		gone, err := FieldIdentity.Scan(rows)
		if err == nil {
			refs[gone.UID] = gone.Path
		}
		return err
	})
	return refs, r.Send(ctx)
}

// recreations returns a step for each row, after those of its parent and owners.
func recreations(taken []*table.Row, owners map[uuid.UUID]string) (steps []step, err error) {
	waiting := map[uuid.UUID]*table.Row{}
	for _, row := range taken {
		waiting[row.UID] = row
	}
	var add func(uid uuid.UUID)
	add = func(uid uuid.UUID) {
		row := waiting[uid]
		if row == nil || err != nil {
			return
		}
		delete(waiting, uid)
		for _, needed := range dependedOn(row) {
			add(needed)
		}
		create, fault := newCreateStep(resource.CreateInput{
			APIVersion: row.APIVersion, Kind: row.Kind, Name: row.Name, Parent: row.ParentPath, Spec: row.Spec, OtherVersions: row.OtherVersions,
			Labels: row.Labels, Annotations: keepingPrefix(row.Annotations, row.Public(), true),
			OwnerReferences: xslices.Map(row.OwnerReferences, func(ref resource.OwnerReference) resource.OwnerReferenceInput {
				return resource.OwnerReferenceInput{Ref: owners[ref.UID], BlockOwnerDeletion: ref.BlockOwnerDeletion}
			}),
		})
		if fault != nil {
			err = fault
			return
		}
		create.restored = true
		steps = append(steps, create)
	}
	for _, row := range taken {
		add(row.UID)
	}
	return steps, err
}
