package wide

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/arbor-store/arbor/bench/proc"
)

// routes end with the hub, so that its children are what the tree scrolls through.
var routes = []string{``, `deletions`, `kinds/$plural`, `resources/$root`, `resources/$uid?tab=manifest`, `resources/$uid?tab=history`, `resources/$uid`, `resources/$hub`}

func (v visit) timeConsole(ctx context.Context) error {
	caller := v.shape.browser
	if caller == "" {
		return nil
	}
	args := []string{"timing.js", v.server.URL, v.tokens[caller]}
	for _, route := range slices.Concat(v.shape.routes, routes) {
		if route != `deletions` || caller == operator {
			args = append(args, v.landmarks.plain.Replace(route))
		}
	}
	output, err := proc.Output(ctx, "../test/browser", "node", args...)
	if err != nil {
		return err
	}
	var millis map[string]float64
	if err := json.Unmarshal([]byte(output), &millis); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	for name, figure := range millis {
		v.timings = append(v.timings, timing{shape: v.shape.name, caller: caller, operation: fmt.Sprintf("console: %.100s", name), runs: []float64{figure}})
	}
	return nil
}
