package cli

import (
	"context"
	"iter"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/arbor-store/arbor/client"
	"github.com/arbor-store/arbor/internal/manifest"
	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
)

type historyOptions struct {
	format       *format
	under, actor string
	since        time.Duration
	limit        uint
}

func (a *app) historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history [KIND[,KIND] | REF]",
		Short: "List recorded changes, newest first",
		Long:  "List recorded changes, newest first. A path matches every resource that ever had it, gone or not.",
		Example: `  arborctl history widgets/acme/blue -o diff
  arborctl history --under organizations/acme --since 1h --actor ops@example.com`,
		Args: cobra.MaximumNArgs(2), ValidArgsFunction: a.completeKindsOrRefs,
	}
	o := &historyOptions{format: addFormat(cmd, formatTable, formatDiff, formatJSON, formatYAML)}
	a.addRefFlag(cmd, &o.under, "under", "only this `REF` and its descendants")
	cmd.Flags().StringVar(&o.actor, "actor", "", "only what this `SUBJECT` did, or caused by deleting")
	cmd.Flags().DurationVar(&o.since, "since", 0, "only the last `DURATION`, such as 90m")
	cmd.Flags().UintVar(&o.limit, "limit", 100, "at most `N` changes, or 0 for all")
	cmd.RunE = a.connected(func(ctx context.Context, args []string) error {
		filter, err := a.historyFilter(ctx, args, o)
		if err != nil {
			return err
		}
		return a.history(ctx, filter, o)
	})
	return cmd
}

func (a *app) historyFilter(ctx context.Context, args []string, o *historyOptions) (filter resource.HistoryFilter, err error) {
	filter.Actor = o.actor
	if o.since != 0 {
		filter.Since = new(time.Now().Add(-o.since))
	}
	if filter.Under, err = a.ref(ctx, o.under); err != nil || len(args) == 0 {
		return filter, err
	}
	if namesKinds(args) {
		filter.Kinds, err = plurals(ctx, args[0], a.pluralEver)
	} else {
		filter.Ref, err = a.oneRef(ctx, args)
	}
	return filter, err
}

func (a *app) history(ctx context.Context, filter resource.HistoryFilter, o *historyOptions) error {
	var changes []resource.Change
	var options []client.ListOption
	if o.limit > 0 && o.limit < resource.MaxPageSize {
		options = append(options, client.PageSize(int(o.limit)+1))
	}
	shown := 0
	for change, err := range a.changes(ctx, filter, o, options) {
		if err != nil {
			return err
		}
		// The one past the limit shows that there are more, and gives the last diff its base.
		changes = append(changes, *change)
		if o.limit > 0 && uint(len(changes)) > o.limit {
			defer a.log.linef("There are older changes: --limit 0 shows all.")
			break
		}
		shown++
	}
	if shown == 0 {
		a.log.linef("No changes found.")
	}
	switch o.format.name {
	case formatDiff:
		return a.printChangeDiffs(changes[:shown], changes)
	case formatTable:
		rows := newTable(a.out, "TIME", "CHANGE", "PATH", "REVISION", "BY")
		for _, c := range changes[:shown] {
			rows.row(c.At.Local().Format(time.RFC3339), words(c.Type), c.Resource.Path, strconv.FormatInt(c.Resource.Revision, 10), author(c))
		}
		rows.flush()
		return nil
	default:
		return encodeAll(a.newEncoder(o.format, true), xslices.Map(changes[:shown], recordOf))
	}
}

// changes reads no manifests for a table.
func (a *app) changes(ctx context.Context, filter resource.HistoryFilter, o *historyOptions, options []client.ListOption) iter.Seq2[*resource.Change, error] {
	if o.format.name != formatTable {
		return a.client.History(ctx, filter, options...)
	}
	const query = `query($filter: HistoryFilter, $first: Int!, $after: String) { page: history(filter: $filter, first: $first, after: $after) {
		nodes { type at actor resource { path revision } cascade { requestedBy origin { kind name } } } pageInfo { hasNextPage endCursor } } }`
	return client.Pages[*resource.Change](ctx, a.client, query, map[string]any{"filter": filter}, options...)
}

// record is a change with its resource as a manifest.
type record struct {
	resource.Change
	Resource resource.Manifest `json:"resource"`
}

func recordOf(c resource.Change) record { return record{c, c.Resource.Manifest()} }

func author(c resource.Change) string {
	if c.Cascade == nil || c.Cascade.Origin == nil || c.Cascade.RequestedBy == nil {
		return c.Actor
	}
	return *c.Cascade.RequestedBy + ", by deleting " + c.Cascade.Origin.Kind + " " + c.Cascade.Origin.Name
}

func (a *app) printChangeDiffs(shown, known []resource.Change) error {
	type revision struct {
		uid    uuid.UUID
		number int64
	}
	states := map[revision][]byte{}
	for _, c := range known {
		text, err := sortedYAML(stateOf(c.Resource))
		if err != nil {
			return err
		}
		states[revision{c.Resource.UID, c.Resource.Revision}] = text
	}
	for _, c := range shown {
		r := c.Resource
		a.out.linef("# %s revision %d: %s at %s by %s", r.Path, r.Revision, words(c.Type), c.At.Local().Format(time.RFC3339), author(c))
		before, after := states[revision{r.UID, r.Revision - 1}], states[revision{r.UID, r.Revision}]
		if c.Type == resource.ChangeDeleted {
			before, after = after, nil
		}
		if before == nil && c.Type != resource.ChangeCreated {
			a.out.linef("# No diff: revision %d is not in this listing.", r.Revision-1)
		} else {
			a.printTextDiff(r.Path, before, after)
		}
	}
	return nil
}

// stateOf leaves out the fields that move with every change.
func stateOf(r *resource.Resource) any {
	authored := manifest.Authored(r.Manifest(), nil)
	authored.Metadata.Finalizers = r.Finalizers
	return struct {
		manifest.Portable
		DeletionTimestamp *time.Time `json:"deletionTimestamp,omitempty"`
		Status            any        `json:"status"`
	}{authored, r.DeletionTimestamp, r.Status}
}
