package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/arbor-store/arbor/resource"
)

func (a *app) kindsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "kinds [KIND[,KIND]]", Aliases: []string{"api-resources"},
		Short: "List the kinds of resource",
		Example: `  arborctl kinds
  arborctl kinds widgets -o yaml   # with its schemas`,
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeKinds,
	}
	format := addFormat(cmd, formatTable, formatJSON, formatYAML, formatName)
	cmd.RunE = a.connected(func(ctx context.Context, args []string) error {
		kinds, err := a.registered(ctx)
		if err != nil {
			return err
		}
		filter, err := a.filter(ctx, &selector{}, args)
		if err != nil {
			return err
		}
		return a.printKinds(format, slices.DeleteFunc(slices.Clone(kinds), func(k resource.DefinitionSpec) bool {
			return filter.Kinds != nil && !slices.Contains(filter.Kinds, k.Plural)
		}))
	})
	return cmd
}

func (a *app) printKinds(format *format, kinds []resource.DefinitionSpec) error {
	if format.isData() {
		return encodeAll(a.newEncoder(format, true), kinds)
	}
	rows := newTable(a.out, "PLURAL", "KIND", "GROUP", "VERSIONS", "PARENT", "CONTROLLERS")
	for _, k := range kinds {
		if format.name == formatName {
			a.out.linef("%s", k.Plural)
		} else {
			rows.row(k.Plural, k.Kind, k.Group, versionList(k.Versions), cmp.Or(k.ParentKind().Kind, "-"), strings.Join(k.AllowedStatusControllerIDs, ","))
		}
	}
	rows.flush()
	return nil
}

func versionList(versions []resource.Version) string {
	var names []string
	for _, v := range versions {
		name := v.Name
		if v.Storage && len(versions) > 1 {
			name += "(storage)"
		}
		if !v.Served {
			name += "(unserved)"
		}
		names = append(names, name)
	}
	return strings.Join(names, ",")
}
