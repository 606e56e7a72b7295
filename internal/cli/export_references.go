package cli

import (
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
)

// usersPerAsk is how many resources have their targets read before the others are looked at again.
const usersPerAsk = 250

// followReferences lists what the listed resources refer to, and what that needs in turn.
func (e *exporter) followReferences(ctx context.Context) error {
	refersTo, err := e.refersTo(ctx)
	if err != nil {
		return err
	}
	isUser := func(r *resource.Resource) bool { return len(refersTo[r.GroupKind()]) > 0 }
	targets, err := e.outlineTargets(ctx, isUser)
	for next := 0; err == nil && next < len(e.listed); {
		var users []*resource.Resource
		for ; next < len(e.listed) && len(users) < usersPerAsk; next++ {
			r := e.listed[next]
			if uids, outlined := targets[r.UID]; isUser(r) && (!outlined || slices.ContainsFunc(uids, e.lacks)) {
				users = append(users, r)
			}
		}
		err = e.visitTargetsOf(ctx, users)
	}
	return err
}

func (e *exporter) lacks(uid uuid.UUID) bool { return e.paths[uid] == "" }

// outlineTargets returns the uids that the users within the filter refer to, with uuid.Nil for one that is gone or hidden.
// That is several times faster than asking about each, and most targets are listed already or shared.
func (e *exporter) outlineTargets(ctx context.Context, isUser func(*resource.Resource) bool) (map[uuid.UUID][]uuid.UUID, error) {
	plurals, targets := map[string]bool{}, map[uuid.UUID][]uuid.UUID{}
	for _, r := range e.listed {
		if e.within != nil && isUser(r) && (e.within.Kinds == nil || slices.Contains(e.within.Kinds, r.Plural())) {
			plurals[r.Plural()] = true
		}
	}
	if len(plurals) == 0 {
		return targets, nil
	}
	type reference struct{ Resource struct{ UID uuid.UUID } }
	type user struct {
		UID        uuid.UUID
		References []reference
	}
	filter := *e.within
	filter.Kinds = slices.Sorted(maps.Keys(plurals))
	for u, err := range outline[user](ctx, e.app, "resources", filter, `uid references { resource { uid } }`) {
		if err != nil {
			return nil, err
		}
		targets[u.UID] = xslices.Map(u.References, func(r reference) uuid.UUID { return r.Resource.UID })
	}
	return targets, nil
}

func (e *exporter) visitTargetsOf(ctx context.Context, users []*resource.Resource) error {
	references, err := e.client.ReferencesOf(ctx, xslices.Map(users, (*resource.Resource).Ref))
	for i := 0; err == nil && i < len(users); i++ {
		err = e.visitTargets(ctx, users[i], references[i])
	}
	return err
}

func (e *exporter) visitTargets(ctx context.Context, r *resource.Resource, references []resource.Reference) error {
	for _, reference := range references {
		if reference.Resource != nil {
			if err := e.visit(ctx, reference.Resource); err != nil {
				return err
			}
		}
		if reference.Resource == nil || e.doomed[reference.Resource.UID] {
			e.log.linef("warning: apply may refuse %s, since what %s names is deleted, or you may not read it", r.Path, reference.Pointer)
		}
	}
	return nil
}
