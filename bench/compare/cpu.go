package compare

import (
	"context"
	"fmt"
	"os"
	"runtime"

	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/proc"
	"github.com/arbor-store/arbor/bench/table"
)

// cpuUsers share the machine, in the order of turn.profile's counters.
var cpuUsers = []string{"server", "database", "load"}

// cpuFigure names the figure of one user's share during a workload.
func cpuFigure(workload, user string) string { return workload + " " + user }

// profile measures a workload, and records its result and each user's percentage of all cores.
func (t *turn) profile(ctx context.Context, w workload, record func(name string, figure float64)) error {
	counter := func(user int) func() (float64, error) {
		return func() (float64, error) {
			server, database, err := t.system.Processes()
			if err != nil {
				return 0, err
			}
			return proc.CPUSeconds([][]int{server, database, {os.Getpid()}}[user]...)
		}
	}
	var figure float64
	cores, err := load.Slopes(func() (err error) {
		figure, err = w.measure(t, ctx)
		return err
	}, counter(0), counter(1), counter(2))
	if err != nil {
		return err
	}
	record(w.name, figure)
	if w.unit != megabytes && w.unit != bytes {
		for i, user := range cpuUsers {
			record(cpuFigure(w.name, user), 100*cores[i]/float64(runtime.NumCPU()))
		}
	}
	return nil
}

// cpuShares returns the median percentages during a workload, by system and user.
func (s samples) cpuShares(workload string) map[string]map[string]float64 {
	shares := map[string]map[string]float64{}
	for _, user := range cpuUsers {
		for system, figures := range s[cpuFigure(workload, user)] {
			if shares[system] == nil {
				shares[system] = map[string]float64{}
			}
			shares[system][user] = load.Median(figures)
		}
	}
	return shares
}

func (r report) printCPU(systems []string) {
	rows := [][]string{append([]string{"% of all cores: server, database, load"}, systems...)}
	for _, result := range r.Results {
		row := []string{result.Title}
		for _, system := range systems {
			cell := "-"
			if shares := result.CPU[system]; shares != nil {
				cell = fmt.Sprintf("%.0f, %.0f, %.0f", shares["server"], shares["database"], shares["load"])
			}
			row = append(row, cell)
		}
		if len(result.CPU) > 0 {
			rows = append(rows, row)
		}
	}
	table.Print(rows)
}
