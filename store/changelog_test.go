package store_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

func TestWatchDeliversALateCommit(t *testing.T) {
	t.Parallel()
	f := storetest.New(t)
	org := f.Organization("acme")
	local, remote := watchNow(t, f, resource.WatchFilter{}), watchNow(t, storetest.Open(t, f.URL, store.Options{}), resource.WatchFilter{})

	late := f.Store.Hold(t, storetest.Operator, storetest.Input("Widget", org, "a"))
	f.Widget(org, "b")
	local.expect("ADDED widgets/acme/b@1")
	remote.expect("ADDED widgets/acme/b@1")
	cursor := watchCursor(t, f)
	late.Commit()

	require.Equal(t, []string{"ADDED widgets/acme/a@1"}, watchLines(watchFrom(t, f, cursor).backlog()...))
	local.expect("ADDED widgets/acme/a@1")
	remote.expect("ADDED widgets/acme/a@1")
}

func TestWatchWaitsForNeitherFailedWritesNorOpenTransactions(t *testing.T) {
	t.Parallel()
	f := storetest.New(t)
	org := f.Organization("acme")
	w := watchNow(t, f, resource.WatchFilter{})
	_, err := f.Connect().Exec(t.Context(), `BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()`)
	require.NoError(t, err)

	// A dry run inserts its record before it rolls back, which a refused write never gets to do.
	var writers errgroup.Group
	writers.SetLimit(4)
	for i := range 5000 {
		writers.Go(func() error {
			_, err := f.Store.Create(t.Context(), storetest.Operator, storetest.Input("Widget", org, fmt.Sprint("w", i)), store.DryRun)
			return err
		})
	}
	require.NoError(t, writers.Wait())
	f.Store.Hold(t, storetest.Operator, storetest.Input("Widget", org, "failed")).Rollback()
	f.Widget(org, "good")

	w.expect("ADDED widgets/acme/good@1")
}

func TestWatchOutlastsLostConnections(t *testing.T) {
	t.Parallel()
	f := storetest.New(t)
	w := watchNow(t, f, resource.WatchFilter{})
	_, err := f.Connect().Exec(t.Context(), `
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'arbor'`)
	require.NoError(t, err)

	storetest.Open(t, f.URL, store.Options{}).Organization("acme")

	w.expect("ADDED organizations/acme@1")
}

func TestSlowWatcherReadsTheTableUntilItIsPruned(t *testing.T) {
	t.Parallel()
	f := storetest.New(t)
	widget := f.Widget(f.Organization("acme"), "blue", storetest.Spec(`{"text": "`+strings.Repeat("x", 2_000_000)+`"}`))
	all := resource.WatchFilter{}
	quick, slow, slower := watchNow(t, f, all), watchNow(t, f, all), watchNow(t, f, all)

	// These records are more than the feed keeps in memory.
	var want []string
	for i := range 20 {
		f.SetStatus(widget, fmt.Sprintf(`{"step": %d}`, i))
		want = append(want, fmt.Sprint("MODIFIED widgets/acme/blue@", i+2))
		quick.expect(want[i])
	}
	slow.expect(want...)
	historyPrune(t, f, store.Retention{})
	slower.fails(resource.CursorExpired)

	f.Delete(widget)
	slow.expect("DELETED widgets/acme/blue@22")
}

func TestCursorOfAnotherDatabaseExpires(t *testing.T) {
	t.Parallel()
	one, other := storetest.Open(t, storetest.Database(t), store.Options{}), storetest.Open(t, storetest.Database(t), store.Options{})
	// A migrated template is copied whole, so only records tell its copies apart.
	one.Organization("acme")
	cursor := watchCursor(t, one)
	watchFrom(t, other, cursor).fails(resource.CursorExpired)

	watchNow(t, other, resource.WatchFilter{})
	other.Organization("acme")
	other.Organization("globex")
	watchFrom(t, other, cursor).fails(resource.CursorExpired)
}

func TestCursorUndoneByARestoreExpires(t *testing.T) {
	t.Parallel()
	f := storetest.Open(t, storetest.Database(t), store.Options{})
	kept := watchCursor(t, f)
	f.Organization("numbered")
	watchCursor(t, f)
	f.Organization("pending")
	f.Store.Close()
	backup := watchCopyDatabase(t, f.URL)

	f = storetest.Open(t, f.URL, store.Options{})
	f.Organization("lost")
	undone := watchCursor(t, f)

	restored := storetest.Open(t, backup, store.Options{})
	watchFrom(t, restored, undone).fails(resource.CursorExpired)
	restored.Organization("reuses-the-position")
	restored.Organization("goes-past-it")
	watchFrom(t, restored, undone).fails(resource.CursorExpired)
	require.Equal(t, []string{
		"ADDED organizations/numbered@1", "ADDED organizations/pending@1", "ADDED organizations/reuses-the-position@1", "ADDED organizations/goes-past-it@1",
	}, watchLines(watchFrom(t, restored, kept).backlog()...))
	watchFrom(t, restored, undone).fails(resource.CursorExpired)
}

// watchCopyDatabase returns the URL of a copy of a database to which nobody is connected.
func watchCopyDatabase(t *testing.T, url string) string {
	config, err := pgx.ParseConfig(url)
	require.NoError(t, err)
	name := config.Database
	config.Database = "postgres"
	conn, err := pgx.ConnectConfig(t.Context(), config)
	require.NoError(t, err)
	_, err = conn.Exec(t.Context(), `CREATE DATABASE `+name+`_copy TEMPLATE `+name)
	require.NoError(t, err)
	t.Cleanup(func() {
		_, err := conn.Exec(context.Background(), `DROP DATABASE `+name+`_copy WITH (FORCE)`)
		require.NoError(t, err)
		require.NoError(t, conn.Close(context.Background()))
	})
	return strings.Replace(url, name, name+"_copy", 1)
}

func TestLogKeepsALargeSpecCompressed(t *testing.T) {
	w := newWorld(t)
	blue := w.Widget(w.acme, "blue", storetest.Spec(`{"text": "`+strings.Repeat("x", 1_000_000)+`"}`))
	w.Delete(blue)
	require.Less(t, w.number(`SELECT pg_column_size(spec) FROM resource_store.past_contents WHERE uid = $1`, blue.UID), 50_000)
}
