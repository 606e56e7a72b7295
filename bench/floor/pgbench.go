package floor

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/postgres"
	"github.com/arbor-store/arbor/bench/proc"
)

// pgbench runs scripts on the database that `arbor dev` made in a folder.
type pgbench struct{ url, dir string }

var (
	ratePattern = regexp.MustCompile(`tps = ([0-9.]+)`)
	// timePattern matches a line of --report-per-command, for any command but a pause.
	timePattern = regexp.MustCompile(`(?m)^ +([0-9.]+) +\d+ +[^\\\s]`)
)

func lasting(d time.Duration) string { return fmt.Sprint("--time=", math.Ceil(d.Seconds())) }

// rate returns the transactions a second of load.Clients.
func (p pgbench) rate(ctx context.Context, script string, flags ...string) (float64, error) {
	return p.sum(ctx, ratePattern, script, append(flags, fmt.Sprint("--client=", load.Clients)))
}

// millis returns the mean time that one client spends in the statements of a script.
func (p pgbench) millis(ctx context.Context, script string, flags ...string) (float64, error) {
	return p.sum(ctx, timePattern, script, append(flags, "--report-per-command"))
}

// weighted is a script, and its share of the transactions.
type weighted struct {
	script string
	weight int
}

// arrive runs scripts as load.Arrive makes requests, and returns the milliseconds of each from when it was due.
func (p pgbench) arrive(ctx context.Context, perSecond float64, scripts []weighted, flags ...string) (times []float64, _ error) {
	_, err := p.run(ctx, scripts, append(flags, fmt.Sprint("--rate=", perSecond), fmt.Sprint("--client=", load.Connections), "--log", "--log-prefix=arrivals"))
	logs, _ := filepath.Glob(filepath.Join(p.dir, "arrivals.*"))
	if err != nil || len(logs) != 1 {
		return nil, cmp.Or(err, fmt.Errorf("pgbench left %d logs", len(logs)))
	}
	log, err := os.ReadFile(logs[0])
	for line := range strings.Lines(string(log)) {
		var client, number, micros float64
		if _, err := fmt.Sscan(line, &client, &number, &micros); err != nil {
			return nil, fmt.Errorf("pgbench logged %q: %w", line, err)
		}
		times = append(times, micros/1000)
	}
	return times, err
}

func (p pgbench) run(ctx context.Context, scripts []weighted, flags []string) (string, error) {
	for i, s := range scripts {
		path := filepath.Join(p.dir, fmt.Sprint(i, ".sql"))
		if err := os.WriteFile(path, []byte(s.script+"\n"), 0o600); err != nil {
			return "", err
		}
		flags = append(flags, fmt.Sprintf("--file=%s@%d", path, s.weight))
	}
	program, err := postgres.Program(p.dir, "pgbench")
	if err != nil {
		return "", err
	}
	return proc.Output(ctx, p.dir, program, append(flags, "--no-vacuum", "--protocol=prepared", p.url)...)
}

func (p pgbench) sum(ctx context.Context, pattern *regexp.Regexp, script string, flags []string) (total float64, _ error) {
	output, err := p.run(ctx, []weighted{{script, 1}}, flags)
	if err != nil {
		return 0, err
	}
	for _, match := range pattern.FindAllStringSubmatch(output, -1) {
		figure, _ := strconv.ParseFloat(match[1], 64)
		total += figure
	}
	if total == 0 {
		return 0, fmt.Errorf("pgbench printed no figure:\n%s", output)
	}
	return total, nil
}
