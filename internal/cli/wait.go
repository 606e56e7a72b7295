package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/arbor-store/arbor/client"
	"github.com/arbor-store/arbor/resource"
)

// goal is what a wait is for.
type goal string

const (
	goalReady   goal = "ready"
	goalDeleted goal = "deleted"
)

var errNegativeTimeout = failf(exitUsage, "--timeout cannot be negative")

func (a *app) waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait (REF... | KIND NAME...)",
		Short: "Wait until resources are ready, or gone",
		Long: `Wait until each resource is ready for its present spec, or is gone.

A wait for ready ends at once if one fails or is deleted. On a failure or a timeout, it prints the root cause.`,
		Example: `  arborctl wait widgets/acme/blue widgets/acme/red --for ready --timeout 5m
  arborctl wait organizations/acme --for deleted`,
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.completeRefs,
	}
	until := cmd.Flags().String("for", string(goalReady), "the `GOAL`: ready or deleted")
	_ = cmd.RegisterFlagCompletionFunc("for", cobra.FixedCompletions([]string{string(goalReady), string(goalDeleted)}, cobra.ShellCompDirectiveNoFileComp))
	timeout := cmd.Flags().Duration("timeout", 0, "give up after this `DURATION`")
	cmd.RunE = a.connected(func(ctx context.Context, args []string) error {
		g := goal(strings.ToLower(*until))
		if g != goalReady && g != goalDeleted {
			return failf(exitUsage, "--for '%s': choose ready or deleted", *until)
		}
		if *timeout < 0 {
			return errNegativeTimeout
		}
		limited, cancel := within(ctx, *timeout)
		defer cancel()
		targets, err := a.findTargets(limited, args, g)
		if err != nil && errors.Is(limited.Err(), context.DeadlineExceeded) {
			return failf(exitTimeout, "the server did not answer within %s", *timeout)
		}
		if err != nil {
			return err
		}
		return a.newWaiter(targets, g).await(ctx, *timeout)
	})
	return cmd
}

// within is context.WithTimeout, where zero is no limit.
func within(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, timeout)
}

// findTargets passes over what is gone already, if that is the goal. A kind that does not exist is more likely a slip.
func (a *app) findTargets(ctx context.Context, args []string, g goal) (targets []*resource.Resource, _ error) {
	refs, err := a.refs(ctx, args)
	if err != nil {
		return nil, err
	}
	found, err := a.glance(ctx, refs)
	if err != nil {
		return nil, err
	}
	for i, r := range found {
		if r != nil {
			targets = append(targets, &r.Resource)
			continue
		}
		if kind, _, isPath := strings.Cut(refs[i], "/"); isPath {
			if _, err := a.plural(ctx, kind); err != nil {
				return nil, err
			}
		}
		if g != goalDeleted {
			return nil, failf(exitNotFound, "%s does not exist", refs[i])
		}
		a.out.linef("%s already gone", refs[i])
	}
	return targets, nil
}

// glance returns the health of each resource, with what identifies it, or nil for one that does not exist.
func (a *app) glance(ctx context.Context, refs []string) ([]*assessed, error) {
	return client.GetEach[*assessed](ctx, a.client, refs, `{ uid path revision generation health { state } }`)
}

// explainTimeout bounds the search for a cause, after the wait itself has ended.
const explainTimeout = 10 * time.Second

// await waits for each target to reach the goal, at its generation or a later one. A timeout of zero is no limit.
func (w *waiter) await(ctx context.Context, timeout time.Duration) error {
	limited, stop := within(ctx, timeout)
	defer stop()
	err := w.run(limited)
	w.bar.clear()
	if err == nil || ctx.Err() != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, explainTimeout)
	defer cancel()
	if w.culprit == nil && errors.Is(limited.Err(), context.DeadlineExceeded) {
		err = w.timedOut(ctx, timeout)
	}
	if w.culprit != nil {
		w.explain(ctx, w.culprit)
	}
	return err
}

// explain logs what why would print. It is an aside to another error, so it returns none.
func (a *app) explain(ctx context.Context, r *resource.Resource) {
	aside := *a
	aside.out = a.log
	r, err := a.client.Get(ctx, r.Ref())
	if err == nil {
		err = aside.why(ctx, r, defaultCauses)
	}
	if err != nil && !errors.Is(err, resource.NotFound) {
		a.log.linef("warning: the cause is not known: %v", err)
	}
}
