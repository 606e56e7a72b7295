package query

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"

	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

const maxSorts = 4

// Order returns the ordering by s.Sorts and then by ties, and the tables that it needs beside those of From.
func (s *Scope) Order(st *pg.Statement, ties *table.Ordering) (_ *table.Ordering, beside string, _ error) {
	if len(s.Sorts) == 0 {
		return ties, "", nil
	}
	if err := resource.CheckLimit("values to sort by", len(s.Sorts), maxSorts); err != nil {
		return nil, "", err
	}
	keys := make([]table.Key, len(s.Sorts))
	for i, sort := range s.Sorts {
		k := table.Key{Descending: sort.Descending}
		if j := s.index(st, sort.Pointer); j != nil {
			k.Number, k.Text, k.Indexed = j.name+`.number`, j.name+`.text`, true
		} else {
			value, err := s.value(st, sort.Pointer, "/sort/"+strconv.Itoa(i)+"/pointer")
			if err != nil {
				return nil, "", err
			}
			name := "s" + strconv.Itoa(i)
			beside += `, LATERAL (SELECT ` + value + pg.Fence + `) ` + name + ` (value)`
			k.Number, k.Text = keyOf(name + `.value`)
		}
		keys[i] = k
	}
	return ties.After(keys, fmt.Sprintf("s%08x", crc32.ChecksumIEEE(pg.JSON(s.Sorts)))), beside, nil
}

// FollowsIndex reports whether the statement reads one stretch of one index, and has its order.
func (s *Scope) FollowsIndex() bool {
	if len(s.joins) != 1 || len(s.Sorts) == 0 || s.joins[0].index.Last() != s.Sorts[0].Pointer {
		return false
	}
	return !slices.ContainsFunc(s.required, func(r requirement) bool { return r.pointer == s.Sorts[0].Pointer && r.name == "in" })
}
