package store_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/arbor-store/arbor/internal/testkit/storetest"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store"
)

func (w *world) quota(quota string) resource.UpdateInput {
	return rewrite(w.Get(w.acme), storetest.Spec(`{"displayName": "Acme", "quota": `+quota+`}`))
}

func TestQuotaHoldsUnderConcurrentCreatesOnTwoServers(t *testing.T) {
	w := newWorld(t)
	servers := []*world{w, w.replica()}
	w.Widget(w.acme, "earlier")
	w.do(ops, w.quota(`{"resources": 50}`))
	var refused atomic.Int64
	var creates errgroup.Group
	creates.SetLimit(16)
	for i := range 100 {
		creates.Go(func() error {
			_, err := servers[i%2].try(ops, w.widgetInput(fmt.Sprint("n-", i)))
			if resource.CodeOf(err) == resource.TooLarge {
				refused.Add(1)
				return nil
			}
			return err
		})
	}
	require.NoError(t, creates.Wait())
	require.Equal(t, []int{50, 51}, []int{w.stored("widgets"), int(refused.Load())})
	require.Contains(t, w.refuses(resource.TooLarge, ops, w.widgetInput("more")).Message, "organizations/acme would have 51 resources, past its quota of 50")

	w.Delete(w.at("widgets/acme/earlier"))
	more := w.Widget(w.acme, "more")
	_, err := w.Store.Transact(t.Context(), ops, []resource.Operation{{Create: new(w.widgetInput("instead"))}, {Delete: new(deletionOf(more))}})
	require.NoError(t, err)
	w.do(ops, w.quota(`null`))
	servers[1].Widget(w.acme, "free")
}

func TestQuotaCountsOnlyWhatCouldRefuseAWrite(t *testing.T) {
	w := newWorld(t)
	blue := w.Widget(w.acme, "blue")
	w.createMany(300, func(_ int, name string) resource.CreateInput { return w.widgetInput(name) })
	w.do(ops, w.quota(`{"resources": 1, "bytes": 100000000}`))
	blue = w.do(ops, rewrite(blue, annotated("a", "b"))).After
	explained := new(explainer)
	s := storetest.Open(t, w.URL, store.Options{Tracer: explained}).Store

	_, err := s.Update(t.Context(), ops, rewrite(blue, annotated("a", "longer")))
	require.NoError(t, err)
	require.Less(t, explained.rowsOf("resources"), 50.0)

	_, err = s.Create(t.Context(), ops, w.widgetInput("more"))
	require.ErrorIs(t, err, resource.TooLarge)
	for _, node := range explained.nodes() {
		require.False(t, node.Get("Relation Name").Str == "applied" && node.Get("Actual Loops").Int() > 0, "bytes were counted")
	}
}

func TestQuotaRefusesNothingThatShrinks(t *testing.T) {
	w := newWorld(t)
	text := func(n int) storetest.Option {
		return storetest.Spec(`{"a": 1, "text": "` + strings.Repeat("x", n) + `"}`)
	}
	blue, red := w.Widget(w.acme, "blue", text(1000), finalized), w.Widget(w.acme, "red")
	w.do(ops, w.quota(`{"bytes": 500, "resources": 1}`))
	require.Contains(t, w.refuses(resource.TooLarge, ops, rewrite(blue, text(1001))).Message, "spec.quota.bytes")
	w.refuses(resource.TooLarge, ops, rewrite(blue, annotated("a", "b")))
	w.do(ops, rewrite(blue, storetest.Spec(`{"a": 2,`+strings.Repeat(" ", 50)+`"text": "`+strings.Repeat("x", 999)+`"}`)))
	w.SetStatus(blue, ready)
	w.Delete(red)
	w.Delete(w.acme)
	w.Release(blue, storetest.Cleanup)
	w.CollectAll()
	w.Widget(w.Organization("acme"), "blue", text(1000))
	require.Zero(t, w.number(`SELECT count(*) FROM resource_store.quotas`))
}

func TestQuotaCountsAWriteThatWasUnderWayAndHoldsUpNoOtherOrganization(t *testing.T) {
	w := newWorld(t)
	early := w.Store.Hold(t, ops, w.widgetInput("early"))
	capping := w.startBlocked(w.quota(`{"resources": 1}`))
	early.Commit()
	require.NoError(t, <-capping)
	w.refuses(resource.TooLarge, ops, w.widgetInput("late"))

	w.exec(`BEGIN; LOCK resource_store.quotas IN EXCLUSIVE MODE`)
	w.Widget(w.Organization("other"), "free")
	w.exec(`ROLLBACK`)

	capped := resource.CreateInput{APIVersion: w.acme.APIVersion, Kind: w.acme.Kind, Name: "new", Spec: []byte(`{"displayName": "New", "quota": {"resources": 0}}`)}
	below := resource.CreateInput{APIVersion: storetest.APIVersion, Kind: "Widget", Name: "one", Parent: "organizations/new"}
	_, err := w.Store.Transact(t.Context(), ops, []resource.Operation{{Create: &capped}, {Create: &below}})
	wantCode(t, resource.TooLarge, err)
}

func TestQuotaCountsNoWhiteSpaceAndAllThatManagersHold(t *testing.T) {
	w := newWorld(t)
	w.do(ops, w.quota(`{"bytes": 5000}`))
	padded := w.applyAs(ops, managed("ci", w.widgetInput("padded"))).After
	w.do(ops, rewrite(padded, storetest.Spec(`{"a": 2`+strings.Repeat(" ", 50_000)+`}`)))
	w.refusesPrune(resource.TooLarge, ops, folder(w.widgetInput("large", storetest.Spec(`{"a": "`+strings.Repeat("x", 20_000)+`"}`))))

	_, err := w.Store.Transact(t.Context(), ops, []resource.Operation{
		{Apply: new(managed("other", w.widgetInput("padded", storetest.Spec(`{"`+strings.Repeat("k", 20_000)+`": 1}`))))},
		{Apply: new(managed("", w.widgetInput("padded")))},
	})
	wantCode(t, resource.TooLarge, err)
}
