package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/arbor-store/arbor/internal/fair"
	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/access"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// maxReach bounds the memory of one reach, which is about so many bytes for each resource and each owner reference.
const (
	maxReach               = 1_000_000
	vertexBytes, edgeBytes = 300, 50
)

// checkListed bounds the entries of one answer. Many of them can show the same few resources, so a
// budget of resources does not.
func checkListed(entries int) error {
	return resource.CheckLimit("dependencies and causes listed in one answer", entries, 200_000)
}

// seldom is always true, and the planner takes it to be rare. PostgreSQL clears a hash table for all the rows that it expects of a
// recursion before it starts. Where some parent is wide it would expect millions, which takes tens of milliseconds even from a leaf.
const seldom = `num_nulls(next.uid) = 0 AND num_nonnulls(next.uid) = 1`

// reached returns a query for the columns of the rows that roots gives, and of all that depend on them at any
// depth, as children or as one of the conditions says. UNION visits each row once, however many ways lead to it.
func reached(columns, roots string, conditions ...string) string {
	ways := xslices.Map(append([]string{table.IsChild}, conditions...), func(condition string) string {
		return `SELECT ` + columns + ` FROM resource_store.resources r WHERE ` + condition
	})
	return `
		WITH RECURSIVE reached AS (
			SELECT ` + columns + ` FROM resource_store.resources r WHERE ` + roots + `
			UNION
			SELECT next.* FROM reached k, LATERAL (` + strings.Join(ways, ` UNION ALL `) + pg.Fence + `) next WHERE ` + seldom + `
		)
		SELECT * FROM reached`
}

// reach is the outline of some resources and all that depend on them, in memory.
type reach struct {
	byUID map[uuid.UUID]*vertex
	// walks counts the walks so far, so that each can tell which vertices it has visited.
	walks int
}

type vertex struct {
	uid  uuid.UUID
	kind unique.Handle[resource.GroupKind]
	// finalizers are those of controllers, joined by spaces.
	finalizers unique.Handle[string]
	// deletedAt is in Unix microseconds, and 0 for a live resource.
	deletedAt          int64
	readable, writable bool
	protected          bool
	health             resource.HealthState
	children           []*vertex
	// owned has what it is linked to too, if the reach follows links.
	owned []*vertex
	// linked is what the edges of the reach say, within that or not.
	linked []uuid.UUID

	// These are set by the latest walk to come here.
	walk, depth int
	via         *vertex
	inSubtree   bool
}

const everyOwner = `$[*].uid`

// edges are what a reach follows from a row k, beside its children.
type edges struct {
	// conditions relate a row r to k.
	conditions []string
	// owners is a JSON path to those of a row's owners that lead to it.
	owners string
	// links lists the uids at the far ends of some of k's references.
	links        string
	followsLinks bool
}

const (
	// anyUsers is worked out once, and spares each row a search where no reference restricts.
	anyUsers     = `(SELECT EXISTS (SELECT FROM resource_store.uses WHERE restricts))`
	usersOfKey   = table.UsersOfKey + ` AND ` + anyUsers
	targetsOfKey = `SELECT target_uid FROM resource_store.uses WHERE user_uid = k.uid AND target_uid IS NOT NULL`
)

var (
	// toDependents reaches what a deletion takes, and links each row to its users.
	toDependents = edges{[]string{table.IsDependent}, everyOwner, usersOfKey, false}
	// toBlockers reaches what a deletion waits for.
	toBlockers = edges{[]string{holdsOwner, anyUsers + ` AND ` + table.IsUser}, `$[*] ? (@.blockOwnerDeletion == true).uid`, usersOfKey, true}
	// toNeeds reaches what a row's health may depend on. One that says it is ready needs nothing that it refers to.
	toNeeds = edges{[]string{table.IsDependent, `k.reported_health IS DISTINCT FROM 'READY' AND r.uid = ANY(ARRAY(` + targetsOfKey + `))`}, everyOwner, targetsOfKey, false}
)

// outline returns a query for up to $2 of the rows reached from the uids $1, each with the owners that
// the JSON path $3 picks. A row with many owners is met as many times, so the recursion carries only
// where it lies, and it is read once afterwards.
func (e edges) outline() string {
	return `
		SELECT r.uid, r.parent_uid, r.lineage, r.api_version, r.kind, r.deletion_timestamp,
			array_to_string(array_remove(r.finalizers, '` + resource.CascadeFinalizer + `'), ' '),
			jsonb_path_query_array(nullif(r.owner_references, '[]'), CASE WHEN r.protected THEN '` + everyOwner + `' ELSE $3::text::jsonpath END),
			r.protected, coalesce(r.reported_health, ''), nullif(ARRAY(` + e.links + `), '{}')
		FROM (` + reached(`r.uid, r.ctid AS place, r.reported_health`, `r.uid = ANY($1)`, e.conditions...) + ` LIMIT $2) k,
		LATERAL (SELECT * FROM resource_store.resources WHERE ctid = k.place` + pg.Fence + `) r`
}

// loadReach follows children, and some other edges, from the roots.
func loadReach(ctx context.Context, p *pg.Pipeline, a access.Rights, roots []uuid.UUID, along edges) (*reach, error) {
	type edge struct {
		from  uuid.UUID
		to    *vertex
		owned bool
	}
	var found []edge
	g, memory := &reach{byUID: map[uuid.UUID]*vertex{}}, fair.MemoryOf(ctx)
	var uid, parent pgtype.UUID
	var deleted pgtype.Timestamptz
	var l, apiVersion, kind, finalizers, reported string
	var rawOwners []byte
	var protected bool
	var linked []uuid.UUID
	dest := []any{&uid, &parent, &l, &apiVersion, &kind, &deleted, &finalizers, &rawOwners, &protected, &reported, &linked}
	p.QueueRows(along.outline(), []any{xslices.Map(roots, pg.UID), maxReach + 1, along.owners}, func(rows pgx.Rows) error {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		v := &vertex{uid: uid.Bytes, kind: unique.Make(resource.GroupKindOf(apiVersion, kind)), finalizers: unique.Make(finalizers)}
		v.readable, v.writable = a.Reads(table.Lineage(l)), a.Deletes(table.Lineage(l))
		v.protected, v.linked, linked = protected, linked, nil
		v.health = resource.HealthOf(resource.HealthState(reported), deleted.Valid, len(a.Catalog.ByGroupKind(v.kind.Value()).Controllers()) > 0)
		g.byUID[v.uid] = v
		if deleted.Valid {
			v.deletedAt = deleted.Time.UnixMicro()
		}
		found = append(found, edge{from: parent.Bytes, to: v})
		var owners []uuid.UUID
		if rawOwners != nil {
			if err := json.Unmarshal(rawOwners, &owners); err != nil {
				return err
			}
		}
		for _, owner := range owners {
			found = append(found, edge{from: owner, to: v, owned: true})
		}
		if err := memory.Charge(ctx, vertexBytes+edgeBytes*(len(owners)+len(v.linked))); err != nil {
			return err
		}
		return resource.CheckLimit("resources that one deletion or cause is traced through", len(g.byUID), maxReach)
	})
	err := p.Send(ctx)
	for _, e := range found {
		if from := g.byUID[e.from]; from != nil && e.owned {
			from.owned = append(from.owned, e.to)
		} else if from != nil {
			from.children = append(from.children, e.to)
		}
	}
	if along.followsLinks {
		for _, v := range g.byUID {
			v.owned = append(v.owned, g.linkedTo(v)...)
		}
	}
	return g, err
}

func (g *reach) linkedTo(v *vertex) (within []*vertex) {
	for _, uid := range v.linked {
		if other := g.byUID[uid]; other != nil {
			within = append(within, other)
		}
	}
	return within
}

// walk returns the roots and all that they lead to, nearest first. Until the next walk, each has its depth
// and the vertex that it was reached by, which is its parent if no owner is nearer.
func (g *reach) walk(roots ...*vertex) []*vertex {
	g.walks++
	for _, root := range roots {
		root.walk, root.depth, root.via = g.walks, 0, nil
	}
	order := slices.Clone(roots)
	visit := func(from *vertex, next []*vertex) {
		for _, v := range next {
			if v.walk != g.walks {
				v.walk, v.depth, v.via, v.inSubtree = g.walks, from.depth+1, from, false
				order = append(order, v)
			}
		}
	}
	for start := 0; start < len(order); {
		level := order[start:]
		start = len(order)
		for _, v := range level {
			visit(v, v.children)
		}
		for _, v := range level {
			visit(v, v.owned)
		}
	}
	return order
}

func (v *vertex) markSubtree() {
	v.inSubtree = true
	for _, child := range v.children {
		child.markSubtree()
	}
}

func (v *vertex) live() bool { return v.deletedAt == 0 }

func (v *vertex) compare(other *vertex) int { return bytes.Compare(v.uid[:], other.uid[:]) }

// waitingSince is when v became a tombstone, or else the nearest that the latest walk came by.
func (v *vertex) waitingSince() time.Time {
	for v.live() && v.via != nil {
		v = v.via
	}
	return time.UnixMicro(v.deletedAt).UTC()
}

// countFinalizers returns the finalizers of controllers on the vertices, most frequent first.
func countFinalizers(vertices []*vertex) []resource.FinalizerCount {
	counts := map[string]int{}
	for _, v := range vertices {
		for finalizer := range strings.FieldsSeq(v.finalizers.Value()) {
			counts[finalizer]++
		}
	}
	return xslices.Map(mostFrequent(counts, cmp.Compare), func(finalizer string) resource.FinalizerCount {
		return resource.FinalizerCount{Finalizer: finalizer, Count: counts[finalizer]}
	})
}

func mostFrequent[K comparable](counts map[K]int, tieBreak func(a, b K) int) []K {
	return slices.SortedFunc(maps.Keys(counts), func(a, b K) int { return cmp.Or(counts[b]-counts[a], tieBreak(a, b)) })
}

// checkReach refuses a deletion that would take a child which the actor may not write from below a
// resource that it may, whichever owners lead there. A dependent that the actor may not write goes with
// its subtree, because whoever named the owner agreed to that.
func checkReach(a access.Rights, verb, what string, walked []*vertex) error {
	if a.WritesWholeTrees() {
		return nil
	}
	for _, v := range walked {
		if !v.writable || !v.live() {
			continue
		}
		for _, child := range v.children {
			if child.live() && !child.writable {
				return resource.Errorf(resource.Forbidden, "%s may not %s %s: that also takes write access to the %s that would go with it",
					a.Subject, verb, what, describe(a, child))
			}
		}
	}
	return nil
}

// describe names a vertex's kind, unless it is hidden.
func describe(a access.Rights, v *vertex) string {
	if k := a.Catalog.ByGroupKind(v.kind.Value()); k != nil && v.readable {
		return k.Plural
	}
	return "other resources"
}
