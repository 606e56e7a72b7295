package store_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

// neighbours returns two tenants, each with an Organization.
func (w *world) neighbours() (loud, quiet resource.Actor, quietOrganization *resource.Resource) {
	return resource.User("loud", writeGrant(w.acme.Path)), resource.User("quiet", writeGrant("organizations/quiet")), w.Organization("quiet")
}

// soon is for a call that must not wait for something that lasts as long as the test.
func soon(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	t.Cleanup(cancel)
	return ctx
}

// silencer holds up each batch that mentions a name, with its connection, until the test ends.
type silencer struct {
	explainer
	name     string
	held     atomic.Int64
	released <-chan struct{}
}

func (*silencer) TraceConnectStart(ctx context.Context, _ pgx.TraceConnectStartData) context.Context {
	return ctx
}

func (s *silencer) TraceBatchStart(ctx context.Context, _ *pgx.Conn, data pgx.TraceBatchStartData) context.Context {
	if slices.ContainsFunc(data.Batch.QueuedQueries, func(q *pgx.QueuedQuery) bool { return strings.Contains(fmt.Sprint(q.Arguments...), s.name) }) {
		s.held.Add(1)
		<-s.released
	}
	return ctx
}

func (*silencer) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}
func (*silencer) TraceBatchEnd(context.Context, *pgx.Conn, pgx.TraceBatchEndData)     {}

func (w *world) silencing(name string) (*store.Store, *silencer) {
	silent := &silencer{name: name, released: w.t.Context().Done()}
	return storetest.Open(w.t, w.URL, store.Options{Tracer: silent}).Store, silent
}

func TestOneSubjectGetsAShareOfThePool(t *testing.T) {
	w := newWorld(t)
	loud, quiet, organization := w.neighbours()
	s, silent := w.silencing("endless")
	scan := func(actor resource.Actor) {
		for range 40 {
			go s.List(t.Context(), actor, store.Query{Filter: resource.Filter{NameContains: silent.name}}) //nolint:errcheck // It ends with the test.
		}
	}
	scan(loud)
	storetest.Await(t, "half the pool is taken", func() bool { return int(silent.held.Load()) >= s.Stats().MaxConnections/2 })
	_, err := s.List(soon(t), quiet, store.Query{First: 1})
	require.NoError(t, err)
	_, err = s.Create(soon(t), quiet, storetest.Input("Widget", organization, "blue"))
	require.NoError(t, err)

	for i := range 20 {
		scan(resource.User(fmt.Sprint("crowd-", i)))
	}
	storetest.Await(t, "callers have all that they can get", func() bool { return int(silent.held.Load()) >= s.Stats().MaxConnections-1 })
	require.NoError(t, s.Ready(soon(t)))
}

func TestGetWaitsForNoStrangersStatement(t *testing.T) {
	w := newWorld(t)
	s, silent := w.silencing("unanswered")
	ask := func() { _, _ = s.Get(t.Context(), ops, "widgets/acme/unanswered") }
	go ask()
	storetest.Await(t, "the first get is under way", func() bool { return silent.held.Load() == 1 })
	_, err := s.Get(soon(t), ops, w.acme.Path)
	require.NoError(t, err)
	_, err = s.Create(soon(t), ops, w.widgetInput("blue"))
	require.NoError(t, err)
}

func TestGetLeavesASharedStatementThatGoesUnanswered(t *testing.T) {
	w := newWorld(t)
	s, _ := w.silencing("unanswered")
	waiting, resume := s.PauseGets()
	go s.Get(t.Context(), ops, "widgets/acme/unanswered") //nolint:errcheck // It ends with the test.
	answered := make(chan error)
	go func() {
		_, err := s.Get(soon(t), ops, w.acme.Path)
		answered <- err
	}()
	storetest.Await(t, "both have queued", func() bool { return waiting() == 2 })
	go resume()
	require.NoError(t, <-answered)
}

func TestWriteWaitsForNoStrangersTransaction(t *testing.T) {
	w := newWorld(t)
	s, silent := w.silencing("unanswered")
	go s.Create(t.Context(), ops, w.widgetInput("unanswered")) //nolint:errcheck // It ends with the test.
	storetest.Await(t, "the first write is under way", func() bool { return silent.held.Load() == 1 })
	_, err := s.Create(soon(t), ops, w.widgetInput("blue"))
	require.NoError(t, err)
}

func TestOneOrganizationsWorkTakesNoLockOfAnother(t *testing.T) {
	w := newWorld(t)
	loud, quiet, organization := w.neighbours()
	leaves := w.widgets(1000, w.acme)
	work := []any{rewrite(leaves[0], storetest.OwnedBy(leaves[1]))}
	for _, leaf := range leaves[2:] {
		work = append(work, deletionOf(leaf))
	}
	w.Store.Hold(t, loud, work...)

	ctx := soon(t)
	owner, err := w.Store.Create(ctx, quiet, storetest.Input("Widget", organization, "owner"))
	require.NoError(t, err)
	for i := range 8 {
		made, err := w.Store.Create(ctx, quiet, storetest.Input("Widget", organization, fmt.Sprint("w", i)))
		require.NoError(t, err)
		_, err = w.Store.Update(ctx, quiet, rewrite(made.After, storetest.OwnedBy(owner.After)))
		require.NoError(t, err)
		_, err = w.Store.Delete(ctx, quiet, deletionOf(made.After))
		require.NoError(t, err)
	}
}

func TestStepThatWillBeRefusedLocksNothingMeanwhile(t *testing.T) {
	w := newWorld(t)
	_, _, organization := w.neighbours()
	theirs := w.Widget(organization, "theirs")
	reader := resource.User("loud", writeGrant(w.acme.Path), readGrant(theirs.Path))
	// Only the insert has an apiVersion among its arguments.
	s, silent := w.silencing("[example.dev/v1]")
	slow := w.widgetInput("slow")
	go s.Transact(t.Context(), reader, []resource.Operation{ //nolint:errcheck // It ends with the test.
		{Create: &slow},
		{Delete: &resource.DeleteInput{Ref: "widgets/acme/slow"}},
		{Patch: &resource.PatchInput{Ref: theirs.Ref(), Labels: []byte(`{"a": "b"}`)}},
		{Create: &resource.CreateInput{APIVersion: storetest.APIVersion, Kind: "Widget", Parent: organization.Path, Name: "intruder"}},
	})
	storetest.Await(t, "the transaction is at its second step", func() bool { return silent.held.Load() == 1 })
	w.exec(`SELECT FROM resource_store.resources WHERE uid = ANY($1) FOR UPDATE NOWAIT`, []uuid.UUID{theirs.UID, organization.UID})
}

func TestWritesQueuedOnOneRowLeaveOthersRoomToWait(t *testing.T) {
	w := newWorld(t)
	loud, quiet, organization := w.neighbours()
	blue, theirs := w.Widget(w.acme, "blue"), w.Widget(organization, "theirs")
	w.Store.Hold(t, ops, statusOf(blue, `1`))
	for range 40 {
		inBackground(w.writing(loud, rewrite(blue)))
	}
	storetest.Await(t, "their share of the pool waits for the row", func() bool { return w.lockWaiters() >= w.Store.Stats().MaxConnections/4 })

	held := w.Store.Hold(t, ops, statusOf(theirs, `1`))
	deleted := w.startBlockedAs(quiet, deletionOf(theirs))
	held.Commit()
	require.NoError(t, <-deleted)
}

func TestWriteThatWaitsHoldsNoRowThatItMayOnlyRead(t *testing.T) {
	w := newWorld(t)
	_, _, organization := w.neighbours()
	theirs := w.Widget(organization, "theirs")
	mine := w.Widget(w.acme, "mine")
	_, err := w.Connect().Exec(t.Context(), `BEGIN; SELECT FROM resource_store.resources WHERE name = 'mine' FOR UPDATE`)
	require.NoError(t, err)
	w.startBlockedAs(resource.User("loud", writeGrant(w.acme.Path), readGrant(theirs.Path)), rewrite(theirs, storetest.OwnedBy(mine)))
	w.exec(`SELECT FROM resource_store.resources WHERE uid = $1 FOR NO KEY UPDATE NOWAIT`, theirs.UID)
}
