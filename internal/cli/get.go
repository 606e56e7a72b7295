package cli

import (
	"context"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/arbor-store/arbor/client"
	"github.com/arbor-store/arbor/resource"
)

type getOptions struct {
	*selector
	*query
	format     *format
	watch      bool
	apiVersion string
}

func (a *app) getCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get [KIND[,KIND] | KIND NAME... | REF...]",
		Short: "List or show resources",
		Example: `  arborctl get widgets -l env=prod --under organizations/acme
  arborctl get widgets/acme/blue -o yaml
  arborctl get --health failed,progressing
  arborctl get widgets --stored-at example.dev/v1 -o name
  arborctl get widgets --api-version example.dev/v1 -o yaml
  arborctl get widgets --where 'spec.size>3' --sort-by -spec.size --limit 10
  arborctl get widgets --group-by spec.color
  arborctl get widgets -o jsonpath='{.items[*].spec.color}'
  arborctl get widgets,gadgets -w`,
		ValidArgsFunction: a.completeKindsOrRefs,
	}
	o := &getOptions{selector: a.addSelector(cmd), query: addQuery(cmd), format: addFormat(cmd, formatTable, formatJSON, formatYAML, formatName, formatJSONPath)}
	cmd.Flags().StringSliceVar(&o.storedAt, "stored-at", nil, "only what is stored at this `APIVERSION`")
	protected := cmd.Flags().Bool("protected", false, "only what is protected, or with =false, what is not")
	health := cmd.Flags().StringSlice("health", nil, "only what is in this `STATE`: "+strings.Join(healthNames, ", "))
	_ = cmd.RegisterFlagCompletionFunc("health", cobra.FixedCompletions(healthNames, cobra.ShellCompDirectiveNoFileComp))
	cmd.Flags().StringVar(&o.apiVersion, "api-version", "", "convert to this `APIVERSION` whatever can be")
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "after listing, print each change until interrupted")
	cmd.RunE = a.connected(func(ctx context.Context, args []string) (err error) {
		if o.health, err = parseHealth(*health); err != nil {
			return err
		}
		if err := o.parse(); err != nil {
			return err
		}
		if err := a.readAt(ctx, o.apiVersion); err != nil {
			return err
		}
		if cmd.Flags().Changed("protected") {
			o.protected = protected
		}
		switch flag := o.firstFlag(); {
		case o.watch && flag != "":
			return failf(exitUsage, "a watch cannot follow %s", flag)
		case o.watch && o.format.name == formatJSONPath:
			return failf(exitUsage, "a watch cannot print -o jsonpath: use -o json")
		case !namesKinds(args) && flag != "":
			return failf(exitUsage, "%s is for a list: give a kind, and no names", flag)
		case o.apiVersion != "" && o.hasPointers() && (len(args) == 0 || strings.Contains(args[0], ",")):
			return failf(exitUsage, "%s with --api-version needs exactly one kind", flag)
		case !namesKinds(args) && o.given():
			return errNamesAndFilters
		case o.watch && o.storedAt != nil:
			return failf(exitUsage, "a watch cannot follow --stored-at")
		case o.watch && o.protected != nil:
			return failf(exitUsage, "a watch cannot follow --protected")
		case o.watch && o.health != nil:
			return failf(exitUsage, "a watch cannot follow --health")
		case o.watch:
			return a.watch(ctx, args, o)
		case o.groupBy != nil:
			return a.printGroups(ctx, args, o)
		default:
			return a.get(ctx, args, o)
		}
	})
	return cmd
}

func (a *app) get(ctx context.Context, args []string, o *getOptions) error {
	single := !namesKinds(args) && (len(args) == 1 || len(args) == 2 && !isRef(args[0]))
	if o.format.name == formatJSONPath {
		chosen, err := a.find(ctx, args, o)
		if err != nil {
			return err
		}
		return a.printTemplate(o.format.template, chosen, single)
	}
	l := a.listingFor(ctx, args, o)
	chosen, err := a.findFor(ctx, l, args, o)
	if err != nil {
		return err
	}
	rows, data := newTable(a.out, l.header()...), a.newEncoder(o.format, !single)
	defer rows.flush()
	found := false
	for r, err := range chosen {
		switch {
		case err != nil:
		case o.format.name == formatTable:
			rows.row(l.cells(r)...)
		case o.format.name == formatName:
			a.out.linef("%s", r.Path)
		default:
			err = data.encode(r.Manifest())
		}
		if err != nil || a.out.err != nil {
			return err
		}
		found = true
	}
	data.close()
	if !found {
		a.log.linef("No resources found.")
	}
	return nil
}

// findFor is find, with health. It reads no specs or statuses if the output needs none.
func (a *app) findFor(ctx context.Context, l listing, args []string, o *getOptions) (iter.Seq2[*assessed, error], error) {
	if namesKinds(args) && o.conditions == nil && o.sortBy == nil && !o.format.isData() && l.kind == nil {
		filter, err := a.filter(ctx, o.selector, args)
		return upTo(o.limit, outline[*assessed](ctx, a, "resources", filter, cellFields)), err
	}
	chosen, err := a.find(ctx, args, o)
	return a.assessEach(ctx, chosen), err
}

// find is choose, with the flags of a query.
func (a *app) find(ctx context.Context, args []string, o *getOptions) (iter.Seq2[*resource.Resource, error], error) {
	if o.firstFlag() == "" {
		return a.choose(ctx, args, o.selector)
	}
	filter, err := a.filter(ctx, o.selector, args)
	return upTo(o.limit, a.client.List(ctx, filter, client.SortBy(o.sorts...), client.PageSize(o.pageSize()))), err
}

// upTo ends a list at a limit, unless that is 0.
func upTo[T any](limit uint, list iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var n uint
		for item, err := range list {
			n++
			if !yield(item, err) || n == limit {
				return
			}
		}
	}
}
