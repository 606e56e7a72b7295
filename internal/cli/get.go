package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/arbor-store/arbor/resource"
)

type getOptions struct {
	*selector
	format      *format
	apiVersions []string
	watch       bool
}

func (a *app) getCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get [KIND[,KIND] | KIND NAME... | REF...]",
		Short: "List or show resources",
		Example: `  arborctl get widgets -l env=prod --under organizations/acme
  arborctl get widgets/acme/blue -o yaml
  arborctl get widgets --stored-at example.dev/v1 -o name
  arborctl get widgets,gadgets -w`,
		ValidArgsFunction: a.completeKindsOrRefs,
	}
	o := &getOptions{selector: a.addSelector(cmd), format: addFormat(cmd, formatTable, formatJSON, formatYAML, formatName)}
	cmd.Flags().StringSliceVar(&o.apiVersions, "stored-at", nil, "only what is stored at this `APIVERSION`")
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "after listing, print each change until interrupted")
	cmd.RunE = a.connected(func(ctx context.Context, args []string) error {
		switch {
		case !namesKinds(args) && (o.given() || o.apiVersions != nil):
			return errNamesAndFilters
		case o.watch && o.apiVersions != nil:
			return failf(exitUsage, "a watch cannot follow --stored-at")
		case o.watch:
			return a.watch(ctx, args, o)
		default:
			return a.get(ctx, args, o)
		}
	})
	return cmd
}

var resourceColumns = []string{"PATH", "KIND", "REVISION", "STATE", "AGE", "LABELS"}

// cellFields are what resourceCells needs.
const cellFields = `path kind revision deletionTimestamp createdAt labels`

func resourceCells(r *resource.Resource) []string {
	state := "live"
	if r.Deleting() {
		state = "deleting"
	}
	return []string{r.Path, r.Kind, strconv.FormatInt(r.Revision, 10), state, age(r.CreatedAt), labels.Set(r.Labels).String()}
}

func (a *app) get(ctx context.Context, args []string, o *getOptions) error {
	single := !namesKinds(args) && (len(args) == 1 || len(args) == 2 && !isRef(args[0]))
	rows, data, found := newTable(a.out, resourceColumns...), a.newEncoder(o.format, !single), false
	err := a.eachToGet(ctx, args, o, func(r *resource.Resource) error {
		switch found = true; o.format.name {
		case formatTable:
			rows.row(resourceCells(r)...)
		case formatName:
			a.out.linef("%s", r.Path)
		default:
			return data.encode(r.Manifest())
		}
		return a.out.err
	})
	if rows.flush(); err != nil {
		return err
	}
	if data.close(); !found {
		a.log.linef("No resources found.")
	}
	return nil
}

func (a *app) eachToGet(ctx context.Context, args []string, o *getOptions, visit func(*resource.Resource) error) error {
	if !namesKinds(args) {
		return a.each(ctx, args, o.selector, visit)
	}
	filter, err := a.filter(ctx, o.selector, args)
	if err != nil {
		return err
	}
	if filter.APIVersions = o.apiVersions; o.format.isData() {
		return visitAll(a.list(ctx, filter), visit)
	}
	return visitAll(a.outline(ctx, filter, cellFields), visit)
}
