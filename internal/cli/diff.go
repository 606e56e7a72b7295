package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
)

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff -f FILE...",
		Short: "Show what apply would change",
		Long: `Show what apply would change, given the same flags. It writes nothing, and needs only plan access.

Exit status: 0 if nothing would change, 1 if something would, and more than 1 for any error.`,
		Example: `  arborctl diff -f widgets.yaml
  arborctl diff -R -f manifests/ --parent stages/acme/prod --manager shop --prune`,
	}
	o := a.addApplyOptions(cmd)
	o.dryRun, o.changesOnly = true, true
	run := &applier{app: a, applyOptions: o}
	compare := a.connected(func(ctx context.Context, args []string) error {
		if err := o.take(cmd, args); err != nil {
			return err
		}
		if err := run.run(ctx); err != nil {
			return err
		}
		return a.out.err
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch err := compare(cmd, args); {
		case err == nil && run.differs:
			return &failure{status: exitDiffers}
		case err != nil && exitStatus(err) == exitDiffers:
			return errors.Join(&failure{status: exitDiffFailed}, err)
		default:
			return err
		}
	}
	return cmd
}
