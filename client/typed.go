package client

import (
	"context"
	"iter"
	"slices"

	"github.com/arbor-store/arbor/resource"
)

// Typed reads and writes one version of one kind, with specs as Go values. A resource of another
// kind, or stored at a version that does not convert to this one, is a resource.Invalid error, since its spec has another shape.
type Typed[Spec any] struct {
	client           *Client
	apiVersion, kind string
}

// For returns the typed client of a kind, as in For[WidgetSpec](c, "example.dev/v1", "Widget").
func For[Spec any](c *Client, apiVersion, kind string) Typed[Spec] {
	return Typed[Spec]{client: c.At(apiVersion), apiVersion: apiVersion, kind: kind}
}

// Get is Client.Get.
func (t Typed[Spec]) Get(ctx context.Context, ref string) (*Object[Spec], error) {
	return t.decode(t.client.Get(ctx, ref))
}

// List is Client.List, with the filter's Kinds set to this kind, and pointers that are for this version. The loop
// may go on past an error about one resource's spec.
func (t Typed[Spec]) List(ctx context.Context, filter resource.Filter, options ...ListOption) iter.Seq2[*Object[Spec], error] {
	return func(yield func(*Object[Spec], error) bool) {
		plural, err := t.plural(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		filter := filter
		filter.Kinds = []string{plural}
		for r, err := range t.client.List(ctx, filter, options...) {
			if !yield(t.decode(r, err)) {
				return
			}
		}
	}
}

// Create is Client.Create, and fills in the input's APIVersion, Kind and Spec.
func (t Typed[Spec]) Create(ctx context.Context, input resource.CreateInput, spec Spec, options ...WriteOption) (*Object[Spec], error) {
	if err := t.fill(&input, spec); err != nil {
		return nil, err
	}
	return t.written(t.client.Create(ctx, input, options...))
}

// Apply is Create, but updates the resource if it exists. The spec is replaced whole.
func (t Typed[Spec]) Apply(ctx context.Context, input resource.CreateInput, spec Spec, options ...WriteOption) (*Object[Spec], error) {
	if err := t.fill(&input, spec); err != nil {
		return nil, err
	}
	return t.written(t.client.Apply(ctx, resource.ApplyInput{CreateInput: input}, options...))
}

// Update writes back an object's spec, labels, annotations, owners and protection, by uid, if its revision is
// still current. Members of the stored spec that Spec has no field for are kept. Editing an array's
// item that has such a member is a resource.Invalid error.
func (t Typed[Spec]) Update(ctx context.Context, o *Object[Spec], options ...WriteOption) (*Object[Spec], error) {
	if err := t.checkVersion(o.Resource); err != nil {
		return nil, err
	}
	r, err := o.edited()
	if err != nil {
		return nil, err
	}
	return t.written(t.client.Update(ctx, updateOf(r), options...))
}

// Modify is Client.Modify, and keeps what Update keeps.
func (t Typed[Spec]) Modify(ctx context.Context, ref string, change func(*Object[Spec]) error, options ...WriteOption) (*Object[Spec], error) {
	return t.written(t.client.Modify(ctx, ref, func(r *resource.Resource) error {
		o, err := t.decode(r, nil)
		if err != nil {
			return err
		}
		if err := change(o); err != nil {
			return err
		}
		edited, err := o.edited()
		if err == nil {
			*r = *edited
		}
		return err
	}, options...))
}

// plural is needed because two groups may use one kind name.
func (t Typed[Spec]) plural(ctx context.Context) (string, error) {
	kinds, err := fetch[[]resource.DefinitionSpec](ctx, t.client, request{Query: `query Plurals { it: kinds { group kind plural } }`})
	if err != nil {
		return "", err
	}
	want := resource.GroupKindOf(t.apiVersion, t.kind)
	if i := slices.IndexFunc(kinds, func(k resource.DefinitionSpec) bool { return k.GroupKind() == want }); i >= 0 {
		return kinds[i].Plural, nil
	}
	return "", notRegistered(want.String())
}

func (t Typed[Spec]) fill(input *resource.CreateInput, spec Spec) (err error) {
	input.APIVersion, input.Kind = t.apiVersion, t.kind
	input.Spec, err = encode(spec)
	return err
}

func (t Typed[Spec]) written(result resource.Result, err error) (*Object[Spec], error) {
	if result.After == nil {
		return nil, err
	}
	return t.decode(result.After, err)
}

func (t Typed[Spec]) decode(r *resource.Resource, err error) (*Object[Spec], error) {
	if err != nil {
		return nil, err
	}
	if err := t.checkVersion(r); err != nil {
		return nil, err
	}
	return Decode[Spec](r)
}

func (t Typed[Spec]) checkVersion(r *resource.Resource) error {
	if r.APIVersion != t.apiVersion || r.Kind != t.kind {
		return resource.Errorf(resource.Invalid, "%s is stored as %s %s, not %s %s", r.Path, r.APIVersion, r.Kind, t.apiVersion, t.kind)
	}
	return nil
}
