package store_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

func applicationOf(in resource.CreateInput) resource.ApplyInput {
	if in.Spec == nil {
		in.Spec = json.RawMessage(`{}`)
	}
	return resource.ApplyInput{CreateInput: in}
}

func (w *world) applied(in resource.ApplyInput, options ...store.WriteOption) resource.Result {
	w.t.Helper()
	result, err := w.Store.Apply(w.t.Context(), ops, in, options...)
	require.NoError(w.t, err)
	return result
}

func (w *world) applyFails(code resource.Code, in resource.ApplyInput) resource.Error {
	w.t.Helper()
	_, err := w.Store.Apply(w.t.Context(), ops, in)
	return wantCode(w.t, code, err)
}

func TestApplyCreatesThenUpdates(t *testing.T) {
	w := newWorld(t)
	labels := map[string]string{"env": "prod"}
	first := applicationOf(w.widgetInput("blue", storetest.Spec(`{"a": 1, "b": 2}`), storetest.Labels(labels), finalized))
	require.Equal(t, resource.Created, w.applied(first, store.DryRun).Outcome)
	created := w.applied(first)
	require.Equal(t, resource.Created, created.Outcome)

	first.Spec = json.RawMessage(`{"b": 2, "a": 1}`)
	require.Equal(t, resource.Unchanged, w.applied(first).Outcome)

	second := applicationOf(w.widgetInput("blue", storetest.Spec(`{"a": 3}`), storetest.Finalizer("other.example.com/x")))
	require.Equal(t, resource.Updated, w.applied(second).Outcome)
	blue := w.Get(created.After)
	require.JSONEq(t, `{"a": 3}`, string(blue.Spec))
	require.Equal(t, labels, blue.Labels, "what is left out stays")
	require.Equal(t, []string{storetest.Cleanup}, blue.Finalizers, "finalizers count only on creation")

	second.Labels = map[string]string{}
	require.Empty(t, w.applied(second).After.Labels)
	require.EqualValues(t, 2, w.Get(blue).Generation)
	w.wantRecords(blue, resource.ChangeCreated, resource.ChangeUpdated, resource.ChangeUpdated)
}

func TestApplyPreconditions(t *testing.T) {
	w := newWorld(t)
	blue := w.Widget(w.acme, "blue")
	expecting := func(name, uid string, revision *int64) resource.ApplyInput {
		return resource.ApplyInput{CreateInput: w.widgetInput(name, storetest.Spec(`{"a": 1}`)), UID: uid, Revision: revision}
	}

	w.applyFails(resource.NotFound, expecting("red", blue.Ref(), nil))
	w.applyFails(resource.NotFound, expecting("red", "", new(int64(1))))
	w.applyFails(resource.Conflict, expecting("blue", uuid.NewString(), nil))
	require.EqualValues(t, 1, w.applyFails(resource.Conflict, expecting("blue", "", new(int64(2)))).CurrentRevision)
	require.Equal(t, "/metadata/uid", w.applyFails(resource.Invalid, expecting("blue", "blue", nil)).Violations[0].Path)
	require.Equal(t, "/spec", w.applyFails(resource.Invalid, resource.ApplyInput{CreateInput: w.widgetInput("blue")}).Violations[0].Path)
	_, err := w.Store.Apply(t.Context(), controller, expecting("blue", "", nil))
	wantCode(t, resource.Forbidden, err)

	require.Equal(t, 1, w.stored("widgets"))
	require.EqualValues(t, 2, w.applied(expecting("blue", blue.Ref(), new(int64(1)))).After.Revision)
}

func TestApplyToWhatIsAboutToVanish(t *testing.T) {
	w := newWorld(t)
	blue := w.Widget(w.acme, "blue")
	cog := w.Gadget(blue, "cog")
	w.Delete(w.acme)

	w.applyFails(resource.Terminating, applicationOf(w.widgetInput("blue")))
	w.applyFails(resource.Terminating, applicationOf(w.widgetInput("red")))
	require.False(t, w.Get(cog).Deleting(), "the collector has not come to it yet")
	w.applyFails(resource.Terminating, applicationOf(storetest.Input("Gadget", blue, "cog")))
}

func TestApplyUpdatesTheWinnerOfItsName(t *testing.T) {
	w := newWorld(t)
	held := w.Store.Hold(t, ops, w.widgetInput("blue"))
	var result resource.Result
	done := w.startWaiting(func() (err error) {
		result, err = w.Store.Apply(t.Context(), ops, applicationOf(w.widgetInput("blue", storetest.Spec(`{"a": 1}`))))
		return err
	})
	held.Commit()

	require.NoError(t, <-done)
	require.Equal(t, resource.Updated, result.Outcome)
	require.Equal(t, held.After.UID, result.After.UID)
}

func TestRacingAppliesCreateOnce(t *testing.T) {
	w := newWorld(t)
	replicas := []*world{w, w.replica()}
	var group errgroup.Group
	for i := range 20 {
		group.Go(func() error {
			_, err := replicas[i%2].Store.Apply(t.Context(), ops, applicationOf(w.widgetInput("blue", storetest.Spec(fmt.Sprintf(`{"n": %d}`, i)))))
			return err
		})
	}
	require.NoError(t, group.Wait())
	require.Len(t, w.recorded()[w.at("widgets/acme/blue").UID], 20)
}

// loseRacesForNames makes so many inserts fail as if another had just taken the name, and every insert of the name "never".
func (w *world) loseRacesForNames(races int) {
	w.exec(`CREATE SEQUENCE attempts;
		CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF nextval('attempts') <= ` + strconv.Itoa(races) + ` OR NEW.name = 'never' THEN RAISE unique_violation USING CONSTRAINT = 'resources_lineage_key'; END IF;
			RETURN NEW;
		END $$;
		CREATE TRIGGER lose BEFORE INSERT ON resource_store.resources FOR EACH ROW EXECUTE FUNCTION lose()`)
}

func TestEveryApplySucceedsBesideDeletesOfItsName(t *testing.T) {
	w := newWorld(t)
	w.loseRacesForNames(30)
	apply := func(name string) error {
		_, err := w.Store.Apply(t.Context(), ops, resource.ApplyInput{CreateInput: w.widgetInput(name, storetest.Spec(`{}`))})
		return err
	}
	require.NoError(t, apply("blue"))
	wantCode(t, resource.Unavailable, apply("never"))

	var clients errgroup.Group
	for client := range 12 {
		clients.Go(func() (err error) {
			for i := 0; i < 40 && err == nil; i++ {
				if client < 8 {
					err = apply("blue")
				} else if _, err = w.try(ops, resource.DeleteInput{Ref: "widgets/acme/blue"}); errors.Is(err, resource.NotFound) {
					err = nil
				}
			}
			return err
		})
	}
	require.NoError(t, clients.Wait())
}

func TestReaderMayApplyWhatChangesNothing(t *testing.T) {
	w := newWorld(t)
	owned := w.Widget(w.acme, "blue", storetest.Blocking(w.acme), storetest.Labels(map[string]string{"a": "b"}))
	hidden := w.Widget(w.Organization("other"), "hidden")
	apply := func(in resource.CreateInput, edits ...storetest.Option) (resource.Result, error) {
		for _, edit := range edits {
			edit(&in)
		}
		return w.Store.Apply(t.Context(), grantee(readGrant(w.acme.Path)), resource.ApplyInput{CreateInput: in})
	}
	organization := resource.CreateInput{APIVersion: resource.BuiltInAPIVersion, Kind: "Organization", Name: "acme", Spec: w.acme.Spec}
	widget := resource.CreateInput{
		APIVersion: storetest.APIVersion, Kind: "Widget", Parent: w.acme.Path, Name: "blue", Spec: owned.Spec, Labels: owned.Labels,
		OwnerReferences: []resource.OwnerReferenceInput{{Ref: w.acme.Path, BlockOwnerDeletion: true}},
	}
	for _, in := range []resource.CreateInput{organization, widget} {
		result, err := apply(in)
		require.NoError(t, err)
		require.Equal(t, resource.Unchanged, result.Outcome)
		for _, edit := range []storetest.Option{
			storetest.Spec(`{"displayName": "New"}`), annotated("a", "b"), storetest.Labels(map[string]string{"a": "c"}),
			withOwners(resource.OwnerReferenceInput{Ref: w.acme.Path}),
		} {
			_, err = apply(in, edit)
			require.Contains(t, wantCode(t, resource.Forbidden, err).Message, "may not update")
		}
	}
	for _, name := range []string{hidden.Name, "absent"} {
		_, err := apply(resource.CreateInput{APIVersion: storetest.APIVersion, Kind: "Widget", Parent: hidden.ParentPath, Name: name, Spec: hidden.Spec})
		require.Contains(t, wantCode(t, resource.Forbidden, err).Message, "may not create")
	}
}
