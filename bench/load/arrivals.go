package load

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// Connections is how many requests may be in flight when they arrive on a schedule.
const Connections = 64

// Arrive makes n requests on a schedule that does not wait for answers, and returns the milliseconds from when each was due
// until it was answered. So a wait for a connection counts. The gaps are those of a Poisson process, and the same on every call.
func Arrive(ctx context.Context, n int, perSecond float64, request func(i int) error) ([]float64, error) {
	due, times := schedule(n, perSecond), make([]float64, n)
	err := Each(ctx, Connections, n, func(i int) error {
		if err := Sleep(ctx, time.Until(due[i])); err != nil {
			return err
		}
		err := request(i)
		times[i] = Millis(time.Since(due[i]))
		return err
	})
	return times, err
}

func schedule(n int, perSecond float64) []time.Time {
	random := rand.New(rand.NewPCG(1, 1))
	due, next := make([]time.Time, n), time.Now()
	for i := range due {
		next = next.Add(time.Duration(random.ExpFloat64() / perSecond * float64(time.Second)))
		due[i] = next
	}
	return due
}

// Percentile returns the least of some values that so many percent of them do not exceed.
func Percentile(values []float64, percent float64) float64 {
	rank := int(math.Ceil(float64(len(values)) * percent / 100))
	return slices.Sorted(slices.Values(values))[rank-1]
}
