package upgrade

import (
	"context"
	"errors"
	"fmt"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/postgres"
)

// stock is what the database holds in the first format.
type stock struct{ resources, tombstones, failed, records, megabytes int }

const megabytesOnDisk = `SELECT pg_database_size(current_database()) / 1000000`

func takeStock(ctx context.Context, url string) (s stock, _ error) {
	const resources = `SELECT count(*) FROM resource_store.resources`
	for figure, query := range map[*int]string{
		&s.resources:  resources,
		&s.tombstones: resources + ` WHERE deletion_timestamp IS NOT NULL`,
		&s.failed:     resources + ` WHERE deletion_timestamp IS NULL AND status @? '$.controllers.*.conditions[*] ? (@.type == "Stalled")'`,
		&s.records:    `SELECT count(*) FROM resource_store.changes`,
		&s.megabytes:  megabytesOnDisk,
	} {
		n, err := postgres.Number(ctx, url, query)
		if err != nil {
			return s, err
		}
		*figure = int(n)
	}
	return s, nil
}

// These are among what fill.sql makes.
const (
	large, keysOfLarge = "gadgets/org-1/widget-6/gadget-500", 2500
	small              = "gadgets/org-1/widget-6/gadget-104"
	gone               = "gadgets/org-1/widget-2/gadget-10000"
	stuck              = "widgets/org-1/widget-1"
)

// check asks the API for all that was there, and then writes.
func (s stock) check(c arbor.Client) error {
	of := func(ref, selection string, checks ...load.Check) error {
		return c.Query(fmt.Sprintf(`{ resource(ref: %q) { %s } }`, ref, selection), checks...)
	}
	const versions = `manifest history { nodes { resource { manifest } } }`
	return errors.Join(
		c.ExpectCount(`{}`, s.resources),
		c.ExpectCount(`{deleting: true}`, s.tombstones),
		c.ExpectCount(`{health: [FAILED]}`, s.failed),
		expectRecords(c, s.records),
		of(large, versions, load.Contains(`"KEY_`, 3*keysOfLarge), load.Contains(`"Running"`, 2)),
		of(small, versions, load.Contains(`checkout:4.104.1"`, 3), load.Contains(`"Running"`, 2)),
		of(stuck, `deletionProgress { state remaining requestedBy }`, load.Contains(`"WAITING_ON_FINALIZERS","remaining":101,"requestedBy":"dev"`, 1)),
		c.SetStatus(large, fixture.Status()),
		of(large, versions, load.Contains(`"KEY_`, 4*keysOfLarge)),
		c.Query(fmt.Sprintf(`{ history(filter: {ref: %q}) { nodes { type resource { manifest } } } }`, gone), load.Contains(`"DELETED"`, 1), load.Contains(fixture.SpecKey, 3)),
	)
}

var historyPage = load.NewOperation(`query($after: String) { history(first: 1000, after: $after) { nodes { type } pageInfo { hasNextPage endCursor } } }`)

func expectRecords(c arbor.Client, want int) error {
	got := 0
	for variables := `{}`; variables != ""; {
		var page struct {
			Data struct {
				History struct {
					Nodes    []struct{}
					PageInfo struct {
						HasNextPage bool
						EndCursor   string
					}
				}
			}
		}
		if err := c.Send(historyPage.With(variables), load.Contains(`"errors"`, 0), load.Into(&page)); err != nil {
			return err
		}
		got, variables = got+len(page.Data.History.Nodes), ""
		if info := page.Data.History.PageInfo; info.HasNextPage {
			variables = fmt.Sprintf(`{"after":%q}`, info.EndCursor)
		}
	}
	if got != want {
		return fmt.Errorf("history has %d records, and had %d", got, want)
	}
	return nil
}
