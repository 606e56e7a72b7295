package compare

import (
	"context"
	"fmt"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/postgres"
)

const reports = 20

// otherTablesSize counts indexes, values stored out of line, and dead rows.
const otherTablesSize = `
	SELECT sum(pg_total_relation_size(oid))::float8 FROM pg_class
	WHERE relnamespace = 'resource_store'::regnamespace AND relkind = 'r' AND relname <> 'resources'`

// needReports gives each report a status, which also waits until the records of their creation are numbered.
func (t *turn) needReports(ctx context.Context) error {
	if err := t.fill(ctx, fixture.Reports, reports); err != nil {
		return err
	}
	return t.writeReports(ctx, reports)
}

// history returns how many bytes each status write adds on disk, outside the table of resources.
func (t *turn) history(ctx context.Context) (float64, error) {
	url, writes := t.system.(*arbor.System).DatabaseURL, t.scale.Of(1000, 200)
	before, err := postgres.Number(ctx, url, otherTablesSize)
	if err != nil {
		return 0, err
	}
	if err := t.writeReports(ctx, writes); err != nil {
		return 0, err
	}
	after, err := postgres.Number(ctx, url, otherTablesSize)
	if err == nil && after <= before {
		err = fmt.Errorf("%d writes took the tables from %.0f bytes to %.0f", writes, before, after)
	}
	return (after - before) / float64(writes), err
}

// writeReports returns once a watcher has every write, and so all are numbered. It writes one at a time, since
// PostgreSQL extends a table by many pages at once when writers contend.
func (t *turn) writeReports(ctx context.Context, n int) error {
	feed := load.Feed{
		Watch: func(ctx context.Context) (load.Stream, error) {
			return t.system.(*arbor.System).Subscribe(ctx, `subscription { watch { type resource { status } } }`)
		},
		Write: func(i int, status string) error { return t.plane().WriteStatusIn(fixture.Reports, i%reports, status) },
	}
	audience, err := feed.Gather(ctx, 1, n)
	if err != nil {
		return err
	}
	defer audience.Close()
	if err := load.Each(ctx, 1, n, audience.Write); err != nil {
		return err
	}
	return load.Each(ctx, 1, n, audience.Await)
}
