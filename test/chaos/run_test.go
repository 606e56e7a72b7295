//go:build cluster

package chaos

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/internal/testkit/apitest"
	"github.com/arbor-store/arbor/internal/testkit/pgtest"
	"github.com/arbor-store/arbor/internal/testkit/proctest"
	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

var (
	seed     = flag.Uint64("seed", 1, "chooses the faults and each worker's calls")
	duration = flag.Duration("duration", 30*time.Second, "how long the faults go on")
)

const (
	workerCount   = 12
	registerCount = 4
	// restTimeout outlasts a lease and the collector's longest back-off.
	restTimeout = 2 * time.Minute
)

func TestMain(m *testing.M) { proctest.Main(m) }

func TestChaos(t *testing.T) {
	t.Logf("seed %d, duration %s", *seed, *duration)
	c := newCluster(t)
	stopWatching := c.startWatchers()
	c.populate()
	stopWorking := c.startWorkers()
	struck := c.torment(rand.New(rand.NewPCG(*seed, workerCount)), *duration)

	h := &History{Calls: stopWorking(), Quota: quota}
	c.comeToRest()
	stopWatching(h)
	c.readDatabase(h)

	t.Logf("faults: %v", struck)
	requireSubstance(t, h)
	for _, name := range slices.Sorted(maps.Keys(Checks)) {
		t.Run(name, func(t *testing.T) { require.NoError(t, Checks[name](h)) })
	}
	for _, process := range append(c.servers[:], c.collectors[:]...) {
		assert.False(t, process.Exited(), "a process ended by itself")
	}
}

func (c *cluster) populate() {
	f := storetest.Open(c.t, c.database.URL, store.Options{})
	defer f.Store.Close()
	for _, d := range []resource.DefinitionSpec{storetest.Definition("Widget", "Organization"), storetest.Definition("Gadget", "Widget")} {
		d.Versions[0].Schema = []byte(`{"type": "object", "properties": {
			"mark":     {"type": "string"},
			"uses":     {"type": "string", "x-arbor-ref": {"to": "widgets"}},
			"mentions": {"type": "string", "x-arbor-ref": {"to": "widgets", "onDelete": "ignore"}}}}`)
		d.Indexes = []string{"/spec/uses", "/spec/uses, /spec/mark"}
		f.Create(storetest.DefinitionInput(d))
	}
	c.insist(fmt.Sprintf(`mutation { applyResource(input: {apiVersion: %q, kind: "Organization", name: %q, spec: {displayName: "Capped", quota: {resources: %d}}}) { outcome } }`,
		resource.BuiltInAPIVersion, capped, quota))
	org := f.Organization("registers")
	for i := range registerCount {
		c.registers = append(c.registers, f.Widget(org, fmt.Sprint("r", i)).UID.String())
	}
}

func (c *cluster) startWorkers() (stop func() []Call) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var group sync.WaitGroup
	c.t.Cleanup(group.Wait)
	steps := []func(*worker) Call{(*worker).useRegister, (*worker).changeTree, (*worker).useRegister, (*worker).changeTree, (*worker).obstruct, (*worker).deliver}
	workers := make([]*worker, workerCount)
	for i := range workers {
		workers[i] = &worker{cluster: c, id: i, random: rand.New(rand.NewPCG(*seed, uint64(i))), seen: map[string]int64{}}
		step := steps[i%len(steps)]
		group.Go(func() { workers[i].work(ctx, step) })
	}
	return func() (calls []Call) {
		cancel()
		group.Wait()
		for _, w := range workers {
			calls = append(calls, w.calls...)
		}
		return calls
	}
}

func (c *cluster) startWatchers() (stop func(*History)) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var group sync.WaitGroup
	c.t.Cleanup(group.Wait)
	cursor := c.api(0).Data(`{ watchCursor }`, nil).Get("watchCursor").Str
	var watchers []*watcher
	for _, transport := range []apitest.Transport{apitest.SSE, apitest.WebSocket, apitest.SSE, apitest.WebSocket} {
		w := &watcher{cluster: c, transport: transport, cursor: cursor, first: len(watchers) / 2}
		watchers = append(watchers, w)
		group.Go(func() { w.watch(ctx) })
	}
	return func(h *History) {
		defer time.AfterFunc(restTimeout, cancel).Stop()
		group.Wait()
		for i, w := range watchers {
			c.t.Logf("watcher %d: %d events over %d connections", i, len(w.events), w.connections)
			h.Watches, h.WatchErrors = append(h.Watches, w.events), append(h.WatchErrors, w.errors...)
		}
	}
}

// comeToRest releases every finalizer, gives the collectors time, and makes the last change.
func (c *cluster) comeToRest() {
	c.database.Primary.Proxy.LoseCommits(0)
	c.database.Standby.Proxy.LoseCommits(0)
	c.insist(fmt.Sprintf(`mutation { removeFinalizer(finalizer: %q, filter: {kinds: ["widgets"]}) { remaining } }`, storetest.Cleanup))
	const busy = `SELECT EXISTS (SELECT FROM resource_store.resources WHERE deletion_timestamp IS NOT NULL)`
	for deadline := time.Now().Add(restTimeout); pgtest.Value[bool](c.database.Primary, busy) && time.Now().Before(deadline); {
		time.Sleep(meanPause)
	}
	c.insist(fmt.Sprintf(`mutation { applyResource(input: {apiVersion: %q, kind: "Widget", parent: "organizations/registers", name: %q, spec: {}}) { outcome } }`,
		storetest.APIVersion, lastName))
}

// insist repeats a mutation until it succeeds, since connections that a fault broke may still be in a pool.
func (c *cluster) insist(mutation string) {
	storetest.Await(c.t, mutation+" succeeds", func() bool {
		response, err := post(c.api(0), mutation)
		return err == nil && !response.Get("errors").Exists()
	})
}

// readDatabase goes around Arbor, so that the checks do not rest on the code that they check.
func (c *cluster) readDatabase(h *History) {
	const state = `uid::text, revision, coalesce(parent_uid::text, ''),
		ARRAY(SELECT owner ->> 'uid' FROM jsonb_array_elements(owner_references) owner),
		coalesce(spec ->> 'mark', spec ->> 'displayName', ''),
		coalesce(jsonb_path_query_first(status, '$.controllers.*.mark') #>> '{}', ''), deletion_timestamp IS NOT NULL,
		coalesce(deletion_cause #>> '{origin,uid}', ''), protected,
		ARRAY(SELECT owner ->> 'uid' FROM jsonb_array_elements(owner_references) owner WHERE owner -> 'blockOwnerDeletion' = 'true'),
		substring(lineage FROM '([^,]+),[^,]+,$') || regexp_replace(lineage, '[^,]+,([^,]+),', '/\1', 'g'), coalesce(spec ->> 'uses', '')`
	h.Rows = pgtest.Rows(c.database.Primary, pgx.RowToStructByPos[State], `SELECT `+state+` FROM resource_store.resources`)
	h.Log = pgtest.Rows(c.database.Primary, pgx.RowToStructByPos[Record], `SELECT `+state+`, position, type FROM resource_store.changes r, LATERAL (
		SELECT coalesce(
			(SELECT spec FROM resource_store.past_contents WHERE uid = r.uid AND until > r.revision ORDER BY until LIMIT 1),
			(SELECT spec FROM resource_store.resources WHERE uid = r.uid)) AS spec) content
		ORDER BY position`)
	h.Uses = pgtest.Rows(c.database.Primary, pgx.RowToStructByPos[Use], `SELECT user_uid::text, target_uid::text FROM resource_store.uses WHERE restricts`)
	h.Tallies = pgtest.Value[map[string]int](c.database.Primary, `
		SELECT coalesce(jsonb_object_agg(convert_from(text, 'UTF8'), count), '{}')
		FROM (SELECT text, sum(count) AS count FROM resource_store.tallies WHERE text <> '' GROUP BY text) sums WHERE count <> 0`)
	assert.Zero(c.t, pgtest.Value[int](c.database.Primary, `SELECT count(*) FROM resource_store.pending_changes`), "records left unnumbered")
}

// requireSubstance logs the counts, and fails a run in which too little happened for the checks to mean much.
func requireSubstance(t *testing.T, h *History) {
	calls, records, kept := map[string]int{}, map[string]int{}, h.byMark()
	for _, c := range h.Calls {
		switch {
		case c.Answer == Acknowledged && c.Previewed != nil:
			calls["deleted as previewed"]++
		case len(c.Pruned) > 0:
			calls["pruned"]++
		case c.Answer == Acknowledged:
			calls["acknowledged"]++
		case c.Answer == Refused:
			calls[string(c.Code)]++
		case len(kept[c.Mark]) > 0:
			calls["unknown, kept"]++
		default:
			calls["unknown, other"]++
		}
	}
	for _, r := range h.Log {
		records[r.Type]++
		if r.Type == "DELETED" && r.Uses != "" {
			records["removal of a user"]++
		}
	}
	t.Logf("%d calls: %v", len(h.Calls), calls)
	t.Logf("%d records: %v", len(h.Log), records)
	for _, kind := range []string{"acknowledged", "CONFLICT", "PROTECTED", "IN_USE", "TERMINATING", "TOO_LARGE", "pruned", "unknown, kept"} {
		assert.Positive(t, calls[kind], kind)
	}
	for _, kind := range []string{"CREATED", "UPDATED", "STATUS_UPDATED", "MARKED_FOR_DELETION", "DELETED", "removal of a user"} {
		assert.Positive(t, records[kind], kind)
	}
}
