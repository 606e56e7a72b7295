package cli

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/arbor-store/arbor/client"
	"github.com/arbor-store/arbor/resource"
)

// registered returns the server's kinds, which it reads once.
func (a *app) registered(ctx context.Context) ([]resource.DefinitionSpec, error) {
	if a.kinds != nil {
		return a.kinds, nil
	}
	kinds, err := a.client.Kinds(ctx)
	for _, kind := range kinds {
		a.kinds = append(a.kinds, kind.DefinitionSpec)
	}
	return a.kinds, err
}

// indexOfKind returns the place of a kind among kinds, or -1.
func indexOfKind(kinds []resource.DefinitionSpec, kind resource.GroupKind) int {
	return slices.IndexFunc(kinds, func(k resource.DefinitionSpec) bool { return k.GroupKind() == kind })
}

// plural resolves widgets, Widget, widget, or one of those followed by .<group>.
func (a *app) plural(ctx context.Context, name string) (string, error) {
	kinds, err := a.registered(ctx)
	if err != nil {
		return "", err
	}
	var matches []string
	for _, k := range kinds {
		if strings.EqualFold(name, k.Plural) || strings.EqualFold(name, k.Name()) {
			return k.Plural, nil
		}
		if strings.EqualFold(name, k.Kind) || strings.EqualFold(name, k.GroupKind().String()) {
			matches = append(matches, k.Plural)
		}
	}
	switch len(matches) {
	case 0:
		return "", failf(exitNotFound, "there is no kind %q: \"arborctl kinds\" lists them", name)
	case 1:
		return matches[0], nil
	default:
		return "", failf(exitUsage, "several groups have a kind %q: say %s", name, strings.Join(matches, " or "))
	}
}

// plurals resolves a list such as widgets,gadget.
func plurals(ctx context.Context, list string, resolve func(context.Context, string) (string, error)) ([]string, error) {
	names := strings.Split(strings.TrimSuffix(list, "/"), ",")
	for i, name := range names {
		var err error
		if names[i], err = resolve(ctx, name); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// pluralEver is plural, but leaves an unknown kind as it is: its definition may be gone.
func (a *app) pluralEver(ctx context.Context, name string) (string, error) {
	plural, err := a.plural(ctx, name)
	if exitStatus(err) == exitNotFound {
		return name, nil
	}
	return plural, err
}

// ref spells a reference as the server does.
func (a *app) ref(ctx context.Context, typed string) (string, error) {
	kind, rest, hasKind := strings.Cut(strings.TrimSuffix(typed, "/"), "/")
	if !hasKind {
		return typed, nil
	}
	plural, err := a.pluralEver(ctx, kind)
	return plural + "/" + rest, err
}

func isRef(arg string) bool {
	_, err := resource.ParseRef(arg, "")
	return err == nil || strings.Contains(strings.TrimSuffix(arg, "/"), "/")
}

// namesKinds tells the arguments "KIND[,KIND]", and none at all, from references.
func namesKinds(args []string) bool { return len(args) == 0 || len(args) == 1 && !isRef(args[0]) }

// refs resolves "REF..." or "KIND NAME...".
func (a *app) refs(ctx context.Context, args []string) ([]string, error) {
	prefix := ""
	if !isRef(args[0]) {
		if prefix, args = strings.TrimSuffix(args[0], "/")+"/", args[1:]; len(args) == 0 {
			return nil, failf(exitUsage, "name a resource, as in widgets/acme/blue or by its uid, and not just %q", strings.TrimSuffix(prefix, "/"))
		}
	}
	refs := slices.Clone(args)
	for i, arg := range args {
		var err error
		if refs[i], err = a.ref(ctx, prefix+arg); err != nil {
			return nil, err
		}
	}
	return refs, nil
}

// oneRef resolves "REF" or "KIND NAME".
func (a *app) oneRef(ctx context.Context, args []string) (string, error) {
	refs, err := a.refs(ctx, args)
	if err != nil {
		return "", err
	}
	if len(refs) > 1 {
		return "", failf(exitUsage, "name one resource, not %d", len(refs))
	}
	return refs[0], nil
}

// one reads the resource that "REF" or "KIND NAME" names.
func (a *app) one(ctx context.Context, args []string) (*resource.Resource, error) {
	ref, err := a.oneRef(ctx, args)
	if err != nil {
		return nil, err
	}
	return a.client.Get(ctx, ref)
}

// pinned is a reference to r that no later resource can take over.
func pinned(r *resource.Resource) string {
	return resource.Ref{Plural: r.Plural(), UID: r.UID}.String()
}

// selector holds the flags that narrow a listing.
type selector struct{ labels, under string }

func (a *app) addSelector(cmd *cobra.Command) *selector {
	s := new(selector)
	cmd.Flags().StringVarP(&s.labels, "selector", "l", "", "only what matches a label `SELECTOR`, such as 'env=prod,tier in (web,api)'")
	a.addRefFlag(cmd, &s.under, "under", "only this `REF` and its descendants")
	return s
}

func (a *app) addRefFlag(cmd *cobra.Command, into *string, name, usage string) {
	cmd.Flags().StringVar(into, name, "", usage)
	_ = cmd.RegisterFlagCompletionFunc(name, func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return a.completeRefs(cmd, nil, typed)
	})
}

func (s *selector) given() bool { return *s != selector{} }

// filter combines a selector with the arguments "[KIND[,KIND]]".
func (a *app) filter(ctx context.Context, s *selector, args []string) (filter resource.Filter, err error) {
	filter.LabelSelector = s.labels
	if filter.Under, err = a.ref(ctx, s.under); err == nil && len(args) > 0 {
		filter.Kinds, err = plurals(ctx, args[0], a.plural)
	}
	return filter, err
}

// each visits what the arguments name: references, or whatever of their kinds matches a filter.
func (a *app) each(ctx context.Context, args []string, s *selector, visit func(*resource.Resource) error) error {
	if namesKinds(args) {
		filter, err := a.filter(ctx, s, args)
		if err != nil {
			return err
		}
		return visitAll(a.list(ctx, filter), visit)
	}
	if s.given() {
		return errNamesAndFilters
	}
	refs, err := a.refs(ctx, args)
	for i := 0; i < len(refs) && err == nil; i++ {
		var r *resource.Resource
		if r, err = a.client.Get(ctx, refs[i]); err == nil {
			err = visit(r)
		}
	}
	return err
}

var errNamesAndFilters = failf(exitUsage, "give either names or filters, not both")

func (a *app) list(ctx context.Context, filter resource.Filter) iter.Seq2[*resource.Resource, error] {
	return a.client.List(ctx, filter, client.PageSize(resource.MaxPageSize))
}

func visitAll(list iter.Seq2[*resource.Resource, error], visit func(*resource.Resource) error) error {
	for r, err := range list {
		if err == nil {
			err = visit(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// collect is each, into a slice.
func (a *app) collect(ctx context.Context, args []string, s *selector) (all []*resource.Resource, err error) {
	err = a.each(ctx, args, s, func(r *resource.Resource) error {
		all = append(all, r)
		return nil
	})
	return all, err
}
