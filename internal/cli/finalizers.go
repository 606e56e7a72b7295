package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/arbor-store/arbor/client"
	"github.com/arbor-store/arbor/resource"
)

func (a *app) finalizersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "finalizers REF",
		Short: "List, add or remove finalizers",
		Long:  "List, add or remove finalizers. Removing a controller's finalizer skips the cleanup that it stands for.",
		Example: `  arborctl finalizers widgets/acme/blue
  arborctl finalizers remove widgets/acme/blue controller.example.com/cleanup
  arborctl finalizers remove-all controller.example.com/cleanup --blocking organizations/acme`,
		Args: cobra.RangeArgs(1, 2), ValidArgsFunction: a.completeRefs,
		RunE: a.connected(func(ctx context.Context, args []string) error {
			r, err := a.one(ctx, args)
			if err != nil {
				return err
			}
			for _, finalizer := range r.Finalizers {
				a.out.linef("%s", finalizer)
			}
			return nil
		}),
	}
	cmd.AddCommand(
		a.changeFinalizersCommand("add", "Add finalizers to a resource", func(in *resource.FinalizersInput, names []string) { in.Add = names }),
		a.changeFinalizersCommand("remove", "Remove finalizers from a resource", func(in *resource.FinalizersInput, names []string) { in.Remove = names }),
		a.removeAllCommand())
	return cmd
}

func (a *app) changeFinalizersCommand(verb, short string, set func(*resource.FinalizersInput, []string)) *cobra.Command {
	return &cobra.Command{
		Use: verb + " REF FINALIZER...", Short: short,
		Example: "  arborctl finalizers " + verb + " widgets/acme/blue controller.example.com/cleanup",
		Args:    cobra.MinimumNArgs(2), ValidArgsFunction: a.completeFinalizers,
		RunE: a.connected(func(ctx context.Context, args []string) (err error) {
			var input resource.FinalizersInput
			if input.Ref, err = a.oneRef(ctx, args[:1]); err != nil {
				return err
			}
			set(&input, args[1:])
			result, err := a.client.UpdateFinalizers(ctx, input)
			if err != nil {
				return err
			}
			return a.printResult(result, nil, false)
		}),
	}
}

func (a *app) completeFinalizers(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return a.completeRefs(cmd, args, typed)
	}
	return a.complete(cmd, typed, func(ctx context.Context) []string {
		if r, err := a.one(ctx, args[:1]); err == nil {
			return resource.ControllerFinalizers(r.Finalizers)
		}
		return nil
	})
}

type removeAllOptions struct {
	*selector
	blocking    string
	dryRun, yes bool
}

func (a *app) removeAllCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-all FINALIZER [KIND[,KIND]]",
		Short: "Take a retired controller's finalizer off every matching resource",
		Long:  "Take a retired controller's finalizer off every matching resource, live or not. It counts them and asks first. Operators only.",
		Example: `  arborctl finalizers remove-all controller.example.com/cleanup --blocking organizations/acme
  arborctl finalizers remove-all controller.example.com/cleanup widgets --dry-run`,
		Args: cobra.RangeArgs(1, 2), ValidArgsFunction: cobra.NoFileCompletions,
	}
	o := &removeAllOptions{selector: a.addSelector(cmd)}
	a.addRefFlag(cmd, &o.blocking, "blocking", "only this `REF` and whatever blocks its deletion")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "only count")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask")
	cmd.RunE = a.connected(func(ctx context.Context, args []string) error {
		filter, err := a.filter(ctx, o.selector, args[1:])
		if err != nil {
			return err
		}
		if filter.Blocking, err = a.ref(ctx, o.blocking); err != nil {
			return err
		}
		return a.removeAll(ctx, args[0], filter, o)
	})
	return cmd
}

func (a *app) removeAll(ctx context.Context, finalizer string, filter resource.Filter, o *removeAllOptions) error {
	found, err := a.client.RemoveFinalizer(ctx, finalizer, filter, client.DryRun)
	if err != nil {
		return err
	}
	total := found.Removed + found.Remaining
	if o.dryRun || total == 0 {
		a.out.linef("%s removed from %s%s", finalizer, count(total, "resource"), dryRunNote(o.dryRun))
		return nil
	}
	if !o.yes {
		a.log.linef("This removes %s from %s, and skips their cleanup by %s.", finalizer, count(total, "resource"), resource.FinalizerController(finalizer))
		if err := a.confirm(ctx, "Remove it?"); err != nil {
			return err
		}
	}
	removed := 0
	// Counting bounds the loop, in case a controller keeps putting its finalizer back.
	for more := true; more && err == nil; {
		var removal resource.FinalizerRemoval
		removal, err = a.client.RemoveFinalizer(ctx, finalizer, filter)
		removed += removal.Removed
		more = removal.Remaining > 0 && removed < total
	}
	a.out.linef("%s removed from %s", finalizer, count(removed, "resource"))
	return err
}
