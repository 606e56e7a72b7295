package floor

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/arbor-store/arbor/bench/arbor"
	"github.com/arbor-store/arbor/bench/fixture"
	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/postgres"
)

// Lists has Arbor build the tree and read it, and pgbench then repeat the very statements that Arbor
// sent. It returns their milliseconds, by workload.
func Lists(ctx context.Context, build arbor.Build, dir string, tree fixture.Tree) (map[string]float64, error) {
	s, err := build.StartSystem(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer s.Stop()
	if err := grow(ctx, s, tree); err != nil {
		return nil, err
	}
	times := map[string]float64{}
	for workload, read := range map[string]func() error{
		"page": s.Page, "tree": func() error { return s.Tree(false) }, "specs": func() error { return s.Tree(true) },
	} {
		script, defines, err := overhear(ctx, s, dir, read)
		if err != nil {
			return nil, err
		}
		if times[workload], err = (pgbench{s.DatabaseURL, dir}).millis(ctx, script, append(defines, "--transactions=50")...); err != nil {
			return nil, err
		}
	}
	return times, nil
}

// Top has Arbor load so many items and rank them, and returns the rate at which pgbench then repeats those statements, in each of some rounds.
func Top(ctx context.Context, build arbor.Build, dir string, items, rounds int, duration time.Duration) ([]float64, error) {
	s, err := build.StartSystem(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer s.Stop()
	if err := s.Fill(ctx, fixture.Items, items); err != nil {
		return nil, err
	}
	if err := postgres.AwaitQuiet(ctx, s.DatabaseURL); err != nil {
		return nil, err
	}
	script, defines, err := overhear(ctx, s, dir, func() error { return s.Top("M", load.Contains(fixture.SpecKey, fixture.TopLength)) })
	rates := make([]float64, rounds)
	for i := 0; i < rounds && err == nil; i++ {
		rates[i], err = pgbench{s.DatabaseURL, dir}.rate(ctx, "\\startpipeline\n"+script+"\n\\endpipeline", append(defines, lasting(duration))...)
	}
	return rates, err
}

// overhear returns what Arbor sends to PostgreSQL for a read, as toScript does.
func overhear(ctx context.Context, s *arbor.System, dir string, read func() error) (script string, defines []string, _ error) {
	log, err := postgres.Overhear(ctx, s.DatabaseURL, dir, read)
	if err != nil {
		return "", nil, err
	}
	return toScript(log)
}

// grow leaves the table as the comparison has it when it comes to the lists.
func grow(ctx context.Context, s *arbor.System, tree fixture.Tree) error {
	if err := s.Plant(ctx, tree); err != nil {
		return err
	}
	if err := load.Each(ctx, load.Clients, tree.Gadgets, s.Create); err != nil {
		return err
	}
	if err := load.Each(ctx, load.Clients, tree.Gadgets, func(i int) error { return s.WriteStatus(i, fixture.Status()) }); err != nil {
		return err
	}
	return postgres.AwaitQuiet(ctx, s.DatabaseURL)
}

var (
	logged      = regexp.MustCompile(`LOG:  execute [^:]*: (.*(?:\n\t.*)*)(?:\n.*DETAIL:  parameters: (.*))?`)
	parameter   = regexp.MustCompile(`\$(\d+) = '([^']*)'`)
	placeholder = regexp.MustCompile(`\$(\d+)`)
)

// toScript turns the log of one request into a transaction for pgbench, with flags that give its
// parameters. It keeps the planner's settings and the reads of resources, and so leaves out the collector's polls.
func toScript(log string) (script string, defines []string, _ error) {
	var reads int
	seen := map[string]bool{}
	for i, entry := range logged.FindAllStringSubmatch(log, -1) {
		sql, prefix := strings.Join(strings.Fields(entry[1]), " "), fmt.Sprintf("s%d_", i)
		switch {
		case strings.Contains(sql, "resource_store.resources"):
			reads++
		case !strings.Contains(sql, "set_config") || seen[sql]:
			continue
		}
		seen[sql] = true
		script += placeholder.ReplaceAllString(sql, ":"+prefix+"$1") + ";\n"
		for _, p := range parameter.FindAllStringSubmatch(entry[2], -1) {
			defines = append(defines, "--define="+prefix+p[1]+"="+p[2])
		}
	}
	if reads == 0 {
		return "", nil, fmt.Errorf("PostgreSQL logged no read of resources:\n%s", log)
	}
	return "BEGIN;\n" + script + "COMMIT;", defines, nil
}
