package store

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/arbor-store/arbor/resource"
)

// ownerInput is a parsed resource.OwnerReferenceInput.
type ownerInput struct {
	ref resource.Ref
	// claims is the identity that the caller gave, if it gave one and not a ref.
	claims   *resource.Identity
	blocking bool
	at       string
}

func newOwnerInputs(inputs []resource.OwnerReferenceInput) ([]ownerInput, error) {
	if err := resource.CheckLimit("owner references on one resource", len(inputs), resource.MaxEntries); err != nil || inputs == nil {
		return nil, err
	}
	owners := make([]ownerInput, len(inputs))
	for i, in := range inputs {
		var err error
		if owners[i], err = newOwnerInput(in, "/metadata/ownerReferences/"+strconv.Itoa(i)); err != nil {
			return nil, err
		}
	}
	return owners, nil
}

func newOwnerInput(in resource.OwnerReferenceInput, at string) (owner ownerInput, err error) {
	owner = ownerInput{blocking: in.BlockOwnerDeletion, at: at}
	identity := []string{in.APIVersion, in.Kind, in.Name, in.UID}
	switch {
	case in.Ref != "" && strings.Join(identity, "") == "":
		owner.ref, err = resource.ParseRef(in.Ref, at+"/ref")
	case in.Ref == "" && !slices.Contains(identity, ""):
		if owner.ref.UID, err = uuid.Parse(in.UID); err != nil {
			return owner, resource.Invalidf(at+"/uid", "%.80q is not a uid", in.UID)
		}
		owner.claims = &resource.Identity{UID: owner.ref.UID, APIVersion: in.APIVersion, Kind: in.Kind, Name: in.Name}
	default:
		err = resource.Invalidf(at, "give either ref, or all of apiVersion, kind, name and uid")
	}
	return owner, err
}

// admitOwners returns next's owner references. Only those that are new, or newly blocking, need a
// live owner, so that a controller can always write back what it read.
func (t *tx) admitOwners(ctx context.Context, actor resource.Actor, before, next *row, inputs []ownerInput) ([]resource.OwnerReference, error) {
	if len(inputs) > 0 && next.GroupKind().Group == resource.BuiltInGroup {
		return nil, resource.Invalidf("/metadata/ownerReferences", "%s cannot have owners, because a cascade would bypass the checks on deleting them", next.Plural())
	}
	refs := make([]resource.OwnerReference, 0, len(inputs))
	var added []ownerInput
	for _, in := range inputs {
		ref, isNew, err := t.admitOwner(ctx, actor, next, in)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(refs, func(earlier resource.OwnerReference) bool { return earlier.UID == ref.UID }) {
			return nil, resource.Invalidf(in.at, "names the owner %s a second time", ref.Name)
		}
		refs = append(refs, ref)
		if isNew {
			in.ref = resource.Ref{UID: ref.UID}
			added = append(added, in)
		}
	}
	if before == nil || len(added) == 0 {
		return refs, nil
	}
	if err := t.rights(actor).checkBelow("give an owner to", before.lineage); err != nil {
		return nil, err
	}
	return refs, t.checkCycles(ctx, t.rights(actor), before, added)
}

func (t *tx) admitOwner(ctx context.Context, actor resource.Actor, dependent *row, in ownerInput) (_ resource.OwnerReference, isNew bool, _ error) {
	owner, err := t.resolve(ctx, actor, in.ref, needAttach, in.at+"/ref")
	if err != nil && !errors.Is(err, resource.NotFound) {
		return resource.OwnerReference{}, false, err
	}
	uid := in.ref.UID
	if owner != nil {
		uid = owner.UID
	}
	ref, repeated := dependent.OwnerReference(uid)
	needsLiveOwner := !repeated || in.blocking && !ref.BlockOwnerDeletion
	if owner != nil && !repeated {
		ref.Identity = owner.Identity()
	}
	switch {
	case needsLiveOwner && owner == nil:
		return ref, false, resource.Invalidf(in.at, "the owner %s does not exist", in.ref)
	case in.claims != nil && (in.claims.Name != ref.Name || resource.GroupKindOf(in.claims.APIVersion, in.claims.Kind) != resource.GroupKindOf(ref.APIVersion, ref.Kind)):
		return ref, false, resource.Invalidf(in.at, "the uid %s is that of the %s %s, which the other fields do not match", uid, resource.GroupKindOf(ref.APIVersion, ref.Kind), ref.Name)
	case needsLiveOwner && owner.Deleting():
		return ref, false, resource.Errorf(resource.Terminating, "%s is being deleted, and cannot become an owner of %s, or wait for it", owner.Path, dependent.Path)
	}
	if ref.BlockOwnerDeletion = in.blocking; needsLiveOwner && in.blocking {
		return ref, !repeated, t.rights(actor).checkBlocking(owner.lineage)
	}
	return ref, !repeated, nil
}

// checkCycles walks up from the new owners, over parents and owners, and refuses to reach dependent.
func (t *tx) checkCycles(ctx context.Context, a rights, dependent *row, added []ownerInput) error {
	if !t.graphLock {
		return errNeedsGraphLock
	}
	above := map[uuid.UUID][]uuid.UUID{}
	paths := map[uuid.UUID]string{}
	err := t.query(ctx, func() {
		t.queueRows(`
			WITH RECURSIVE reached (uid, lineage, above) AS (
				SELECT NULL::uuid, '' COLLATE "C", $1::uuid[]
				UNION
				SELECT r.uid, r.lineage, array_remove(r.parent_uid || ARRAY(
					SELECT (ref ->> 'uid')::uuid FROM jsonb_array_elements(r.owner_references) ref), NULL)
				FROM reached, unnest(reached.above) next (uid),
				LATERAL (SELECT * FROM resource_store.resources WHERE uid = next.uid OFFSET 0) r
			)
			SELECT uid, lineage, above FROM reached WHERE uid IS NOT NULL`,
			[]any{column(column(added, func(in ownerInput) uuid.UUID { return in.ref.UID }), pgUID)}, func(rows pgx.Rows) error {
				var uid uuid.UUID
				var l string
				var next []uuid.UUID
				err := rows.Scan(&uid, &l, &next)
				if above[uid], paths[uid] = next, "(hidden)"; a.reads(lineage(l)) {
					paths[uid] = lineage(l).path()
				}
				return err
			})
	})
	if _, reached := above[dependent.UID]; err != nil || !reached {
		return err
	}
	for _, in := range added {
		if route := shortestRoute(above, in.ref.UID, dependent.UID); route != nil {
			// A run of hidden resources shows as one, which keeps their number hidden too.
			loop := slices.Compact(column(route, func(uid uuid.UUID) string { return paths[uid] }))
			return resource.Invalidf(in.at, "would close a cycle, where each depends on the next: %s -> %s", dependent.Path, strings.Join(loop, " -> "))
		}
	}
	return nil
}

// shortestRoute returns the nodes from one to another, both included, or nil if there is no way.
func shortestRoute(edges map[uuid.UUID][]uuid.UUID, from, to uuid.UUID) []uuid.UUID {
	cameFrom := map[uuid.UUID]uuid.UUID{from: from}
	for queue := []uuid.UUID{from}; len(queue) > 0; queue = queue[1:] {
		for _, next := range edges[queue[0]] {
			if _, seen := cameFrom[next]; !seen {
				cameFrom[next], queue = queue[0], append(queue, next)
			}
		}
	}
	if _, reached := cameFrom[to]; !reached {
		return nil
	}
	route := []uuid.UUID{to}
	for at := to; at != from; at = cameFrom[at] {
		route = append(route, cameFrom[at])
	}
	slices.Reverse(route)
	return route
}
