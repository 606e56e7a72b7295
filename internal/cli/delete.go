package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/arbor-store/arbor/resource"
)

type deleteOptions struct {
	*selector
	*sources
	all, yes, dryRun, wait, ignoreNotFound bool
	timeout                                time.Duration
}

func (a *app) deleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete (REF... | KIND NAME... | KIND (-l SELECTOR | --under REF | --all) | -f FILE)",
		Short: "Delete resources, with their children and all that they own",
		Long: `Delete resources, with their children and all that they own.

If more would go than you named, it shows what and asks first. Without a terminal that takes --yes.`,
		Example: `  arborctl delete widgets/acme/blue
  arborctl delete organizations/acme --dry-run
  arborctl delete organizations/acme --yes --wait --timeout 2m
  arborctl delete widgets -l env=test`,
		ValidArgsFunction: a.completeKindsOrRefs,
	}
	o := &deleteOptions{selector: a.addSelector(cmd), sources: addSources(cmd)}
	cmd.Flags().BoolVar(&o.all, "all", false, "every resource of the kind")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "show what would go, and delete nothing")
	cmd.Flags().BoolVar(&o.ignoreNotFound, "ignore-not-found", false, "pass over what does not exist")
	cmd.Flags().BoolVar(&o.wait, "wait", false, "wait until they are gone, showing progress")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 0, "wait, but give up after this `DURATION`; the deletion goes on")
	cmd.RunE = a.connected(func(ctx context.Context, args []string) error {
		targets, err := a.deleteTargets(ctx, args, o)
		if err != nil {
			return err
		}
		if len(targets) == 0 {
			a.log.linef("No resources found.")
			return nil
		}
		if err := a.confirmDeletion(ctx, targets, o); err != nil {
			return err
		}
		return a.delete(ctx, targets, o)
	})
	return cmd
}

func (o *deleteOptions) filtered() bool { return o.all || o.given() }

func (a *app) deleteTargets(ctx context.Context, args []string, o *deleteOptions) (targets []*resource.Resource, err error) {
	var refs []string
	switch {
	case len(o.files) > 0 && (len(args) > 0 || o.filtered()):
		return nil, failf(exitUsage, "give either -f, or names or filters")
	case len(o.files) > 0:
		refs, err = a.refsInFiles(ctx, o.sources)
	case len(args) == 0 || namesKinds(args) && !o.filtered():
		return nil, failf(exitUsage, "say what to delete: a resource such as widgets/acme/blue, a kind with -l, --under or --all, or -f")
	case namesKinds(args):
		return a.collect(ctx, args, o.selector)
	case o.filtered():
		return nil, errNamesAndFilters
	default:
		refs, err = a.refs(ctx, args)
	}
	if err != nil {
		return nil, err
	}
	for _, ref := range refs {
		if r, err := a.client.Get(ctx, ref); err == nil {
			targets = append(targets, r)
		} else if !o.ignoreNotFound || !errors.Is(err, resource.NotFound) {
			return nil, err
		}
	}
	return targets, nil
}

// refsInFiles reverses the order of apply, so that instances go before their definitions.
func (a *app) refsInFiles(ctx context.Context, from *sources) (refs []string, err error) {
	steps, err := a.plan(ctx, from)
	for _, step := range slices.Backward(steps) {
		if step.Input.UID != "" {
			refs = append(refs, step.Input.UID)
		} else if !step.Auxiliary {
			refs = append(refs, step.Path)
		}
	}
	return refs, err
}

func (a *app) confirmDeletion(ctx context.Context, targets []*resource.Resource, o *deleteOptions) error {
	to, ask := a.log, o.filtered()
	if o.dryRun {
		to = a.out
	}
	for _, r := range targets {
		p, err := a.preview(ctx, r)
		if errors.Is(err, resource.NotFound) {
			continue
		} else if err != nil {
			return err
		}
		if p.TotalCount+p.HiddenCount > 0 {
			ask = true
			p.print(to, r)
		} else if o.filtered() && !o.yes && !o.dryRun {
			to.linef("Deleting %s deletes nothing else.", r.Path)
		}
	}
	if !ask || o.yes || o.dryRun {
		return nil
	}
	if len(targets) == 1 {
		return a.confirm(ctx, "Delete "+targets[0].Path+"?")
	}
	return a.confirm(ctx, fmt.Sprintf("Delete these %d?", len(targets)))
}

// delete addresses each target by uid, so that a newer resource at the same path is safe.
func (a *app) delete(ctx context.Context, targets []*resource.Resource, o *deleteOptions) error {
	var tombstones []*resource.Resource
	for _, r := range targets {
		result, err := a.client.Delete(ctx, resource.DeleteInput{Ref: r.Ref()}, dryRunIf(o.dryRun)...)
		switch {
		case errors.Is(err, resource.NotFound):
			a.out.linef("%s already gone", r.Path)
		case err != nil:
			return err
		case result.After == nil:
			a.out.linef("%s deleted%s", r.Path, dryRunNote(o.dryRun))
		default:
			a.out.linef("%s marked for deletion%s", r.Path, dryRunNote(o.dryRun))
			tombstones = append(tombstones, r)
		}
	}
	if o.dryRun || !o.wait && o.timeout == 0 {
		return nil
	}
	return a.awaitAll(ctx, tombstones, o.timeout)
}
