package table

import (
	"fmt"
	"log"
)

// Target is a bound on a figure. The zero value is none.
type Target struct {
	words string
	bound float64
	holds func(value float64) bool
}

// AtMost is an upper bound.
func AtMost(bound float64) Target {
	return Target{"at most", bound, func(value float64) bool { return value <= bound }}
}

// AtLeast is a lower bound.
func AtLeast(bound float64) Target {
	return Target{"at least", bound, func(value float64) bool { return value >= bound }}
}

// Checks is a table of figures and their targets.
type Checks struct{ rows [][]string }

// Add records a figure.
func (c *Checks) Add(what string, value float64, unit string, target Target) {
	c.add(what, "", value, unit, target)
}

// Ratio records one figure over another.
func (c *Checks) Ratio(what string, value, base float64, unit string, target Target) {
	c.add(what, Figure(value, unit)+" against "+Figure(base, unit), value/base, "×", target)
}

func (c *Checks) add(what, from string, value float64, unit string, target Target) {
	row := []string{what, Figure(value, unit), "", "", from}
	if target.holds != nil {
		row[2], row[3] = fmt.Sprint(target.words, " ", Figure(target.bound, unit)), Verdict(target.holds(value))
	}
	log.Printf("%s: %s", what, row[1])
	c.rows = append(c.rows, row)
}

// Print shows what has been recorded.
func (c *Checks) Print() {
	Print(append([][]string{{"check", "figure", "target", "", "from"}}, c.rows...))
}
