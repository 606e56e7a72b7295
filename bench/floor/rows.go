package floor

import (
	"context"
	"fmt"
	"time"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/postgres"
)

const recordColumns = `uid, parent_uid, revision, generation, created_at, updated_at, api_version, kind, plural, discriminator,
	lineage, ancestor_uids, finalizers, owner_references, labels, status`

// recorded adds the change record to a statement that writes one row. pgbench's \gset fails unless there was exactly one.
func recorded(changeType, statement string) string {
	return `WITH written AS (` + statement + ` RETURNING *)
		INSERT INTO resource_store.pending_changes (type, actor, ` + recordColumns + `)
		SELECT '` + changeType + `', 'dev', ` + recordColumns + ` FROM written RETURNING uid \gset`
}

// The specs come from a table, since pgbench would take the colons in a literal for variables.
const (
	setUp = `
		CREATE SEQUENCE gadget MINVALUE 0;
		CREATE TABLE sample AS SELECT '%s'::jsonb AS spec;
		INSERT INTO resource_store.resources (uid, api_version, kind, plural, name, discriminator, lineage)
		SELECT gen_random_uuid(), 'example.dev/v1', 'Widget', 'widgets', 'widget-' || n, lpad(n::text, 8, '0'), 'organizations,acme,widgets,widget-' || n || ','
		FROM generate_series(0, %d - 1) n`
	create = `
		INSERT INTO resource_store.resources (uid, parent_uid, ancestor_uids, api_version, kind, plural, name, discriminator, lineage, spec)
		SELECT lpad(to_hex(n), 32, '0')::uuid, p.uid, ARRAY[p.uid], 'example.dev/v1', 'Gadget', 'gadgets', 'gadget-' || n,
			lpad(n::text, 8, '0'), p.lineage || 'gadgets,gadget-' || n || ',', (SELECT spec FROM sample)
		FROM nextval('gadget') n, LATERAL (
			SELECT uid, lineage FROM resource_store.resources WHERE lineage = 'organizations,acme,widgets,widget-' || n % :widgets || ',' LIMIT 1) p`
	pick   = "\\set gadget random(0, :gadgets - 1)\n\\set widget :gadget % :widgets\n"
	picked = `lineage = 'organizations,acme,widgets,widget-' || :widget || ',gadgets,gadget-' || :gadget || ','`
	get    = `SELECT uid, name, revision, spec, status FROM resource_store.resources WHERE ` + picked + ` \gset`
	status = `
		UPDATE resource_store.resources SET revision = revision + 1, updated_at = now(),
			status = jsonb_build_object('phase', 'Ready', 'attempt', revision) WHERE ` + picked
)

// Rows measures the least that Arbor's tables need for a create, a get and a status write: the row and its
// record in one statement, one to a transaction, with no locks on parents and no numbering. Arbor's own
// statements would be no floor here, since it spreads their cost over several callers. With a rate of arrivals, it also measures their mix.
func Rows(ctx context.Context, build arbor.Build, dir string, tree fixture.Tree, duration time.Duration, arrivals float64) (map[string]float64, error) {
	db, err := postgres.Start(ctx, build, dir)
	if err != nil {
		return nil, err
	}
	defer db.Stop()
	if err := postgres.Exec(ctx, db.URL, fmt.Sprintf(setUp, fixture.Spec(0), tree.Widgets)); err != nil {
		return nil, err
	}
	p, figures := pgbench{db.URL, dir}, map[string]float64{}
	widgets, gadgets := fmt.Sprint("--define=widgets=", tree.Widgets), fmt.Sprint("--define=gadgets=", tree.Gadgets)
	forAWhile, write := lasting(duration), pick+recorded("STATUS_UPDATED", status)
	for _, run := range []struct{ workload, script, length string }{
		{"create", recorded("CREATED", create), fmt.Sprint("--transactions=", (tree.Gadgets+load.Clients-1)/load.Clients)},
		{"get", pick + get, forAWhile},
		{"status", write, forAWhile},
	} {
		if figures[run.workload], err = p.rate(ctx, run.script, run.length, widgets, gadgets); err != nil {
			return nil, err
		}
	}
	// No watcher can have a write before it is durable.
	figures["latency"], err = p.millis(ctx, fmt.Sprintf("\\sleep %d us\n", load.LatencyPause.Microseconds())+write, "--transactions=250", widgets, gadgets)
	if err != nil || arrivals == 0 {
		return figures, err
	}
	times, err := p.arrive(ctx, arrivals, []weighted{{pick + get, 80}, {write, 15}, {recorded("CREATED", create), 5}}, lasting(duration*3/2), widgets, gadgets)
	if err != nil {
		return nil, err
	}
	figures["mixed"] = load.Percentile(times[len(times)/5:], 99)
	return figures, nil
}
