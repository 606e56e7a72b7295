package store

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/arbor-store/arbor/resource"
)

// Get returns the resource at a uid, a path or <plural>/uid:<uid>, tombstone or not.
// What the actor may not read is NotFound too.
func (s *Store) Get(ctx context.Context, actor resource.Actor, ref string) (*resource.Resource, error) {
	return s.GetFields(ctx, actor, ref, AllFields)
}

// GetFields is Get for a caller that needs only some fields.
func (s *Store) GetFields(ctx context.Context, actor resource.Actor, ref string, fields Fields) (*resource.Resource, error) {
	parsed, err := resource.ParseRef(ref, "/ref")
	if err != nil {
		return nil, err
	}
	fields = fields.orAll()
	var found *row
	err = s.read(ctx, actor, func(r *reader) error {
		found = nil
		st := r.statement()
		match, err := r.matchRef(st, "r", parsed, "/ref")
		if err != nil {
			return err
		}
		// The subquery is planned alone, so that no other condition tempts the planner to another index.
		sql := `SELECT 1::bigint, ` + fields.list() + ` FROM (SELECT * FROM resource_store.resources r WHERE ` + match + ` OFFSET 0) r WHERE ` + st.matches()
		r.queueResources(sql, st.args, fields, func(_ int, row *row) { found = row })
		return nil
	})
	if err == nil && found == nil {
		err = notFound(parsed)
	}
	return found.public(), err
}

// matchRef returns the condition that the row called alias is the one that ref addresses.
func (r *reader) matchRef(st *statement, alias string, ref resource.Ref, at string) (string, error) {
	if ref.IsPath() {
		l, err := r.kinds().lineage(ref, at)
		return alias + `.lineage = ` + st.arg(string(l)), err
	}
	match := alias + `.uid = ` + st.arg(pgUID(ref.UID))
	if ref.Plural != "" {
		match += ` AND ` + alias + `.plural = ` + st.arg(ref.Plural)
	}
	return match, nil
}

// GetEach returns, in one statement, those of the resources that exist and that the actor may read.
func (s *Store) GetEach(ctx context.Context, actor resource.Actor, uids []uuid.UUID, fields Fields) (map[uuid.UUID]*resource.Resource, error) {
	var found map[uuid.UUID]*resource.Resource
	err := s.read(ctx, actor, func(r *reader) error {
		found = r.queueEach(`SELECT DISTINCT unnest($1::uuid[])`, uids, fields)
		return nil
	})
	return found, err
}

// Ancestors returns, for each of the resources, the ancestors that the actor may read, root first.
// It takes one round trip, and needs their ParentUID.
func (s *Store) Ancestors(ctx context.Context, actor resource.Actor, of []*resource.Resource, fields Fields) ([][]*resource.Resource, error) {
	var parents []uuid.UUID
	for _, r := range of {
		if r.ParentUID != nil {
			parents = append(parents, *r.ParentUID)
		}
	}
	chains := map[uuid.UUID][]uuid.UUID{}
	var found map[uuid.UUID]*resource.Resource
	err := s.read(ctx, actor, func(r *reader) error {
		r.queueRows(`SELECT uid, ancestor_uids || uid FROM resource_store.resources WHERE uid = ANY($1)`,
			[]any{column(parents, pgUID)}, func(rows pgx.Rows) error {
				var parent uuid.UUID
				var chain []uuid.UUID
				err := rows.Scan(&parent, &chain)
				chains[parent] = chain
				return err
			})
		found = r.queueEach(`SELECT DISTINCT unnest(ancestor_uids || uid) FROM resource_store.resources WHERE uid = ANY($1)`, parents, fields)
		return nil
	})
	ancestors := make([][]*resource.Resource, len(of))
	for i, r := range of {
		if r.ParentUID == nil {
			continue
		}
		for _, uid := range chains[*r.ParentUID] {
			if ancestor := found[uid]; ancestor != nil {
				ancestors[i] = append(ancestors[i], ancestor)
			}
		}
	}
	return ancestors, err
}

// queueEach fills the map that it returns with the resources whose uids a query derives from $1.
func (r *reader) queueEach(wanted string, uids []uuid.UUID, fields Fields) map[uuid.UUID]*resource.Resource {
	fields = fields.orAll()
	st := r.statement(column(uids, pgUID))
	found := map[uuid.UUID]*resource.Resource{}
	r.queueResources(`
		SELECT 1::bigint, `+fields.list()+`
		FROM (`+wanted+`) wanted (uid),
		LATERAL (SELECT * FROM resource_store.resources WHERE uid = wanted.uid OFFSET 0) r
		WHERE `+st.matches(),
		st.args, fields, func(_ int, row *row) { found[row.UID] = row.public() })
	return found
}
