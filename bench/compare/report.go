package compare

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/table"
)

// samples holds a figure from each round, by workload and system.
type samples map[string]map[string][]float64

func (s samples) recorder(system string) func(workload string, figure float64) {
	return func(workload string, figure float64) {
		if s[workload] == nil {
			s[workload] = map[string][]float64{}
		}
		s[workload][system] = append(s[workload][system], figure)
	}
}

type report struct {
	Cores    int               `json:"cores"`
	Rounds   int               `json:"rounds"`
	Scale    float64           `json:"scale"`
	Arrivals float64           `json:"mixedArrivalsPerSecond,omitempty"`
	Setups   map[string]string `json:"systems"`
	Results  []result          `json:"results"`
}

type result struct {
	Workload string               `json:"workload"`
	Title    string               `json:"title"`
	Unit     string               `json:"unit"`
	Medians  map[string]float64   `json:"medians"`
	Samples  map[string][]float64 `json:"samples"`
	Verdicts []verdict            `json:"verdicts,omitempty"`
	Cost     *cost                `json:"cost,omitempty"`
	// CPU has the percentage of all cores, by system and user.
	CPU map[string]map[string]float64 `json:"cpuPercent,omitempty"`
}

func newReport(o options, contenders []contender, s samples) report {
	r := report{Cores: runtime.NumCPU(), Rounds: o.rounds, Scale: float64(o.scale), Arrivals: *o.arrivals, Setups: map[string]string{}}
	for _, c := range contenders {
		r.Setups[c.name] = c.setup
	}
	for _, w := range o.workloads {
		result := newResult(w, s[w.name])
		result.Cost = result.weigh(w.limit, s)
		result.CPU = s.cpuShares(w.name)
		r.Results = append(r.Results, result)
	}
	return r
}

func newResult(w workload, samples map[string][]float64) result {
	r := result{Workload: w.name, Title: w.title, Unit: w.unit, Medians: map[string]float64{}, Samples: samples}
	for system, figures := range samples {
		r.Medians[system] = load.Median(figures)
	}
	for _, t := range w.targets {
		if v, ok := r.judge(t); ok {
			r.Verdicts = append(r.Verdicts, v)
		}
	}
	return r
}

func (r report) write(o options) error {
	r.print(o.systems)
	encoded, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	if o.json == "" {
		fmt.Printf("\n%s\n", encoded)
	} else if err := os.WriteFile(o.json, append(encoded, '\n'), 0o644); err != nil {
		return err
	}
	if o.chart == "" {
		return nil
	}
	return r.draw(o.chart)
}

func (r report) print(systems []string) {
	rows := [][]string{slices.Concat([]string{"workload"}, systems, []string{"ratio (target)"})}
	for _, result := range r.Results {
		row := []string{result.Title}
		for _, system := range systems {
			cell := "-"
			if median, ok := result.Medians[system]; ok {
				cell = table.Figure(median, result.Unit)
			}
			row = append(row, cell)
		}
		var verdicts []string
		for _, v := range result.Verdicts {
			verdicts = append(verdicts, v.String())
		}
		if result.Cost != nil {
			verdicts = append(verdicts, result.Cost.String())
		}
		rows = append(rows, append(row, strings.Join(verdicts, "; ")))
	}
	table.Print(rows)
	fmt.Println()
	r.printCPU(slices.DeleteFunc(slices.Clone(systems), func(system string) bool { return system == floorName }))
	fmt.Printf("\nMedians, over TLS. Rounds: %d. Scale: %g. Cores, shared with the load: %d.\n", r.Rounds, r.Scale, r.Cores)
	if r.Arrivals > 0 {
		fmt.Printf("The mix arrived at %.0f/s.\n", r.Arrivals)
	}
	for _, system := range systems {
		fmt.Printf("%s: %s\n", system, r.Setups[system])
	}
}
