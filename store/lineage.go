package store

import (
	"strings"

	"github.com/arbor-store/arbor/resource"
)

// lineage is the plural and name of each level from the root: "organizations,acme,widgets,blue,".
// The comma sorts below every character of a name, so byte order is tree order, and a resource's
// subtree is exactly the lineages that start with its own.
type lineage string

// child returns the lineage of a child of l. The empty lineage is the parent of every root.
func (l lineage) child(plural, name string) lineage {
	return l + lineage(plural) + "," + lineage(name) + ","
}

// split undoes child.
func (l lineage) split() (parent lineage, plural, name string) {
	s := strings.TrimSuffix(string(l), ",")
	nameAt := strings.LastIndexByte(s, ',') + 1
	if nameAt == 0 {
		return "", "", s
	}
	pluralAt := strings.LastIndexByte(s[:nameAt-1], ',') + 1
	return l[:pluralAt], s[pluralAt : nameAt-1], s[nameAt:]
}

func (l lineage) plural() string {
	_, plural, _ := l.split()
	return plural
}

// path returns the reference that users know: widgets/acme/blue.
func (l lineage) path() string {
	var path strings.Builder
	path.Grow(len(l))
	path.WriteString(l.plural())
	for rest := string(l); rest != ""; {
		var name string
		_, rest, _ = strings.Cut(rest, ",")
		name, rest, _ = strings.Cut(rest, ",")
		path.WriteByte('/')
		path.WriteString(name)
	}
	return path.String()
}

func (l lineage) checkSize() error {
	return resource.CheckLimit("bytes in all plurals and names from the root", len(l)-strings.Count(string(l), ","), resource.MaxLineageBytes)
}
