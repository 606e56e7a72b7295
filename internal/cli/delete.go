package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/arbor-store/arbor/internal/manifest"
	"github.com/arbor-store/arbor/resource"
)

type deleteOptions struct {
	*selector
	*sources
	all, yes, dryRun, listAll, wait, ignoreNotFound bool
	timeout                                         time.Duration
}

func (a *app) deleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete (REF... | KIND NAME... | KIND (-l SELECTOR | --under REF | --all) | -f FILE)",
		Short: "Delete resources, with their children and all that they own",
		Long: `Delete resources, with their children and all that they own.

If more would go than you named, it shows what and asks first. Without a terminal that takes --yes.
If yet more would go by the time you answer, it shows the difference and asks again.
If any of it is protected, or used by a resource that would stay, it lists those and deletes nothing.`,
		Example: `  arborctl delete widgets/acme/blue
  arborctl delete organizations/acme --dry-run
  arborctl delete organizations/acme --yes --wait --timeout 2m
  arborctl delete widgets -l env=test`,
		ValidArgsFunction: a.completeKindsOrRefs,
	}
	o := &deleteOptions{selector: a.addSelector(cmd), sources: addSources(cmd)}
	a.addParentFlag(cmd, o.sources)
	cmd.Flags().BoolVar(&o.all, "all", false, "every resource of the kind")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "show what would go, and delete nothing")
	cmd.Flags().BoolVar(&o.listAll, "list", false, "name every resource that would go, and not only the first")
	cmd.Flags().BoolVar(&o.ignoreNotFound, "ignore-not-found", false, "pass over what does not exist")
	cmd.Flags().BoolVar(&o.wait, "wait", false, "wait until they are gone, showing progress")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 0, "wait, but give up after this `DURATION`; the deletion goes on")
	cmd.RunE = a.connected(func(ctx context.Context, args []string) error {
		if o.timeout < 0 {
			return errNegativeTimeout
		}
		targets, err := a.deleteTargets(ctx, args, o)
		if err != nil {
			return err
		}
		if len(targets) == 0 {
			a.log.linef("No resources found.")
			return nil
		}
		return a.delete(ctx, targets, o)
	})
	return cmd
}

func (o *deleteOptions) filtered() bool { return o.all || o.given() }

func (a *app) deleteTargets(ctx context.Context, args []string, o *deleteOptions) ([]*resource.Resource, error) {
	switch {
	case len(o.files) > 0 && (len(args) > 0 || o.filtered()):
		return nil, failf(exitUsage, "give either -f, or names or filters")
	case len(o.files) == 0 && o.parent != "":
		return nil, failf(exitUsage, "--parent goes with -f: to choose what lies below a resource, use --under")
	case len(o.files) > 0:
		steps, _, err := a.plan(ctx, o.sources)
		if err != nil {
			return nil, err
		}
		// In the reverse of the order of apply, instances go before their definitions.
		steps = slices.DeleteFunc(steps, func(step manifest.Step) bool { return step.Auxiliary })
		slices.Reverse(steps)
		return findAll(ctx, steps, a.stored, o.ignoreNotFound)
	case len(args) == 0 || namesKinds(args) && !o.filtered():
		return nil, failf(exitUsage, "say what to delete: a resource such as widgets/acme/blue, a kind with -l, --under or --all, or -f")
	case namesKinds(args):
		return a.chooseAll(ctx, args, o.selector)
	case o.filtered():
		return nil, errNamesAndFilters
	default:
		refs, err := a.refs(ctx, args)
		if err != nil {
			return nil, err
		}
		return findAll(ctx, refs, a.client.Get, o.ignoreNotFound)
	}
}

func findAll[Key any](ctx context.Context, keys []Key, find func(context.Context, Key) (*resource.Resource, error), ignoreNotFound bool) (all []*resource.Resource, _ error) {
	for _, key := range keys {
		if r, err := find(ctx, key); err == nil {
			all = append(all, r)
		} else if !ignoreNotFound || !errors.Is(err, resource.NotFound) {
			return nil, err
		}
	}
	return all, nil
}

// stored returns the resource that a document describes. It goes by the server's kinds and not by those
// in the files, since a plural there may belong to another group here.
func (a *app) stored(ctx context.Context, step manifest.Step) (*resource.Resource, error) {
	in := step.Input
	if in.UID != "" {
		return a.client.Get(ctx, in.UID)
	}
	kinds, err := a.registered(ctx)
	if err != nil {
		return nil, err
	}
	i := indexOfKind(kinds, resource.GroupKindOf(in.APIVersion, in.Kind))
	if i < 0 {
		return nil, errUnknownKind(step)
	}
	parent, err := a.pathAt(ctx, in.Parent)
	if err != nil {
		return nil, err
	}
	r, err := a.client.Get(ctx, childPath(kinds[i].Plural, parent, in.Name))
	if err == nil && r.ParentPath != parent {
		return nil, resource.Errorf(resource.NotFound, "%s: %s is under %s, not %s", step.Source.Position(""), r.Path, r.ParentPath, parent)
	}
	return r, err
}
