package controller

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/arbor-store/arbor/client"
	"github.com/arbor-store/arbor/internal/xslices"
)

var errNewReferences = errors.New("the kind's references have changed")

// targets is what a kind's specs can refer to.
type targets struct {
	RefersTo []string
	// Rebuilding means that stored references may be yet to be looked up.
	Rebuilding bool
}

func (r *runner[Spec]) targets(ctx context.Context) (targets, error) {
	var out struct{ Kind targets }
	err := r.Client.Do(ctx, `query Targets($name: String!) { kind(name: $name) { refersTo rebuilding } }`, map[string]any{"name": r.plural}, &out)
	return out.Kind, err
}

// awaitNewReferences returns once the watch or the index of uses is out of date, or when ctx ends.
func (r *runner[Spec]) awaitNewReferences(ctx context.Context, known targets) error {
	return wait.PollUntilContextCancel(ctx, kindInterval, false, func(ctx context.Context) (done bool, _ error) {
		now, err := r.targets(ctx)
		if err != nil || now.Rebuilding {
			return false, nil // The watch reports outages.
		}
		if !slices.Equal(now.RefersTo, known.RefersTo) || known.Rebuilding && len(now.RefersTo) > 0 {
			return false, errNewReferences
		}
		return false, nil
	})
}

type reference struct {
	Value    string
	Resource *struct{ UID string }
}

// key is the target's uid. For one that is hidden or gone it is the name, under which it may come into view.
func (r reference) key() string {
	if r.Resource == nil {
		return path.Base(r.Value)
	}
	return r.Resource.UID
}

// noteReferences comes before Reconcile, which so either reads a change to a target or is woken by it.
func (t *turn[Spec]) noteReferences(ctx context.Context, user uuid.UUID) error {
	if t.references == nil {
		return nil
	}
	references, err := t.references.do(ctx, user)
	if err != nil {
		return err
	}
	t.uses.set(user, xslices.Map(references, reference.key))
	if t.mirror.Get(user) == nil {
		t.uses.set(user, nil)
	}
	return nil
}

// readReferences loads none of the targets' content, as Client.ReferencesOf would.
func (t *turn[Spec]) readReferences(ctx context.Context, calls []*call[uuid.UUID, []reference]) {
	refs := xslices.Map(calls, func(c *call[uuid.UUID, []reference]) string { return c.in.String() })
	found, err := client.GetEach[struct{ References []reference }](ctx, t.Client, refs, `{ references { value resource { uid } } }`)
	for i, c := range calls {
		c.err = err
		if err == nil {
			c.out = found[i].References
		}
	}
}
