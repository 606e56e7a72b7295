package resource

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

const (
	// SystemFinalizers is the domain of the finalizers that only the store adds and removes.
	SystemFinalizers = "system.rise.dev"
	// CascadeFinalizer is on a tombstone while children or blocking dependents remain.
	CascadeFinalizer = SystemFinalizers + "/cascade-deletion"

	maxFinalizerBytes = 512
)

// FinalizerController returns the id of the controller that a finalizer's name points to.
func FinalizerController(finalizer string) string {
	controller, _, _ := strings.Cut(finalizer, "/")
	return controller
}

// IsName reports whether s is a DNS label or subdomain.
func IsName(s string) bool { return len(content.IsDNS1123Subdomain(s)) == 0 }

// IsLabel reports whether s is a DNS label.
func IsLabel(s string) bool { return len(content.IsDNS1123Label(s)) == 0 }

// Name checks that name is a DNS label or subdomain.
func (v *Violations) Name(path, name string) {
	if !IsName(name) {
		v.Add(path, "%.80q is not a DNS name: use up to 253 lower-case letters, digits, '-' and '.', with a letter or digit at each end of every part", name)
	}
}

// Label checks that label is a DNS label.
func (v *Violations) Label(path, label string) {
	if !IsLabel(label) {
		v.Add(path, "%.80q is not a DNS label: use up to 63 lower-case letters, digits and '-', with a letter or digit at each end", label)
	}
}

// Text checks that s can be stored.
func (v *Violations) Text(path, s string) {
	switch {
	case strings.ContainsRune(s, 0):
		v.Add(path, nulMessage)
	case !utf8.ValidString(s):
		v.Add(path, "is not valid UTF-8")
	}
}

// Labels checks labels against the Kubernetes grammar.
func (v *Violations) Labels(labels map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if faults := slices.Concat(content.IsLabelKey(key), content.IsLabelValue(labels[key])); len(faults) > 0 {
			v.Add(Pointer("/metadata/labels", key), "%s", faults[0])
		}
	}
}

// Annotations checks that annotations can be stored.
func (v *Violations) Annotations(annotations map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		path := Pointer("/metadata/annotations", key)
		if key == "" {
			v.Add(path, "a key cannot be empty")
		}
		v.Text(path, key)
		v.Text(path, annotations[key])
	}
}

// Finalizer checks that a finalizer is one printable word.
func (v *Violations) Finalizer(path, finalizer string) {
	unprintable := func(r rune) bool { return r == ' ' || r == utf8.RuneError || !unicode.IsPrint(r) }
	if finalizer == "" || len(finalizer) > maxFinalizerBytes || strings.ContainsFunc(finalizer, unprintable) {
		v.Add(path, "%.80q is not a finalizer: use 1 to %d printable bytes without spaces, such as controller.example.com/cleanup", finalizer, maxFinalizerBytes)
	}
}
