package store

import (
	"context"

	"github.com/arbor-store/arbor/resource"
)

// WriteOption changes how a write is done.
type WriteOption int

const (
	// DryRun runs every check and keeps nothing.
	DryRun WriteOption = iota + 1
	// WithoutContent says that the caller has no use for the Spec, OtherVersions or Annotations of the result, which may
	// then be nil. A write of a status or of finalizers then costs the same however large those are.
	WithoutContent
)

// step is one write, already checked as far as it can be without the database.
type step interface {
	plan(p *plan)
	run(ctx context.Context, t *tx, actor resource.Actor) (resource.Result, error)
	// light reports whether the step is worth trying in one transaction with other callers' steps. It may
	// yet find that it has more to do than they should wait for, and return errGoAlone.
	light() bool
}

// job is a step and who it is for.
type job struct {
	actor resource.Actor
	step  step
}

// sharedJob is a job, and the turn that it is under.
type sharedJob struct {
	job
	turn turn
}

// write does one step, in a transaction of its own as far as anyone can tell.
func write[Input any, S step](ctx context.Context, s *Store, actor resource.Actor, newStep func(Input) (S, error), input Input, options []WriteOption) (resource.Result, error) {
	if err := actor.Validate(); err != nil {
		return resource.Result{}, err
	}
	one, err := newStep(input)
	if err != nil {
		return resource.Result{}, err
	}
	lighten(options, one)
	var result resource.Result
	w := workOf(ctx, actor, options, func(t *tx) error {
		if err := t.prepare(ctx, job{actor, one}); err != nil {
			return err
		}
		result, err = one.run(ctx, t, actor)
		return err
	})
	if one.light() && !w.dryRun {
		w.share = func() error {
			result, err = s.share(ctx, sharedJob{job{actor, one}, w.turn})
			return err
		}
	}
	if err := s.transact(ctx, w); err != nil {
		return resource.Result{}, err
	}
	return result, nil
}

// prepare locks and loads what the steps will need. Plans depend on the catalog and on where uids lie,
// so while a round trip brings news of those, another makes up the difference.
func (t *tx) prepare(ctx context.Context, jobs ...job) error {
	for round := range 3 {
		p := newPlan(t.catalog)
		p.seen, p.brief = t.byUID, t.shared
		for _, j := range jobs {
			p.rights = t.rights(j.actor)
			j.step.plan(p)
		}
		looking := p.unsure && round == 0
		if looking {
			p.lookOnly()
		}
		if t.narrow(p) && round > 0 {
			break
		}
		if err := t.fetch(ctx, p); err != nil || t.catalog == p.catalog && !looking {
			return err
		}
	}
	return nil
}
