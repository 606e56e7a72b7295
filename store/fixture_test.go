package store_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

var (
	ops        = storetest.Operator
	controller = storetest.Controller
	finalized  = storetest.Finalizer(storetest.Cleanup)
)

// world is a fixture with the kinds Widget and Gadget, the Organization acme, and a view of what lies
// behind the store's methods.
type world struct {
	*storetest.Fixture
	t    *testing.T
	acme *resource.Resource
	db   *pgx.Conn
	log  *logBuffer
}

// newWorld also makes the test parallel.
func newWorld(t *testing.T, guards ...store.OrganizationGuard) *world {
	t.Helper()
	t.Parallel()
	w := &world{t: t, log: &logBuffer{}}
	w.Fixture = storetest.Open(t, storetest.Database(t), store.Options{Logger: slog.New(slog.NewJSONHandler(w.log, nil)), OrganizationGuards: guards})
	w.Define("Widget", "Organization")
	w.Define("Gadget", "Widget")
	w.acme, w.db = w.Organization("acme"), w.Connect()
	return w
}

// replica returns the same world as another process sees it, with today's kinds in its cache.
func (w *world) replica() *world {
	other := *w
	other.Fixture = storetest.Open(w.t, w.URL, store.Options{})
	_, err := other.Store.Catalog(w.t.Context())
	require.NoError(w.t, err)
	return &other
}

// try does the write that an input describes.
func (w *world) try(actor resource.Actor, input any, options ...store.WriteOption) (resource.Result, error) {
	switch ctx := w.t.Context(); in := input.(type) {
	case resource.CreateInput:
		return w.Store.Create(ctx, actor, in, options...)
	case resource.UpdateInput:
		return w.Store.Update(ctx, actor, in, options...)
	case resource.DeleteInput:
		return w.Store.Delete(ctx, actor, in, options...)
	case resource.StatusInput:
		return w.Store.UpdateStatus(ctx, actor, in, options...)
	case resource.ClearStatusInput:
		return w.Store.ClearStatus(ctx, actor, in, options...)
	case resource.FinalizersInput:
		return w.Store.UpdateFinalizers(ctx, actor, in, options...)
	default:
		panic(fmt.Sprintf("%T is not a write", input))
	}
}

func (w *world) do(actor resource.Actor, input any, options ...store.WriteOption) resource.Result {
	w.t.Helper()
	result, err := w.try(actor, input, options...)
	require.NoError(w.t, err)
	return result
}

func (w *world) refuses(code resource.Code, actor resource.Actor, input any) resource.Error {
	w.t.Helper()
	_, err := w.try(actor, input)
	return wantCode(w.t, code, err)
}

// rejects expects Invalid, with its first violation at path.
func (w *world) rejects(path string, input any) resource.Error {
	w.t.Helper()
	err := w.refuses(resource.Invalid, ops, input)
	require.NotEmpty(w.t, err.Violations)
	require.Equal(w.t, path, err.Violations[0].Path, err.Message)
	return err
}

func wantCode(t *testing.T, code resource.Code, err error) resource.Error {
	t.Helper()
	var coded *resource.Error
	require.ErrorAs(t, err, &coded, "want %s", code)
	require.Equal(t, code, coded.Code, "%v", err)
	return *coded
}

// start does an operator's write in the background.
func (w *world) start(input any) <-chan error { return inBackground(w.writing(ops, input)) }

func (w *world) writing(actor resource.Actor, input any) func() error {
	return func() error {
		_, err := w.try(actor, input)
		return err
	}
}

func inBackground(call func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return done
}

// startBlocked is start for a write that must wait for a lock, and returns once it does.
func (w *world) startBlocked(input any) <-chan error {
	w.t.Helper()
	return w.startBlockedAs(ops, input)
}

func (w *world) startBlockedAs(actor resource.Actor, input any) <-chan error {
	w.t.Helper()
	return w.startWaiting(w.writing(actor, input))
}

// startWaiting runs a call that must wait for a lock, and returns once it does.
func (w *world) startWaiting(call func() error) <-chan error {
	w.t.Helper()
	before, done := w.lockWaiters(), inBackground(call)
	storetest.Await(w.t, "the call waits for a lock", func() bool {
		if len(done) > 0 {
			w.t.Fatalf("the call did not wait, and returned %v", <-done)
		}
		return w.lockWaiters() > before
	})
	return done
}

// lockWaiters counts those who have waited for a lock for longer than a first attempt does.
func (w *world) lockWaiters() int {
	w.t.Helper()
	return w.number(`SELECT count(DISTINCT pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE datname = current_database() AND NOT granted AND waitstart < clock_timestamp() - interval '100ms'`)
}

// createMany creates resources called n-0, n-1 and so on.
func (w *world) createMany(n int, input func(i int, name string) resource.CreateInput) []*resource.Resource {
	w.t.Helper()
	created := make([]*resource.Resource, n)
	var group errgroup.Group
	group.SetLimit(128)
	for i := range n {
		group.Go(func() error {
			result, err := w.try(ops, input(i, "n-"+strconv.Itoa(i)))
			created[i] = result.After
			return err
		})
	}
	require.NoError(w.t, group.Wait())
	return created
}

func (w *world) widgets(n int, parent *resource.Resource, options ...storetest.Option) []*resource.Resource {
	w.t.Helper()
	return w.createMany(n, func(_ int, name string) resource.CreateInput {
		return storetest.Input("Widget", parent, name, options...)
	})
}

func (w *world) widgetInput(name string, options ...storetest.Option) resource.CreateInput {
	return storetest.Input("Widget", w.acme, name, options...)
}

// rewrite returns the update that writes r back, with whatever the options set.
func rewrite(r *resource.Resource, options ...storetest.Option) resource.UpdateInput {
	in := resource.CreateInput{APIVersion: r.APIVersion, Spec: r.Spec}
	for _, option := range options {
		option(&in)
	}
	return resource.UpdateInput{
		Ref: r.Ref(), Revision: r.Revision, APIVersion: in.APIVersion, Spec: in.Spec,
		Labels: in.Labels, Annotations: in.Annotations, OwnerReferences: in.OwnerReferences,
	}
}

func atVersion(apiVersion string) storetest.Option {
	return func(in *resource.CreateInput) { in.APIVersion = apiVersion }
}

func annotated(key, value string) storetest.Option {
	return func(in *resource.CreateInput) { in.Annotations = map[string]string{key: value} }
}

func withOwners(owners ...resource.OwnerReferenceInput) storetest.Option {
	return func(in *resource.CreateInput) {
		in.OwnerReferences = append([]resource.OwnerReferenceInput{}, owners...)
	}
}

func deletionOf(r *resource.Resource) resource.DeleteInput { return resource.DeleteInput{Ref: r.Ref()} }

func statusOf(r *resource.Resource, status string) resource.StatusInput {
	return resource.StatusInput{Ref: r.Ref(), Status: json.RawMessage(status)}
}

func adding(r *resource.Resource, finalizers ...string) resource.FinalizersInput {
	return resource.FinalizersInput{Ref: r.Ref(), Add: finalizers}
}

func removing(r *resource.Resource, finalizers ...string) resource.FinalizersInput {
	return resource.FinalizersInput{Ref: r.Ref(), Remove: finalizers}
}

func (w *world) at(ref string) *resource.Resource {
	w.t.Helper()
	r, err := w.Store.Get(w.t.Context(), ops, ref)
	require.NoError(w.t, err)
	return r
}

func (w *world) definition(plural string) *resource.Resource {
	w.t.Helper()
	return w.at("resourcedefinitions/" + plural + ".example.dev")
}

// redefinition returns the update that edits a registered definition.
func (w *world) redefinition(plural string, edit func(*resource.DefinitionSpec)) resource.UpdateInput {
	w.t.Helper()
	r := w.definition(plural)
	var d resource.DefinitionSpec
	require.NoError(w.t, json.Unmarshal(r.Spec, &d))
	edit(&d)
	return rewrite(r, storetest.Spec(string(storetest.JSON(d))))
}

func (w *world) exec(sql string, args ...any) {
	w.t.Helper()
	_, err := w.db.Exec(w.t.Context(), sql, args...)
	require.NoError(w.t, err)
}

func (w *world) number(sql string, args ...any) (n int) {
	w.t.Helper()
	require.NoError(w.t, w.db.QueryRow(w.t.Context(), sql, args...).Scan(&n))
	return n
}

func (w *world) stored(plural string) int {
	w.t.Helper()
	return w.number(`SELECT count(*) FROM resource_store.resources WHERE plural = $1`, plural)
}

// passes collects until nothing can move, and returns how many passes did something.
func (w *world) passes() int {
	w.t.Helper()
	for n := 0; ; n++ {
		progress, err := w.Store.Collect(w.t.Context())
		require.NoError(w.t, err)
		if progress.Idle() {
			return n
		}
	}
}

// collectInBackground runs a collector until stop is called.
func (w *world) collectInBackground() (stop func()) {
	quit, done := make(chan struct{}, 1), make(chan error, 1)
	go func() {
		var err error
		for err == nil && len(quit) == 0 {
			_, err = w.Store.Collect(w.t.Context())
		}
		done <- err
	}()
	return func() {
		quit <- struct{}{}
		require.NoError(w.t, <-done)
	}
}

// recorded returns the types of each resource's change records. It checks that they have the revisions 1, 2, 3...
func (w *world) recorded() map[uuid.UUID][]resource.ChangeType {
	w.t.Helper()
	_, err := w.Store.WatchCursor(w.t.Context())
	require.NoError(w.t, err)
	rows, _ := w.db.Query(w.t.Context(), `SELECT uid, revision, type FROM resource_store.changes ORDER BY position`)
	types := map[uuid.UUID][]resource.ChangeType{}
	var uid uuid.UUID
	var revision int
	var change resource.ChangeType
	_, err = pgx.ForEachRow(rows, []any{&uid, &revision, &change}, func() error {
		if types[uid] = append(types[uid], change); len(types[uid]) != revision {
			return fmt.Errorf("the records %v of %s end at revision %d", types[uid], uid, revision)
		}
		return nil
	})
	require.NoError(w.t, err)
	return types
}

func (w *world) wantRecords(r *resource.Resource, types ...resource.ChangeType) {
	w.t.Helper()
	require.Equal(w.t, types, w.recorded()[r.UID])
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

type auditLine struct {
	Msg, Target, Reason, Relationship, Finalizer, Actor string
	RequestedBy                                         string `json:"requested_by"`
	Blocking                                            bool
	Owner, Dependent, Resource                          auditedResource
}

type auditedResource struct{ UID, Path string }

func (w *world) audited(message string) (lines []auditLine) {
	w.t.Helper()
	w.log.mu.Lock()
	defer w.log.mu.Unlock()
	for text := range bytes.Lines(w.log.text.Bytes()) {
		var line auditLine
		require.NoError(w.t, json.Unmarshal(text, &line))
		if line.Msg == message {
			lines = append(lines, line)
		}
	}
	return lines
}

func pathsOf(resources []*resource.Resource) []string {
	paths := []string{}
	for _, r := range resources {
		paths = append(paths, r.Path)
	}
	return paths
}
