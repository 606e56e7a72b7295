package load

import (
	"context"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Clients is how many requests are in flight when a rate is measured.
const Clients = 16

// Each makes n requests, from so many clients.
func Each(ctx context.Context, clients, n int, request func(i int) error) error {
	_, err := drive(ctx, clients, func(i int) bool { return i < n }, request)
	return err
}

// Rate makes n requests, and returns how many that was a second.
func Rate(ctx context.Context, n int, request func(i int) error) (float64, error) {
	return drive(ctx, Clients, func(i int) bool { return i < n }, request)
}

// RateFor makes requests for a while, and returns how many that was a second.
func RateFor(ctx context.Context, duration time.Duration, request func(i int) error) (float64, error) {
	end := time.Now().Add(duration)
	return drive(ctx, Clients, func(int) bool { return time.Now().Before(end) }, request)
}

func drive(ctx context.Context, clients int, more func(i int) bool, request func(i int) error) (float64, error) {
	var next, done atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for range clients {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; more(i) && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				if err := request(i); err != nil {
					return err
				}
				done.Add(1)
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	return float64(done.Load()) / time.Since(start).Seconds(), err
}

// Time returns how many milliseconds a request takes.
func Time(request func() error) (float64, error) {
	start := time.Now()
	err := request()
	return Millis(time.Since(start)), err
}

// MedianTime returns the median milliseconds of a request, one at a time, as MedianOf does.
func MedianTime(ctx context.Context, runs int, request func(i int) error) (float64, error) {
	return MedianOf(ctx, runs, func(i int) (float64, error) { return Time(func() error { return request(i) }) })
}

// MedianTimeFor is MedianTime for a request whose time differs widely between systems. It repeats it for a while, and at least once after the first.
func MedianTimeFor(ctx context.Context, duration time.Duration, request func() error) (float64, error) {
	var samples []float64
	end := time.Now().Add(duration)
	_, err := drive(ctx, 1, func(i int) bool { return i < 2 || time.Now().Before(end) }, func(int) error {
		millis, err := Time(request)
		samples = append(samples, millis)
		return err
	})
	return Median(samples[(len(samples)+4)/5:]), err
}

// MedianOf takes so many samples, and returns the median of all but the first fifth, which warm the server up.
func MedianOf(ctx context.Context, runs int, sample func(i int) (float64, error)) (float64, error) {
	samples := make([]float64, runs)
	err := Each(ctx, 1, runs, func(i int) (err error) {
		samples[i], err = sample(i)
		return err
	})
	return Median(samples[runs/5:]), err
}

// Median returns NaN for no values.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Millis converts to milliseconds, keeping the fraction.
func Millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// Sleep waits, unless the context ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Slopes returns how much each counter rose a second, while something was done.
func Slopes(during func() error, counters ...func() (float64, error)) ([]float64, error) {
	slopes := make([]float64, len(counters))
	read := func(sign float64) error {
		for i, counter := range counters {
			value, err := counter()
			if err != nil {
				return err
			}
			slopes[i] += sign * value
		}
		return nil
	}
	if err := read(-1); err != nil {
		return nil, err
	}
	millis, err := Time(during)
	if err == nil {
		err = read(1)
	}
	for i := range slopes {
		slopes[i] /= millis / 1000
	}
	return slopes, err
}

// Paced makes n requests at a steady rate.
func Paced(ctx context.Context, n, perSecond int, request func(i int) error) error {
	start := time.Now()
	return Each(ctx, Clients, n, func(i int) error {
		if err := Sleep(ctx, time.Until(start.Add(time.Duration(i)*time.Second/time.Duration(perSecond)))); err != nil {
			return err
		}
		return request(i)
	})
}
