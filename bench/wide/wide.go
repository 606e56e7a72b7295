// Package wide times the whole API on shapes of data that nothing was tuned for, to show what is out of line.
package wide

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/choice"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/postgres"
	"github.com/arbor-store/arbor/bench/proc"
	"github.com/arbor-store/arbor/bench/table"
)

// run is one use of the command.
type run struct {
	build   *arbor.Build
	scale   choice.Scale
	match   string
	timings []timing
}

type timing struct {
	shape, caller, operation string
	millis                   float64
	bytes                    int
	// failure is the answer's first error, if it has one.
	failure string
}

// Run is the command.
func Run(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("wide", flag.ExitOnError)
	r := &run{build: arbor.BuildFlag(flags), scale: 1}
	var chosen []shape
	flags.Var(&r.scale, "scale", choice.ScaleUsage)
	flags.StringVar(&r.match, "match", "", "time only the operations whose names contain this `text`")
	choice.Flag(flags, &chosen, "shapes", shapes, func(s shape) string { return s.name })
	if err := choice.Parse(flags, args); err != nil {
		return err
	}
	defer r.print()
	for _, s := range chosen {
		log.Printf("shape: %s", s.name)
		if err := proc.InScratch(func(dir string) error { return r.survey(ctx, dir, s) }); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

func (r *run) survey(ctx context.Context, dir string, s shape) error {
	token := rand.Text()
	config, err := arbor.WriteAuthConfig(dir, token, `"subject": "tenant", "role": "user", "grants": [{"access": "write", "under": "`+root+`"}]`)
	if err != nil {
		return err
	}
	server, err := r.build.Dev(ctx, dir, nil, "--auth-config", config)
	if err != nil {
		return err
	}
	defer server.Stop()
	landmarks, err := s.prepare(ctx, server.Client, r.scale)
	if err != nil {
		return err
	}
	if err := postgres.AwaitQuiet(ctx, server.DatabaseURL); err != nil {
		return err
	}
	user := server.Client
	user.Token = token
	for _, o := range operations() {
		for caller, client := range map[string]arbor.Client{"operator": server.Client, "user": user} {
			if o.operatorOnly && caller == "user" || !strings.Contains(o.name, r.match) {
				continue
			}
			t := timing{shape: s.name, caller: caller, operation: o.name}
			if err := t.take(ctx, client, landmarks.Replace(o.document)); err != nil {
				return fmt.Errorf("%s: %w", o.name, err)
			}
			r.timings = append(r.timings, t)
		}
	}
	return nil
}

// take finds the median of seven runs, or of as many as start within a second.
func (t *timing) take(ctx context.Context, c arbor.Client, document string) error {
	var times []float64
	for start := time.Now(); len(times) < 7 && time.Since(start) < time.Second && ctx.Err() == nil; {
		sent := time.Now()
		err := c.Query(document, func(answer []byte) error {
			times = append(times, load.Millis(time.Since(sent)))
			return t.note(answer)
		})
		if err != nil {
			return err
		}
	}
	t.millis = load.Median(times)
	return ctx.Err()
}

func (t *timing) note(answer []byte) error {
	var parsed struct{ Errors []struct{ Message string } }
	err := json.Unmarshal(answer, &parsed)
	if t.bytes = len(answer); len(parsed.Errors) > 0 {
		t.failure = fmt.Sprintf("FAILED: %.120q", parsed.Errors[0].Message)
	}
	return err
}

func (r *run) print() {
	slices.SortFunc(r.timings, func(a, b timing) int { return cmp.Compare(b.millis, a.millis) })
	rows := [][]string{{"time", "answer", "shape", "caller", "operation", ""}}
	for _, t := range r.timings {
		rows = append(rows, []string{table.Figure(t.millis, "ms"), table.Figure(float64(t.bytes)/1000, "kB"), t.shape, t.caller, t.operation, t.failure})
	}
	table.Print(rows)
}
