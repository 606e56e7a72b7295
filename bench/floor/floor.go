// Package floor has pgbench do the least that Arbor's tables need for a create, a get and a status write:
// the row and its change record in one statement, one row to a transaction, with no locks on parents and no numbering.
package floor

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/postgres"
	"github.com/arbor-store/arbor/bench/proc"
)

const recordColumns = `uid, parent_uid, revision, generation, created_at, updated_at, api_version, kind, plural, discriminator,
	lineage, ancestor_uids, finalizers, owner_references, labels, metadata, spec, status`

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

// Measure returns transactions a second, by workload.
func Measure(ctx context.Context, db *postgres.Server, dir string, tree fixture.Tree, duration time.Duration) (map[string]float64, error) {
	err := postgres.Exec(ctx, db.URL, fmt.Sprintf(setUp, fixture.Spec(0), tree.Widgets))
	if err != nil {
		return nil, err
	}
	forAWhile := fmt.Sprint("--time=", math.Ceil(duration.Seconds()))
	rates := map[string]float64{}
	for _, run := range []struct{ workload, script, length string }{
		{"create", recorded("CREATED", create), fmt.Sprint("--transactions=", (tree.Gadgets+load.Clients-1)/load.Clients)},
		{"get", pick + get, forAWhile},
		{"status", pick + recorded("STATUS_UPDATED", status), forAWhile},
	} {
		if rates[run.workload], err = pgbench(ctx, db, dir, tree, run.script, run.length); err != nil {
			return nil, err
		}
	}
	return rates, nil
}

var ratePattern = regexp.MustCompile(`tps = ([0-9.]+)`)

func pgbench(ctx context.Context, db *postgres.Server, dir string, tree fixture.Tree, script, length string) (float64, error) {
	path := filepath.Join(dir, "script.sql")
	if err := os.WriteFile(path, []byte(script+"\n"), 0o600); err != nil {
		return 0, err
	}
	output, err := proc.Output(ctx, dir, filepath.Join(db.BinDir, "pgbench"), "--no-vacuum", "--protocol=prepared", "--file", path, length,
		fmt.Sprint("--client=", load.Clients), fmt.Sprint("--define=widgets=", tree.Widgets), fmt.Sprint("--define=gadgets=", tree.Gadgets), db.URL)
	if err != nil {
		return 0, err
	}
	match := ratePattern.FindStringSubmatch(output)
	if match == nil {
		return 0, fmt.Errorf("pgbench printed no rate:\n%s", output)
	}
	return strconv.ParseFloat(match[1], 64)
}
