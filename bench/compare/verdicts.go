package compare

import (
	"fmt"

	"github.com/arbor-store/arbor/bench/load"
	"github.com/arbor-store/arbor/bench/table"
)

// verdict has a ratio above 1 if Arbor does better than the peer.
type verdict struct {
	Peer   string  `json:"peer"`
	Ratio  float64 `json:"ratio"`
	Target float64 `json:"target"`
	Met    bool    `json:"met"`
}

func (v verdict) String() string {
	return fmt.Sprintf("%.2f× %s (%g×, %s)", v.Ratio, v.Peer, v.Target, table.Verdict(v.Met))
}

// cost is Arbor's, as a multiple of that of a twin workload, or with no twin in the workload's unit.
type cost struct {
	Twin   string  `json:"twin,omitempty"`
	Figure float64 `json:"figure"`
	Most   float64 `json:"most"`
	Met    bool    `json:"met"`
}

func (c cost) String() string {
	if c.Twin == "" {
		return fmt.Sprintf("(at most %g, %s)", c.Most, table.Verdict(c.Met))
	}
	return fmt.Sprintf("%.2f× the cost of %s (at most %g×, %s)", c.Figure, c.Twin, c.Most, table.Verdict(c.Met))
}

// advantage returns how many times better one figure is than another.
func (r result) advantage(one, other float64) float64 {
	if r.Unit == perSecond {
		return one / other
	}
	return other / one
}

// judge gives no verdict unless every system that the target speaks of was measured.
func (r result) judge(t target) (verdict, bool) {
	if t.peer == betterPeer {
		a, aOK := r.judge(target{kubernetesName, t.times})
		b, bOK := r.judge(target{postgraphileName, t.times})
		if b.Ratio < a.Ratio {
			a = b
		}
		return a, aOK && bOK
	}
	ours, theirs := r.Medians[arborName], r.Medians[t.peer]
	if ours == 0 || theirs == 0 {
		return verdict{}, false
	}
	ratio := r.advantage(ours, theirs)
	return verdict{t.peer, ratio, t.times, ratio >= t.times}, true
}

// weigh returns nil unless there is a limit, and Arbor was measured on all that it speaks of.
func (r result) weigh(l limit, s samples) *cost {
	figure, twin := r.Medians[arborName], s[l.twin][arborName]
	if l.most == 0 || figure == 0 || l.twin != "" && twin == nil {
		return nil
	}
	if l.twin != "" {
		figure = r.advantage(load.Median(twin), figure)
	}
	return &cost{l.twin, figure, l.most, figure <= l.most}
}
