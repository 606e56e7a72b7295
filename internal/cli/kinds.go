package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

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
		filter, err := a.filter(ctx, &selector{}, args)
		if err != nil {
			return err
		}
		fetch := a.client.KindsWithoutSchemas
		if format.isData() {
			fetch = a.client.Kinds
		}
		all, err := fetch(ctx)
		if err != nil {
			return err
		}
		var kinds []resource.DefinitionSpec
		for _, k := range all {
			if filter.Kinds == nil || slices.Contains(filter.Kinds, k.Plural) {
				kinds = append(kinds, k.DefinitionSpec)
			}
		}
		if err := a.printKinds(format, kinds); err != nil || format.name != formatTable {
			return err
		}
		return a.warnOfIgnoredKeywords(ctx, kinds)
	})
	return cmd
}

func (a *app) printKinds(format *format, kinds []resource.DefinitionSpec) error {
	header := []string{"PLURAL", "KIND", "GROUP", "VERSIONS", "PARENT", "CONTROLLERS"}
	return printRecords(a, format, "kinds", kinds, header, func(k resource.DefinitionSpec) []string {
		return []string{k.Plural, k.Kind, k.Group, versionList(k.Versions), cmp.Or(k.ParentKind().Kind, "-"), strings.Join(k.AllowedStatusControllerIDs, ",")}
	})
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

func (a *app) warnOfIgnoredKeywords(ctx context.Context, kinds []resource.DefinitionSpec) error {
	ignored, err := a.client.IgnoredKeywords(ctx)
	for _, k := range kinds {
		for _, keyword := range ignored[k.Plural] {
			a.log.linef("warning: %s: %s is ignored: %s", k.Name(), keyword.Path, keyword.Message)
		}
	}
	return err
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the GraphQL schema, with the types of every kind",
		Example: `  arborctl schema > schema.graphql`,
		Args:    cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.connected(func(ctx context.Context, _ []string) error {
			sdl, err := a.client.Schema(ctx)
			a.out.write(escapeSDL(sdl))
			return err
		}),
	}
}

// escapeSDL keeps the layout, and spells other control characters as a GraphQL string does.
func escapeSDL(sdl string) string {
	var out strings.Builder
	for _, r := range sdl {
		if r == '\n' || r == '\t' || isShown(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
