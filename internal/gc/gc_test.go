package gc

import (
	"context"
	"log/slog"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/resource"
)

func TestMain(m *testing.M) { storetest.Main(m) }

// records is a JSON log that a test reads one record at a time.
type records chan gjson.Result

func (r records) Write(line []byte) (int, error) {
	r <- gjson.Parse(string(line))
	return len(line), nil
}

func (r records) next(t *testing.T, message string) gjson.Result {
	t.Helper()
	for timeout := time.After(time.Minute); ; {
		select {
		case record := <-r:
			if record.Get("msg").Str == message {
				return record
			}
		case <-timeout:
			t.Fatalf("the log lacks %q", message)
		}
	}
}

func newCollector(f *storetest.Fixture) (*Collector, records) {
	log := make(records, 1000)
	return New(f.Store, slog.New(slog.NewJSONHandler(log, nil))), log
}

func run(t *testing.T, f *storetest.Fixture) records {
	c, log := newCollector(f)
	done := make(chan struct{})
	go func() {
		c.Run(t.Context())
		close(done)
	}()
	t.Cleanup(func() { <-done })
	return log
}

func deletedTree(f *storetest.Fixture, name string, leaf ...storetest.Option) *resource.Resource {
	org := f.Organization(name)
	f.Gadget(f.Widget(org, "blue"), "dial", leaf...)
	f.Delete(org)
	return org
}

func execute(t *testing.T, f *storetest.Fixture, sql string) {
	t.Helper()
	_, err := f.Connect().Exec(context.Background(), sql)
	require.NoError(t, err)
}

func TestBackoffDoublesUpToAMinute(t *testing.T) {
	t.Parallel()
	for failures, want := range map[int]time.Duration{
		0: 100 * time.Millisecond, 1: 200 * time.Millisecond, 9: 51200 * time.Millisecond,
		10: time.Minute, 64: time.Minute, math.MaxInt: time.Minute,
	} {
		require.Equal(t, want, backoff(failures), "after %d failures", failures)
	}
}

func TestCollectorBacksOffAndRecovers(t *testing.T) {
	t.Parallel()
	f := storetest.New(t)
	const breakIt, mendIt = `ALTER TABLE resource_store.collection_hints RENAME TO away`, `ALTER TABLE resource_store.away RENAME TO collection_hints`
	org := deletedTree(f, "acme")
	execute(t, f, breakIt)

	log := run(t, f)
	for _, want := range []string{"100ms", "200ms", "400ms"} {
		require.Equal(t, want, log.next(t, "collection failed").Get("retry_in").Str)
	}
	execute(t, f, mendIt)
	storetest.Await(t, "the tree is gone", func() bool { return f.Gone(org) })

	// A second tree can go only in a later pass, so by then one has succeeded and all failures are logged.
	org = deletedTree(f, "globex")
	storetest.Await(t, "the second tree is gone", func() bool { return f.Gone(org) })
	for len(log) > 0 {
		<-log
	}
	execute(t, f, breakIt)
	require.Equal(t, "100ms", log.next(t, "collection failed").Get("retry_in").Str, "a success resets the backoff")
}

func TestStandbyCollectsOnlyOnceTheLeaseExpires(t *testing.T) {
	t.Parallel()
	f := storetest.New(t)
	dead, _ := newCollector(f)
	dead.lease.Seconds = resource.MaxLeaseSeconds
	require.NoError(t, dead.campaign(t.Context()))
	org := deletedTree(f, "acme")

	standby, _ := newCollector(f)
	for range 10 {
		wait, err := standby.pass(t.Context())
		require.NoError(t, err)
		require.Equal(t, standbyPoll, wait)
	}
	require.False(t, f.Gone(org))

	execute(t, f, `UPDATE resource_store.leases SET expires_at = now()`)
	storetest.Await(t, "the tree is gone", func() bool {
		_, err := standby.pass(t.Context())
		require.NoError(t, err)
		return f.Gone(org)
	})
}

func TestSweepFindsTombstonesThatTheQueueLost(t *testing.T) {
	t.Parallel()
	f := storetest.New(t)
	org := deletedTree(f, "acme")
	execute(t, f, `DELETE FROM resource_store.collection_hints`)

	run(t, f)
	storetest.Await(t, "the tree is gone", func() bool { return f.Gone(org) })
}

func TestSweepReportsStuckDeletions(t *testing.T) {
	t.Parallel()
	f := storetest.New(t)
	deletedTree(f, "acme", storetest.Finalizer(storetest.Cleanup))

	report := run(t, f).next(t, "deletions are waiting on finalizers")
	require.JSONEq(t, `[1, "gadgets/acme/blue/dial", ["`+storetest.Cleanup+`"]]`, report.Get("[count,oldest,finalizers]").Raw)
}

func TestCollectorSumsTallies(t *testing.T) {
	t.Parallel()
	f := storetest.New(t)
	execute(t, f, `INSERT INTO resource_store.tallies (slot, count, number, text, lineage) SELECT 1, 1, 0, '', 'organizations,acme,' FROM generate_series(1, 12000)`)
	run(t, f)
	conn := f.Connect()
	storetest.Await(t, "one tally has the whole count", func() bool {
		var largest int
		require.NoError(t, conn.QueryRow(t.Context(), `SELECT max(count) FROM resource_store.tallies`).Scan(&largest))
		return largest == 12000
	})
}
