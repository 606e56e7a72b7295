package store

import (
	"context"
	"slices"

	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/access"
	"github.com/arbor-store/arbor/store/internal/table"
)

// target is the resource that a step acts on, with the revision that the caller expects, if any.
type target struct {
	ref      resource.Ref
	revision *int64
}

func newTarget(ref string, revision *int64) (target, error) {
	parsed, err := resource.ParseRef(ref, "/ref")
	return target{ref: parsed, revision: clone(revision)}, err
}

// clone copies a caller's optional value, which a write may read after the caller has given up.
func clone[T any](value *T) *T {
	if value == nil {
		return nil
	}
	return new(*value)
}

// load is lock for a step that changes the row, and returns that with its content.
func (g target) load(ctx context.Context, t *tx, actor resource.Actor, allowed func(access.Rights, table.Lineage) error) (*table.Row, error) {
	e, err := g.lock(ctx, t, actor, needChange, allowed)
	if err != nil {
		return nil, err
	}
	err = t.loadContent(ctx, e)
	return e.Row, err
}

// stateTarget is the target of a step that leaves the content alone, and so need not load it unless its caller wants it.
type stateTarget struct {
	target
	withoutContent bool
}

// lighten passes WithoutContent on to the steps that can do without.
func lighten(options []WriteOption, steps ...step) {
	for _, one := range steps {
		if g, ok := one.(interface{ forgoContent() }); ok && slices.Contains(options, WithoutContent) {
			g.forgoContent()
		}
	}
}

func (g *stateTarget) forgoContent() { g.withoutContent = true }

func (g *stateTarget) need() need {
	if g.withoutContent {
		return needState
	}
	return needChange
}

func (g *stateTarget) plan(p *plan) { p.claim(g.ref, g.need()) }

// load returns the row with its status, if not more.
func (g *stateTarget) load(ctx context.Context, t *tx, actor resource.Actor, allowed func(access.Rights, table.Lineage) error) (*table.Row, error) {
	e, err := g.lock(ctx, t, actor, g.need(), allowed)
	if err != nil {
		return nil, err
	}
	if g.withoutContent && e.Status != nil {
		return e.Row, t.chargeChange(e)
	}
	err = t.loadContent(ctx, e)
	return e.Row, err
}

// lock returns the target once it has passed allowed, and is at the expected revision.
func (g target) lock(ctx context.Context, t *tx, actor resource.Actor, n need, allowed func(access.Rights, table.Lineage) error) (*entry, error) {
	first := n
	if actor.Role != resource.RoleOperator {
		// Rights are checked before any lock that the plan has not taken already.
		first = needLook
	}
	e, err := t.resolve(ctx, actor, g.ref, first, "/ref")
	if err == nil {
		err = allowed(t.rights(actor), e.Lineage)
	}
	if err == nil && e.has&n != n {
		e, err = t.resolve(ctx, actor, g.ref, n, "/ref")
	}
	if err != nil {
		return nil, err
	}
	return e, checkRevision(e.Row, g.revision)
}

func checkRevision(r *table.Row, expected *int64) error {
	if expected != nil && *expected != r.Revision {
		return conflict(r, "%s is at revision %d, not %d: read it again and retry", r.Path, r.Revision, *expected)
	}
	return nil
}

func conflict(current *table.Row, format string, args ...any) error {
	err := resource.Errorf(resource.Conflict, format, args...)
	err.CurrentRevision = current.Revision
	return err
}
