package store

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/access"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// anythingGuards is nearly free, and spares every delete its survey where nobody uses protection or references.
const anythingGuards = `
	SELECT EXISTS (SELECT FROM resource_store.resources WHERE protected) OR EXISTS (SELECT FROM resource_store.uses WHERE restricts)
	    OR EXISTS (SELECT FROM resource_store.rebuilds WHERE plural > '' AND refers)`

// findings are what a reach has.
type findings struct {
	// used and users mean rows at either end of a reference that restricts.
	protected, used, users bool
	// unsure means rows to which references may be found by a rebuild that is under way.
	unsure bool
}

// survey walks a reach within the database, which is much less work than loading it.
func (t *tx) survey(ctx context.Context, roots ...*table.Row) (met findings, _ error) {
	var plurals, rebuilding []string
	t.flush()
	t.QueueRow(`
		SELECT bool_or(k.protected), bool_or(EXISTS (`+table.UsersOfKey+pg.Fence+`)), array_agg(DISTINCT k.plural),
		       bool_or(EXISTS (SELECT FROM resource_store.uses WHERE user_uid = k.uid AND restricts IS TRUE`+pg.Fence+`)),
		       ARRAY(SELECT plural FROM resource_store.rebuilds WHERE plural > '' AND refers)
		FROM (`+reached(`r.uid, r.protected, r.plural`, `r.uid = ANY($1)`, table.IsDependent)+`) k`,
		[]any{uidsOf(roots)}, &met.protected, &met.used, &plurals, &met.users, &rebuilding)
	if err := t.Send(ctx); err != nil {
		return met, err
	}
	for _, plural := range rebuilding {
		met.unsure = met.unsure || slices.ContainsFunc(t.catalog.ByPlural(plural).Targets(), func(target string) bool { return slices.Contains(plurals, target) })
	}
	return met, nil
}

// checkObstacles refuses a deletion that would reach a protected row, or take a row from a user who stays. The roots are locked
// for removal, which keeps new obstacles out of its reach, since whoever makes one holds all that it depends on.
func (t *tx) checkObstacles(ctx context.Context, a access.Rights, roots ...*table.Row) error {
	if !t.guarded || roots[0].Deleting() {
		return nil
	}
	root := nameOf(roots)
	met, err := t.survey(ctx, roots...)
	switch {
	case err != nil:
		return err
	case met.unsure && t.startedRebuild:
		return resource.Errorf(resource.Conflict, "this transaction changes references that may lead to what deleting %s takes: delete it in another", root)
	case met.unsure:
		return errRebuilding
	case !met.protected && !met.used && len(t.lifted) == 0:
		return nil
	}
	defer t.spender.Memory.Rewind(t.spender.Memory.Used())
	g, walked, err := t.walkDown(ctx, a, roots...)
	if err != nil {
		return err
	}
	lifted := false
	for _, v := range walked {
		v.protected, lifted = v.protected || t.lifted[v.uid], lifted || t.lifted[v.uid]
	}
	found, err := g.obstacles(ctx, t.Pipeline, a, walked)
	if err != nil {
		return err
	}
	switch {
	case len(found.protected) > 0 && lifted:
		return t.refuse(ctx, resource.Protected, "%s cannot be deleted in the transaction that lifts the protection of %s: commit that first", root, found.protected)
	case len(found.protected) > 0:
		return t.refuse(ctx, resource.Protected, "%s cannot be deleted, since that would take what is protected: %s. Lift the protection first", root, found.protected)
	case len(found.users) > 0:
		return t.refuse(ctx, resource.InUse, "%s cannot be deleted, since that would take what is used by %s: change those references, or delete their resources first", root, found.users)
	default:
		return nil
	}
}

// obstacles are what would refuse a deletion.
type obstacles struct {
	protected []*vertex
	// users are outside the reach, and no other deletion will take them. They have only their uids, and whether they are readable.
	users []*vertex
}

const (
	listedObstacles = 100
	namedObstacles  = 5
	usersPerWalk    = 1000
)

// obstacles returns those of the latest walk. It stops looking for users once it has enough readable ones to list.
func (g *reach) obstacles(ctx context.Context, p *pg.Pipeline, a access.Rights, walked []*vertex) (found obstacles, _ error) {
	var outside []uuid.UUID
	for _, v := range walked {
		if v.protected {
			found.protected = append(found.protected, v)
		}
		for _, uid := range v.linked {
			if user := g.byUID[uid]; user == nil || user.walk != g.walks {
				outside = append(outside, uid)
			}
		}
	}
	slices.SortFunc(outside, func(a, b uuid.UUID) int { return bytes.Compare(a[:], b[:]) })
	for users := range slices.Chunk(slices.Compact(outside), usersPerWalk) {
		above, err := loadAncestry(ctx, p, users, false, math.MaxInt32)
		if err != nil {
			return found, err
		}
		doomed := above.doomed()
		for _, uid := range users {
			if user, exists := above[uid]; exists && !doomed[uid] {
				found.users = append(found.users, &vertex{uid: uid, readable: a.Reads(user.lineage)})
			}
		}
		if len(readable(found.users, listedObstacles)) == listedObstacles {
			break
		}
	}
	return found, nil
}

// readable returns the first of the vertices that the actor may read.
func readable(vertices []*vertex, limit int) (some []*vertex) {
	for _, v := range vertices {
		if v.readable && len(some) < limit {
			some = append(some, v)
		}
	}
	return some
}

// refuse names the root, and a few of the obstacles that the actor may read.
func (t *tx) refuse(ctx context.Context, code resource.Code, format, root string, obstacles []*vertex) error {
	var names []string
	named := xslices.Map(readable(obstacles, namedObstacles), func(v *vertex) pgtype.UUID { return pg.UID(v.uid) })
	err := t.query(ctx, `SELECT lineage FROM resource_store.resources WHERE uid = ANY($1)`, []any{named}, func(rows pgx.Rows) error {
		var l table.Lineage
		err := rows.Scan(&l)
		names = append(names, l.Path())
		return err
	})
	slices.Sort(names)
	switch {
	case err != nil:
		return err
	case len(names) == 0:
		names = []string{"something that you may not read"}
	case len(names) < len(obstacles):
		names[len(names)-1] += " and more"
	}
	return resource.Errorf(code, format, root, strings.Join(names, ", "))
}
