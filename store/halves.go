package store

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/arbor-store/arbor/store/internal/batch"
)

// leastToHalve is how many items of work are worth a second connection.
const leastToHalve = 64

// inHalves does half 0 and half 1 of some work at once, since one statement keeps only one core busy, here or in PostgreSQL.
// A failure of one cancels the other.
func inHalves[T any](ctx context.Context, do func(ctx context.Context, half int) (T, error)) (results [2]T, _ error) {
	both, ctx := errgroup.WithContext(ctx)
	for half := range results {
		both.Go(func() (err error) {
			defer batch.Recover(&err)
			results[half], err = do(ctx, half)
			return err
		})
	}
	err := both.Wait()
	return results, err
}
