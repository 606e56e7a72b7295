package store

import (
	"golang.org/x/sync/errgroup"

	"github.com/arbor-store/arbor/store/internal/batch"
)

// leastToHalve is how many lists, or queued tombstones, are worth a second connection.
const leastToHalve = 64

// inHalves does half 0 and half 1 of some work at once, since one statement keeps only one core busy, here or in PostgreSQL.
func inHalves[T any](both *errgroup.Group, do func(half int) (T, error)) (results [2]T, _ error) {
	for half := range results {
		both.Go(func() (err error) {
			defer batch.Recover(&err)
			results[half], err = do(half)
			return err
		})
	}
	err := both.Wait()
	return results, err
}
