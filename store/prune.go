package store

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/access"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// maxPruned bounds the resources of its own that a manager prunes at once, and maxKept those that it names to keep.
const maxPruned, maxKept = 10_000, 100_000

// PruneApplied runs a transaction, and in the same one deletes what a manager has applied before and no longer does. It leaves alone what
// the actor may at most read. If that would also take what stays applied, by this manager or another, nothing changes.
func (s *Store) PruneApplied(ctx context.Context, actor resource.Actor, input resource.PruneInput, options ...WriteOption) (resource.PruneResult, error) {
	steps, err := newSteps(actor, input.Operations)
	if err := cmp.Or(err, checkManager(input.Manager), resource.CheckLimit("resources to keep", len(input.Keep), maxKept)); err != nil {
		return resource.PruneResult{}, err
	}
	if len(steps)+len(input.Keep) == 0 && !input.AllowEmpty {
		return resource.PruneResult{}, resource.Invalidf("/operations", "is empty, so all that %s has applied would go: set allowEmpty if that is meant", input.Manager)
	}
	if acting := withoutReading(actor); acting.Role != resource.RoleOperator && len(acting.Grants) == 0 {
		return resource.PruneResult{}, resource.Errorf(resource.Forbidden, "%s may not prune: that takes a write grant, or a plan grant for a dry run", actor.Subject)
	}
	var p *pruner
	results := make([]resource.Result, len(steps))
	err = s.transact(ctx, workOf(ctx, actor, options, func(t *tx) error {
		if err := t.runAll(ctx, actor, steps, results); err != nil {
			return err
		}
		p = &pruner{tx: t, actor: actor, input: input, PruneResult: resource.PruneResult{Results: results}}
		return p.run(ctx)
	}))
	if err != nil {
		return resource.PruneResult{}, err
	}
	return p.PruneResult, nil
}

type pruner struct {
	*tx
	resource.PruneResult
	actor resource.Actor
	input resource.PruneInput
	// staying has what the transaction wrote, and what it was told to keep.
	staying map[uuid.UUID]bool
	// keptPaths also covers a resource that another transaction creates after they were looked up.
	keptPaths map[table.Lineage]bool
}

func (p *pruner) stays(r *table.Row) bool { return p.staying[r.UID] || p.keptPaths[r.Lineage] }

func (p *pruner) run(ctx context.Context) error {
	if err := p.findStaying(ctx); err != nil {
		return err
	}
	own, err := p.lockOwn(ctx)
	if err != nil {
		return err
	}
	var walked []*vertex
	a := p.rights(p.actor)
	if len(own) > 0 {
		if walked, err = p.holdReach(ctx, a, own, func([]*vertex) error { return nil }); err != nil {
			return err
		}
		if err := p.checkCascade(ctx, a, own, walked[len(own):]); err != nil {
			return err
		}
		if err := p.checkObstacles(ctx, a, own...); err != nil {
			return err
		}
	}
	p.Digest = digestOf(p.catalog, walked)
	if p.input.PreviewDigest != "" && p.input.PreviewDigest != p.Digest {
		return resource.Errorf(resource.Conflict, "pruning would no longer take what its preview showed: preview it again")
	}
	return p.deleteAll(ctx, own)
}

func (p *pruner) findStaying(ctx context.Context) error {
	p.staying, p.keptPaths = map[uuid.UUID]bool{}, map[table.Lineage]bool{}
	for _, result := range p.Results {
		p.staying[cmp.Or(result.After, result.Before).UID] = true
	}
	var kept []address
	for i, text := range p.input.Keep {
		at := "/keep/" + strconv.Itoa(i)
		ref, err := resource.ParseRef(text, at)
		if err != nil {
			return err
		}
		// One whose kind is not registered does not exist.
		if a, err := addressOf(p.catalog, ref, at); err == nil {
			kept, p.keptPaths[a.below] = append(kept, a), true
		} else if !errors.Is(err, resource.NotFound) {
			return err
		}
	}
	if err := p.findAll(ctx, kept, needLook); err != nil {
		return err
	}
	for _, e := range p.entriesAt(kept) {
		p.staying[e.UID] = true
	}
	return nil
}

// lockOwn returns the live rows that are the manager's alone to delete, in tree order and locked for that.
func (p *pruner) lockOwn(ctx context.Context) (own []*table.Row, _ error) {
	a := p.rights(p.actor)
	r := &reader{actor: withoutReading(p.actor), catalog: p.catalog}
	st := r.statement(p.input.Manager, xslices.Map(slices.Collect(maps.Keys(p.staying)), pg.UID), maxPruned+1)
	if p.input.Under != "" {
		ref, err := resource.ParseRef(p.input.Under, "/under")
		if err != nil {
			return nil, err
		}
		top, err := p.locate(ctx, ref, needLook, "/under")
		if err != nil {
			return nil, err
		}
		if !a.Reads(top.Lineage) && !a.WritesBelow(top.Lineage) {
			return nil, notFound(ref)
		}
		st.Where(`r.uid <> ` + st.Arg(pg.UID(top.UID)) + ` AND ` + table.IsAtOrBelow(st.Arg(pg.UID(top.UID))))
	} else if !a.IsConfined() {
		st.Where(`NOT k.held ? 'confined'`)
	}
	var found []address
	err := p.query(ctx, `
		SELECT r.uid, r.lineage FROM resource_store.applied k, `+table.Lookup(`k.uid`)+`
		WHERE k.manager <> '' AND k.manager = $1 AND k.uid NOT IN (SELECT unnest($2::uuid[])) AND `+st.Matches(`r.deletion_timestamp IS NULL`)+` LIMIT $3`,
		st.Args, func(rows pgx.Rows) error {
			row, err := FieldIdentity.Scan(rows)
			if err != nil {
				return err
			}
			found = append(found, address{uid: row.UID})
			return cmp.Or(mayUpdate(a, row.Lineage), resource.CheckLimit("resources that one prune deletes", len(found), maxPruned))
		})
	if err != nil {
		return nil, err
	}
	if err := p.findAll(ctx, found, needChange|needRemove); err != nil {
		return nil, err
	}
	entries := p.entriesAt(found)
	slices.SortFunc(entries, func(a, b *entry) int { return cmp.Compare(a.Lineage, b.Lineage) })
	if err := p.loadManagers(ctx, xslices.Map(entries, func(e *entry) uuid.UUID { return e.UID })); err != nil {
		return nil, err
	}
	for _, e := range entries {
		switch all := p.managers[e.UID]; {
		case e.Deleting() || p.stays(e.Row) || all[p.input.Manager] == nil:
		case len(all) > 1:
			p.noteApplied(e.UID, p.input.Manager, nil)
			p.spare(e.Path, "it is left to "+strings.Join(slices.Sorted(maps.Keys(all)), " and "))
		case !all[p.input.Manager].Prunable:
			p.spare(e.Path, "nobody who may delete it has applied it, so only a delete removes it")
		default:
			if err := mayDelete(a, e.Lineage); err != nil {
				return nil, err
			}
			own = append(own, e.Row)
		}
	}
	return own, nil
}

// withoutReading returns an actor who reads only where this one may do more.
func withoutReading(actor resource.Actor) resource.Actor {
	if actor.Role != resource.RoleOperator {
		actor.Role = resource.RoleUser
		actor.Grants = slices.DeleteFunc(slices.Clone(actor.Grants), func(g resource.Grant) bool { return g.Access == resource.AccessRead })
	}
	return actor
}

func (p *pruner) spare(path, reason string) {
	p.Spared = append(p.Spared, resource.Spared{Path: path, Reason: reason})
}

// checkCascade lists what goes with the manager's own, and refuses if any of that is to stay.
func (p *pruner) checkCascade(ctx context.Context, a access.Rights, own []*table.Row, cascade []*vertex) error {
	var held []*vertex
	byUID := map[uuid.UUID]*vertex{}
	for _, v := range slices.DeleteFunc(slices.Clone(cascade), func(v *vertex) bool { return !v.live() }) {
		byUID[v.uid] = v
	}
	err := p.query(ctx, `
		SELECT EXISTS (SELECT FROM resource_store.applied WHERE uid = r.uid), r.uid, r.lineage FROM unnest($1::uuid[]) k (uid), `+table.Lookup(`k.uid`),
		[]any{xslices.Map(slices.Collect(maps.Keys(byUID)), pg.UID)}, func(rows pgx.Rows) error {
			var managed bool
			row, err := FieldIdentity.Scan(rows, &managed)
			if err != nil {
				return err
			}
			if managed || p.stays(row) {
				held = append(held, byUID[row.UID])
			}
			if !a.Reads(row.Lineage) {
				p.HiddenCount++
				return nil
			}
			p.Cascaded = append(p.Cascaded, row.Path)
			return p.spender.SpendBytes(len(row.Path))
		})
	slices.Sort(p.Cascaded)
	if err == nil && len(held) > 0 {
		return p.refuse(ctx, resource.InUse, "%s cannot be pruned, since that would take what is still applied: %s. Keep it, or remove those too", nameOf(own), held)
	}
	return err
}

// deleteAll passes over those that an earlier one takes. Definitions come last, those of child kinds first.
func (p *pruner) deleteAll(ctx context.Context, own []*table.Row) error {
	slices.SortStableFunc(own, func(a, b *table.Row) int { return p.rankOf(a) - p.rankOf(b) })
	deleted := map[uuid.UUID]bool{}
	for _, r := range own {
		if !slices.ContainsFunc(r.Ancestors, func(uid uuid.UUID) bool { return deleted[uid] }) {
			err := p.deleteOne(ctx, r.UID)
			if r.GroupKind() == resource.DefinitionKind && errors.Is(err, resource.InUse) {
				p.spare(r.Path, "its kind is still in use, so a later prune will delete it")
				continue
			}
			if err != nil {
				return err
			}
		}
		deleted[r.UID], p.Pruned = true, append(p.Pruned, r.Path)
	}
	return nil
}

func (p *pruner) rankOf(r *table.Row) int {
	k := p.catalog.ByDefinition(r.UID)
	if k == nil {
		return 0
	}
	turn := resource.MaxDepth + 1
	for ; k != nil && turn > 1; k = p.catalog.ByGroupKind(k.ParentKind()) {
		turn--
	}
	return turn
}

func (p *pruner) deleteOne(ctx context.Context, uid uuid.UUID) error {
	e, err := p.find(ctx, address{uid: uid}, needChange|needRemove)
	if err != nil || e == nil || e.Deleting() {
		return err
	}
	if err := p.guard(ctx, e); err != nil {
		return err
	}
	if _, err := p.delete(ctx, p.actor, e.Bare()); err != nil {
		return err
	}
	p.flush()
	p.forget()
	return nil
}
