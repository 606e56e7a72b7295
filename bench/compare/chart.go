package compare

import (
	"fmt"
	"html"
	"math"
	"os"
	"strings"
)

const (
	chartWidth, rowHeight = 820, 24
	plotTop               = 56
	plotLeft, plotRight   = 330, 730
)

// draw writes a bar for each verdict. The scale is logarithmic, and bars start at 1×, so that a loss points left.
func (r report) draw(path string) error {
	low, high, rows := 0.0, 1.0, 0
	for _, result := range r.Results {
		for _, v := range result.Verdicts {
			low, high, rows = min(low, math.Floor(math.Log2(v.Ratio))), max(high, math.Ceil(math.Log2(max(v.Ratio, v.Target)))), rows+1
		}
	}
	x := func(ratio float64) float64 { return plotLeft + (math.Log2(ratio)-low)/(high-low)*(plotRight-plotLeft) }
	bottom := plotTop + rows*rowHeight

	var svg strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	add(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13" fill="#222">`, chartWidth, bottom+32)
	add(`<rect width="100%%" height="100%%" fill="#fff"/>`)
	add(`<text x="12" y="22" font-size="15" font-weight="bold">How many times better Arbor does than its peers</text>`)
	add(`<text x="12" y="42" fill="#555">A black mark is the target. The scale is logarithmic.</text>`)
	for ratio := math.Exp2(low); ratio <= math.Exp2(high); ratio *= 2 {
		add(`<path d="M%.1f %dV%d" stroke="#ddd"/><text x="%.1[1]f" y="%[4]d" text-anchor="middle">%g×</text>`, x(ratio), plotTop, bottom, bottom+18, ratio)
	}
	y := plotTop
	for _, result := range r.Results {
		for _, v := range result.Verdicts {
			colour, note := "#2b7bba", ""
			if !v.Met {
				colour, note = "#d9822b", " missed"
			}
			add(`<text x="12" y="%d">%s</text><text x="%d" y="%[1]d" text-anchor="end" fill="#555">%[4]s</text>`, y+16, html.EscapeString(result.Title), plotLeft-12, v.Peer)
			add(`<path d="M%.1f %dH%.1f" stroke="%s" stroke-width="14"/>`, x(1), y+12, x(v.Ratio), colour)
			add(`<path d="M%.1f %dv20" stroke="#000" stroke-width="2"/>`, x(v.Target), y+2)
			add(`<text x="%.1f" y="%d">%.1f×%s</text>`, x(max(v.Ratio, v.Target))+6, y+16, v.Ratio, note)
			y += rowHeight
		}
	}
	add(`</svg>`)
	return os.WriteFile(path, []byte(svg.String()), 0o644)
}
