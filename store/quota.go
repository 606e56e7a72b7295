package store

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/catalog"
	"github.com/arbor-store/arbor/store/internal/changelog"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// A transaction that adds to an Organization with a quota ends by adding to its row of quotas, and holds that until it commits. Nothing
// ever subtracts, so deletes and the collector need not know of it. Only when the row says that what has grown is past its quota is that
// counted, which then sees all that was added before. Status is never refused and adds nothing, so it counts only from then on.

// growth is what a transaction does to one Organization.
type growth struct {
	// added is the sum of what has grown, as the column size has it. net takes in what has shrunk, and goes by content alone.
	added, net usage
}

type usage struct{ resources, bytes int }

func (u usage) plus(v usage) usage { return usage{u.resources + v.resources, u.bytes + v.bytes} }

// noteGrowth is told of each change as that is staged.
func (t *tx) noteGrowth(c *change) {
	root := c.after.Lineage.Root()
	removes := c.kind == resource.ChangeDeleted || c.kind == changelog.MarkedAndDeleted
	if !t.catalog.Capped[root] {
		return
	}
	if root == c.after.Lineage {
		if removes {
			t.dropQuota(root)
		}
		return
	}
	switch {
	case c.kind == resource.ChangeCreated:
		t.grow(root, usage{1, c.after.Size}, usage{1, c.after.Size})
	case c.kind == resource.ChangeUpdated:
		t.grow(root, usage{0, max(0, c.after.Size-c.before.Size)}, usage{0, c.after.Size - compactSize(c.before)})
	case removes:
		t.grow(root, usage{}, usage{-1, -c.after.Size})
	}
}

// noteRecordGrowth is told of each change to what a manager holds. That is stored too, and can outlast what it names.
func (t *tx) noteRecordGrowth(of table.Lineage, before, after *application) {
	if root := of.Root(); t.catalog.Capped[root] && root != of {
		grown := len(pg.JSON(after)) - len(pg.JSON(before))
		t.grow(root, usage{0, max(0, grown)}, usage{0, grown})
	}
}

func (t *tx) grow(root table.Lineage, added, net usage) {
	if t.growth == nil {
		t.growth = map[table.Lineage]growth{}
	}
	g := t.growth[root]
	t.growth[root] = growth{g.added.plus(added), g.net.plus(net)}
}

// compactSize is the same however a spec is spaced.
func compactSize(r *table.Row) int {
	var compact bytes.Buffer
	_ = json.Compact(&compact, r.Spec) // It has been parsed.
	return r.Measure() - len(r.Spec) + compact.Len()
}

// A recount renews one figure of the Organization $1, if that stands past its limit, and returns the two. Each has its own
// statement, since resources can be counted from an index alone.
const (
	belowOrganization = ` FROM resource_store.resources r WHERE lineage > $1 AND lineage < $1 || '~'`
	recountResources  = `
		UPDATE resource_store.quotas SET used_resources = (SELECT count(*)` + belowOrganization + `)
		WHERE lineage = $1 AND max_resources < coalesce(used_resources, max_resources + 1) RETURNING used_resources, max_resources`
	recountBytes = `
		UPDATE resource_store.quotas SET used_bytes = (
			SELECT coalesce(sum(size + (SELECT coalesce(sum(size), 0) FROM resource_store.applied WHERE uid = r.uid)), 0)` + belowOrganization + `)
		WHERE lineage = $1 AND max_bytes < coalesce(used_bytes, max_bytes + 1) RETURNING used_bytes, max_bytes`
)

// checkQuotas refuses a transaction that leaves an Organization with more than it had, and more than it may have.
func (t *tx) checkQuotas(ctx context.Context) error {
	for _, root := range slices.Sorted(maps.Keys(t.growth)) {
		g := t.growth[root]
		if g.added == (usage{}) && g.net.bytes <= 0 {
			continue
		}
		t.Queue(`UPDATE resource_store.quotas SET used_resources = used_resources + $2, used_bytes = used_bytes + $3 WHERE lineage = $1`,
			string(root), g.added.resources, g.added.bytes)
		if g.net.resources > 0 {
			t.queueRecount(recountResources, root, "resources")
		}
		if g.net.bytes > 0 {
			t.queueRecount(recountBytes, root, "bytes")
		}
		if err := t.Send(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t *tx) queueRecount(recount string, of table.Lineage, unit string) {
	t.QueueRows(recount, []any{string(of)}, func(rows pgx.Rows) error {
		var used, limit int64
		if err := rows.Scan(&used, &limit); err != nil || used <= limit {
			return err
		}
		return resource.Errorf(resource.TooLarge, "%s would have %d %s, past its quota of %d: delete something and wait until it is gone, or ask an operator to raise spec.quota.%s", of.Path(), used, unit, limit, unit)
	})
}

// setQuota gives an Organization the one in its spec, or none.
func (t *tx) setQuota(ctx context.Context, organization *table.Row) error {
	var spec struct{ Quota map[string]json.Number }
	if err := json.Unmarshal(organization.Spec, &spec); err != nil {
		return err
	}
	l, capped := organization.Lineage, len(spec.Quota) > 0
	switch {
	case !capped && !t.catalog.Capped[l]:
		return nil
	case t.shared:
		return errGoAlone
	case !capped:
		t.dropQuota(l)
		return nil
	case !t.catalog.Capped[l]:
		// This waits for the writers who do not know of the quota. There can be none below an Organization that is being created.
		if err := t.lock(ctx, organization.Revision > 1, groupLocks(t.catalog)...); err != nil {
			return err
		}
		t.renewCatalog()
	}
	t.Queue(`
		INSERT INTO resource_store.quotas (lineage, max_resources, max_bytes) VALUES ($1, ($2::jsonb -> 'resources')::bigint, ($2::jsonb -> 'bytes')::bigint)
		ON CONFLICT (lineage) DO UPDATE SET max_resources = excluded.max_resources, max_bytes = excluded.max_bytes`, string(l), pg.JSON(spec.Quota))
	return nil
}

func groupLocks(kinds *catalog.Catalog) (keys []int32) {
	for k := range kinds.Kinds() {
		if !k.BuiltIn() {
			keys = append(keys, groupLock(k.Group))
		}
	}
	return keys
}

func (t *tx) dropQuota(l table.Lineage) {
	t.Queue(`DELETE FROM resource_store.quotas WHERE lineage = $1`, string(l))
	t.renewCatalog()
}

// renewCatalog has every process load the catalog again, as the write of a definition does.
func (t *tx) renewCatalog() {
	t.Queue(`UPDATE resource_store.catalog SET version = gen_random_uuid()`)
	t.changedCatalog, t.replan = true, true
}
