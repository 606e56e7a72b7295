package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// The tree is one Organization, its widgets, and their gadgets.
const (
	widgets   = 100
	gadgets   = 10_000
	treeNodes = 1 + widgets + gadgets
	pageSize  = 500
	clients   = 16
)

// system is a server under measurement. Each method checks the answer that it gets.
type system interface {
	// plant creates the Organization and its widgets.
	plant() error
	create(gadget int) error
	get(gadget int) error
	writeStatus(gadget, attempt int) error
	page() error
	tree(withSpecs bool) error
	// deleteTree returns once all of the tree is gone.
	deleteTree(ctx context.Context) error
	residentBytes() (int64, error)
}

type workload struct {
	name, unit string
	measure    func(context.Context, system) (float64, error)
}

// workloads run in this order, each on what the one before has left.
var workloads = []workload{
	{"create, 16 clients", "/s", func(ctx context.Context, s system) (float64, error) {
		if err := s.plant(); err != nil {
			return 0, err
		}
		return rate(ctx, gadgets, s.create)
	}},
	{"get one, 16 clients", "/s", func(ctx context.Context, s system) (float64, error) {
		return rate(ctx, 3*gadgets, func(int) error { return s.get(rand.IntN(gadgets)) })
	}},
	{"status write, 16 clients", "/s", func(ctx context.Context, s system) (float64, error) {
		return rate(ctx, gadgets, func(i int) error { return s.writeStatus(i%gadgets, i) })
	}},
	{"page of 500 with specs", "ms", func(_ context.Context, s system) (float64, error) { return medianMillis(51, s.page) }},
	{"whole tree, four scalar fields", "ms", func(_ context.Context, s system) (float64, error) {
		return medianMillis(11, func() error { return s.tree(false) })
	}},
	{"whole tree with specs", "ms", func(_ context.Context, s system) (float64, error) {
		return medianMillis(11, func() error { return s.tree(true) })
	}},
	{"delete the tree", "ms", func(ctx context.Context, s system) (float64, error) {
		return medianMillis(1, func() error { return s.deleteTree(ctx) })
	}},
	{"server memory after the run", "MB", func(_ context.Context, s system) (float64, error) {
		bytes, err := s.residentBytes()
		return float64(bytes) / 1e6, err
	}},
}

// rate does n requests from 16 clients, and returns how many that was a second.
func rate(ctx context.Context, n int, request func(i int) error) (float64, error) {
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for range clients {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				if err := request(i); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	return float64(n) / time.Since(start).Seconds(), err
}

func medianMillis(runs int, request func() error) (float64, error) {
	times := make([]float64, runs)
	for i := range times {
		start := time.Now()
		if err := request(); err != nil {
			return 0, err
		}
		times[i] = float64(time.Since(start)) / float64(time.Millisecond)
	}
	return median(times), nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func widgetName(gadget int) string { return fmt.Sprintf("widget-%d", gadget%widgets) }

func gadgetName(gadget int) string { return fmt.Sprintf("gadget-%d", gadget) }

// specSchema describes spec.
const specSchema = `{"type": "object", "required": ["image", "replicas"], "properties": {
	"image": {"type": "string"}, "replicas": {"type": "integer", "minimum": 0}, "size": {"type": "string", "enum": ["S", "M", "L"]},
	"ports": {"type": "array", "items": {"type": "integer"}}, "description": {"type": "string"},
	"env": {"type": "object", "additionalProperties": {"type": "string"}}}}`

// spec returns about 550 bytes.
func spec(i int) string {
	return fmt.Sprintf(`{"image":"images.example.com/shop/checkout:4.%d.0","replicas":%d,"size":"M","ports":[8080,8443,9090],`+
		`"env":{"LOG_LEVEL":"info","REGION":"eu-west-1","QUEUE":"orders-%[1]d","CACHE_URL":"redis://cache.internal:6379/0","FEATURES":"search,wishlist,coupons"},`+
		`"description":%[3]q}`, i, i%7, strings.Repeat("Takes orders and payments. ", 11))
}
