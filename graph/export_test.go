package graph

import (
	"maps"
	"slices"
)

// PlainFields lists the fields that the fast path writes.
func PlainFields() []string { return slices.Sorted(maps.Keys(plainFields)) }
