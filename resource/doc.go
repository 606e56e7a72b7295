// Package resource is Arbor's vocabulary: resources, kinds, references, inputs, limits and coded
// errors, with the validation that needs no database. Servers and clients share it.
package resource
