package compare

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
)

// fill gives a kind its first n resources, unless it has them.
func (t *turn) fill(ctx context.Context, kind fixture.Kind, n int) error {
	if _, filled := t.counts[kind.Name]; filled {
		return nil
	}
	t.reserve(kind.Name, n)
	return t.system.Fill(ctx, kind, n)
}

// reserve returns the first of n numbers that no resource of a kind has had.
func (t *turn) reserve(kind string, n int) int {
	first := t.counts[kind]
	t.counts[kind] += n
	return first
}

// needRules checks that the schema is in force. Its creates outlast the seconds in which Kubernetes delays those of a new kind.
func (t *turn) needRules(ctx context.Context) error {
	if err := t.fill(ctx, fixture.Services, 0); err != nil {
		return err
	}
	if answer := fmt.Sprint(t.plane().CreateIn(fixture.BrokenServices(), 0)); !strings.Contains(answer, fixture.BrokenRule) {
		return fmt.Errorf("expected the refusal %q, and got: %s", fixture.BrokenRule, answer)
	}
	if err := t.createMore(ctx, fixture.Services, t.scale.Of(300, 100)); err != nil {
		return err
	}
	stored, err := t.plane().SpecIn(fixture.Services, 0)
	if err != nil {
		return err
	}
	return fixture.ExpectDefaults(0, stored)
}

func (t *turn) createMore(ctx context.Context, kind fixture.Kind, n int) error {
	first := t.reserve(kind.Name, n)
	return load.Each(ctx, load.Clients, n, func(i int) error { return t.plane().CreateIn(kind, first+i) })
}

func (t *turn) createUnderRules(ctx context.Context) (float64, error) {
	first := t.counts[fixture.Services.Name]
	return load.RateFor(ctx, t.duration(), func(i int) error { return t.plane().CreateIn(fixture.Services, first+i) })
}

func (t *turn) needDashboards(ctx context.Context) error {
	return t.fill(ctx, fixture.Dashboards, t.scale.Of(500, 50))
}

func (t *turn) largeStatus(ctx context.Context) (float64, error) {
	n := t.counts[fixture.Dashboards.Name]
	rate, err := t.warmRate(ctx, func(i int) error { return t.plane().WriteStatusIn(fixture.Dashboards, i%n, fixture.Status()) })
	if err != nil {
		return 0, err
	}
	return rate, t.expectSpec(fixture.Dashboards, 0)
}

// expectSpec checks that a resource has the spec that it was given.
func (t *turn) expectSpec(kind fixture.Kind, i int) error {
	var given any
	stored, err := t.plane().SpecIn(kind, i)
	if err := errors.Join(err, json.Unmarshal([]byte(kind.Spec(i)), &given)); err != nil {
		return err
	}
	if !reflect.DeepEqual(stored, given) {
		return fmt.Errorf("the spec of %s has changed: %.400s", kind.NameOf(i), fmt.Sprint(stored))
	}
	return nil
}
