package graph

import (
	"maps"
	"slices"
)

// WithoutPlainLists turns off the fast path of plain.go.
func (h *Handler) WithoutPlainLists() *Handler {
	h.plainLists = false
	return h
}

// PlainFields lists the fields that the fast path writes.
func PlainFields() []string { return slices.Sorted(maps.Keys(plainFields)) }
