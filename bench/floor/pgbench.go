package floor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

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

// rate returns transactions a second.
func (p pgbench) rate(ctx context.Context, script string, flags ...string) (float64, error) {
	return p.sum(ctx, ratePattern, script, flags)
}

// millis returns the mean time that one client spends in the statements of a script.
func (p pgbench) millis(ctx context.Context, script string, flags ...string) (float64, error) {
	return p.sum(ctx, timePattern, script, append(flags, "--report-per-command"))
}

func (p pgbench) sum(ctx context.Context, pattern *regexp.Regexp, script string, flags []string) (total float64, _ error) {
	path := filepath.Join(p.dir, "script.sql")
	if err := os.WriteFile(path, []byte(script+"\n"), 0o600); err != nil {
		return 0, err
	}
	program, err := postgres.Program(p.dir, "pgbench")
	if err != nil {
		return 0, err
	}
	output, err := proc.Output(ctx, p.dir, program, append(flags, "--no-vacuum", "--protocol=prepared", "--file", path, p.url)...)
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
