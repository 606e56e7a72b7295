package compare

import (
	"slices"
	"testing"
)

func TestVerdicts(t *testing.T) {
	samples := map[string][]float64{arborName: {90, 10, 12}, kubernetesName: {120}, postgraphileName: {40, 56}}
	for name, test := range map[string]struct {
		workload workload
		want     []verdict
	}{
		"a lower time wins":     {workload{unit: milliseconds, targets: []target{{kubernetesName, 5}}}, []verdict{{kubernetesName, 10, 5, true}}},
		"a higher rate wins":    {workload{unit: perSecond, targets: []target{{postgraphileName, 2}}}, []verdict{{postgraphileName, 0.25, 2, false}}},
		"the better peer binds": {workload{unit: milliseconds, targets: []target{{betterPeer, 5}}}, []verdict{{postgraphileName, 4, 5, false}}},
	} {
		if got := newResult(test.workload, samples).Verdicts; !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestTheBetterPeerNeedsBoth(t *testing.T) {
	w := workload{unit: milliseconds, targets: []target{{betterPeer, 5}}}
	if got := newResult(w, map[string][]float64{arborName: {1}, kubernetesName: {100}}).Verdicts; got != nil {
		t.Errorf("got %v without PostGraphile", got)
	}
}
