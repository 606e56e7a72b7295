package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/arbor-store/arbor/resource"
)

// schemaCheck is what the server has said of so many of an export's resources.
type schemaCheck struct {
	resources int
	warnings  []string
}

// startChecks has the server look for specs that their schema has since come to reject, which no server would take, while the
// export is being written. Only an operator can find out.
func (e *exporter) startChecks(ctx context.Context) <-chan schemaCheck {
	paths := map[string][]string{}
	for _, r := range e.listed {
		paths[r.Plural()] = append(paths[r.Plural()], r.Path)
	}
	// It has room for every page, so the checks never wait for their reader.
	checks := make(chan schemaCheck, len(paths)+len(e.listed)/resource.MaxPageSize)
	go func() {
		defer close(checks)
		e.checkSchemas(ctx, paths, checks)
	}()
	return checks
}

func (e *exporter) reportChecks(checks <-chan schemaCheck) {
	bar := e.startProgress("checked", len(e.listed))
	defer bar.clear()
	for check := range checks {
		for _, warning := range check.warnings {
			e.log.linef("warning: %s", warning)
		}
		bar.set(bar.done + check.resources)
	}
}

func (e *exporter) checkSchemas(ctx context.Context, paths map[string][]string, checks chan<- schemaCheck) {
	for _, plural := range slices.Sorted(maps.Keys(paths)) {
		for some := range slices.Chunk(paths[plural], resource.MaxPageSize) {
			warnings, err := e.checkSchemasOf(ctx, plural, some)
			if ctx.Err() != nil || errors.Is(err, resource.Forbidden) {
				return
			}
			if err != nil {
				checks <- schemaCheck{warnings: append(warnings, fmt.Sprintf("the export is complete, but its %s could not be checked against their schemas: %v", plural, err))}
				break
			}
			checks <- schemaCheck{len(some), warnings}
		}
	}
}

func (e *exporter) checkSchemasOf(ctx context.Context, plural string, paths []string) (warnings []string, _ error) {
	const query = `query($name: String!, $only: [ID!], $first: Int!) { kind(name: $name) {
		versions { rejectedBy(only: $only, first: $first) { resource { uid } violations { path message } } } } }`
	var out struct {
		Kind struct {
			Versions []struct {
				RejectedBy []struct {
					Resource   resource.Identity
					Violations resource.Violations
				}
			}
		}
	}
	err := e.client.Do(ctx, query, map[string]any{"name": plural, "only": paths, "first": len(paths)}, &out)
	for _, version := range out.Kind.Versions {
		for _, rejected := range version.RejectedBy {
			if path, exported := e.paths[rejected.Resource.UID]; exported {
				warnings = append(warnings, fmt.Sprintf("apply will refuse %s, which no longer fits its schema: %v", path, rejected.Violations.Err()))
			}
		}
	}
	return warnings, err
}
