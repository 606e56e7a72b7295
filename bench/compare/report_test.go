package compare

import (
	"reflect"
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

func TestLimits(t *testing.T) {
	s := samples{"twin": {arborName: {100}}}
	for name, test := range map[string]struct {
		unit  string
		limit limit
		want  *cost
	}{
		"half the rate costs twice as much": {perSecond, limit{"twin", 1.5}, &cost{"twin", 2, 1.5, false}},
		"half the time costs half as much":  {milliseconds, limit{"twin", 1.2}, &cost{"twin", 0.5, 1.2, true}},
		"with no twin, the figure counts":   {bytes, limit{most: 40}, &cost{"", 50, 40, false}},
		"a twin that did not run":           {milliseconds, limit{"other", 1.2}, nil},
	} {
		r := newResult(workload{unit: test.unit}, map[string][]float64{arborName: {50}})
		if got := r.weigh(test.limit, s); !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestTheMixNumbersEachStatusWriteOnce(t *testing.T) {
	var numbers []int
	for place, request := range mixPattern {
		if request == 's' {
			numbers = append(numbers, place/statusGap)
		}
	}
	if !slices.Equal(numbers, []int{0, 1, 2}) || len(numbers) != statusesPerPattern {
		t.Errorf("got %v", numbers)
	}
}
