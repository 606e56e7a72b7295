package wide

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/table"
)

// An operation runs so many times, or as often as starts within the patience. One that is slower than slow runs for one caller only.
const (
	runs     = 5
	patience = 150 * time.Millisecond
	slow     = 2 * time.Second
)

type timing struct {
	shape, caller, operation string
	runs                     []float64
	bytes                    int
	failure                  string
}

// outcome is that of one run.
type outcome struct {
	millis float64
	bytes  int
	// complaint is the answer's first error, if it has one.
	complaint string
}

// sender runs an operation once, with a caller's token.
type sender func(ctx context.Context, o operation, token string) (outcome, error)

// take times each operation as an operator, and then as a user.
func (v visit) take(ctx context.Context, send sender, operations ...operation) error {
	for _, o := range operations {
		if !strings.Contains(o.name, v.match) {
			continue
		}
		for _, caller := range []string{operator, user} {
			t, err := v.repeat(ctx, send, o, caller)
			if err != nil {
				return fmt.Errorf("%s: %w", o.name, err)
			}
			v.timings = append(v.timings, t)
			if o.operatorOnly || o.once || load.Median(t.runs) > load.Millis(slow) {
				break
			}
		}
	}
	return nil
}

func (v visit) repeat(ctx context.Context, send sender, o operation, caller string) (timing, error) {
	t := timing{shape: v.shape.name, caller: caller, operation: o.name}
	for start := time.Now(); len(t.runs) == 0 || !o.once && len(t.runs) < runs && time.Since(start) < patience; {
		prepared, err := v.prepare(o)
		if err != nil {
			return t, err
		}
		got, err := send(ctx, prepared, v.tokens[caller])
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return t, err
		}
		t.runs, t.bytes, t.failure = append(t.runs, got.millis), got.bytes, cmp.Or(t.failure, got.failure(o.refusal))
	}
	return t, v.mutate(o.after)
}

func (o outcome) failure(refusal string) string {
	switch {
	case o.complaint == "" && refusal != "":
		return "FAILED: it was not refused"
	case o.complaint == "", refusal != "" && strings.Contains(o.complaint, refusal):
		return ""
	default:
		return fmt.Sprintf("FAILED: %.200q", o.complaint)
	}
}

func (r *run) print() {
	slices.SortFunc(r.timings, func(a, b timing) int { return cmp.Compare(load.Median(b.runs), load.Median(a.runs)) })
	rows := [][]string{{"time", "answer", "shape", "caller", "operation", ""}}
	for _, t := range r.timings {
		rows = append(rows, []string{table.Figure(load.Median(t.runs), "ms"), table.Figure(float64(t.bytes)/1000, "kB"), t.shape, t.caller, t.operation, t.failure})
	}
	table.Print(rows)
}
