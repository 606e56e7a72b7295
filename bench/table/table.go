// Package table prints figures.
package table

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
)

// Print aligns rows in columns.
func Print(rows [][]string) {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush()
}

// Figure keeps about three digits.
func Figure(value float64, unit string) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f %s", value, unit)
	}
	return fmt.Sprintf("%.3g %s", value, unit)
}

// Verdict makes a miss stand out.
func Verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}
