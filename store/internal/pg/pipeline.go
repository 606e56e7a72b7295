package pg

import (
	"context"
	"encoding/json"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// Planner settings last for one transaction, so that they hold behind PgBouncer and touch nobody else.
const (
	// FixedPlans is for statements that have one right plan, through an index, whatever the
	// statistics say. A plan cached while the table was tiny must still be right once it has grown.
	// It starts every transaction, and no later setting lets a join keep rows of its inner side: those would be searched from their
	// start for each outer row, or be cached in a table that is sized by a guess and cleared at each run.
	FixedPlans = `set_config('plan_cache_mode', 'force_generic_plan', true), set_config('jit', 'off', true),
		set_config('enable_seqscan', 'off', true), set_config('enable_sort', 'off', true),
		set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true),
		set_config('enable_material', 'off', true), set_config('enable_memoize', 'off', true)`
	// FreshPlans is for filtered lists, whose best plan depends on the values.
	FreshPlans = customPlans + `, set_config('enable_sort', 'on', true), set_config('enable_hashjoin', 'on', true)`
	// RangePlans is FreshPlans for a list that an index has in order. Statistics that are behind would
	// have all of it fetched and sorted for each page.
	RangePlans  = customPlans + `, set_config('enable_sort', 'off', true), set_config('enable_hashjoin', 'off', true)`
	customPlans = `set_config('plan_cache_mode', 'force_custom_plan', true)`
)

// Fence ends a subquery that PostgreSQL must plan and run by itself. Merged into the outer query, it could
// be joined in another order, or worked out once for each mention.
const Fence = ` OFFSET 0`

// Pipeline gathers statements to send in one round trip.
type Pipeline struct {
	pool    *Pool
	subject string
	// conn is set in a transaction.
	conn  *connection
	batch pgx.Batch
}

// Queue queues a statement whose rows, if it has any, are of no interest.
func (p *Pipeline) Queue(sql string, args ...any) *pgx.QueuedQuery {
	return p.batch.Queue(sql, args...)
}

// QueueRow queues a statement that returns one row, to be scanned into dest.
func (p *Pipeline) QueueRow(sql string, args []any, dest ...any) {
	p.Queue(sql, args...).QueryRow(func(row pgx.Row) error { return row.Scan(dest...) })
}

// QueueRows queues a statement, and has each called for every row that it returns.
func (p *Pipeline) QueueRows(sql string, args []any, each func(pgx.Rows) error) {
	p.Queue(sql, args...).Query(func(rows pgx.Rows) error {
		for rows.Next() {
			if err := each(rows); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

// Send runs what is queued, and its callbacks.
func (p *Pipeline) Send(ctx context.Context) error {
	batch := p.batch
	p.batch = pgx.Batch{}
	if p.conn != nil {
		return p.conn.SendBatch(ctx, &batch).Close()
	}
	conn, err := p.pool.acquire(ctx, p.subject)
	if err != nil {
		return err
	}
	defer conn.release(ctx)
	return conn.SendBatch(ctx, &batch).Close()
}

// UID spares pgx a detour through text.
func UID(uid uuid.UUID) pgtype.UUID { return pgtype.UUID{Bytes: uid, Valid: true} }

// JSON marshals a value whose type cannot fail to.
func JSON(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}
