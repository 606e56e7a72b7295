package query

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/catalog"
	"github.com/arbor-store/arbor/store/internal/pg"
)

const maxGroupKeys, maxSums = 4, 8

// Groups returns a query for those of the rows that match: their keys and sums as JSON lists, and their count.
func (s *Scope) Groups(st *pg.Statement, g resource.Grouping, matches string) (string, error) {
	if err := cmp.Or(resource.CheckLimit("values to group by", len(g.By), maxGroupKeys), resource.CheckLimit("values to sum", len(g.Sum), maxSums)); err != nil {
		return "", err
	}
	unordered := s.groupRows
	if len(g.By) == 1 && len(g.Sum) == 0 && s.hasIndex(g.By[0]) && goesByPlace(matches) {
		unordered = s.groupKeys
	}
	groups, err := unordered(st, g, matches)
	keys, order := numbered("k", len(g.By)), []string{`count DESC`}
	for _, name := range keys {
		number, text := keyOf(name)
		order = append(order, number, text, name+`::text COLLATE "C"`)
	}
	return `
		SELECT jsonb_build_array(` + list(keys) + `) AS keys, jsonb_build_array(` + list(numbered("s", len(g.Sum))) + `) AS sums, count
		FROM (` + groups + `) g ORDER BY ` + list(order) + ` LIMIT ` + st.Arg(g.First), err
}

// groupRows reads each match, and returns the columns k0 and so on, s0 and so on, and count.
func (s *Scope) groupRows(st *pg.Statement, g resource.Grouping, matches string) (string, error) {
	var ofRow, ofGroup []string
	keys := numbered("k", len(g.By))
	for i, name := range keys {
		value, err := s.value(st, g.By[i], "/by/"+strconv.Itoa(i))
		if err != nil {
			return "", err
		}
		key := name
		if g.By[i] == parentPointer {
			// A path takes long to spell, so that is done once for the group.
			value, key = parentLineage, pathOf(name)
		}
		ofRow, ofGroup = append(ofRow, value+` AS `+name), append(ofGroup, key+` AS `+name)
	}
	for i, name := range numbered("s", len(g.Sum)) {
		value, err := s.value(st, g.Sum[i], "/sum/"+strconv.Itoa(i))
		if err != nil {
			return "", err
		}
		ofRow, ofGroup = append(ofRow, value+` AS `+name), append(ofGroup, `sum(CASE jsonb_typeof(`+name+`) WHEN 'number' THEN `+name+`::numeric END) AS `+name)
	}
	return `
		SELECT ` + list(append(ofGroup, `count(*)`)) + ` FROM (SELECT ` + list(ofRow) + ` FROM ` + s.From() + ` WHERE ` + matches + `) r
		GROUP BY ` + cmp.Or(list(keys), `()`) + ` HAVING count(*) > 0`, nil
}

// groupKeys is groupRows for one indexed value. It counts the keys, by their tallies if it can, and reads only the rows of
// those that several values share.
func (s *Scope) groupKeys(st *pg.Statement, g resource.Grouping, matches string) (string, error) {
	s.countsKeys = true
	value, err := s.value(st, g.By[0], "/by/0")
	plural, slot := st.Arg(s.Kinds[0].Plural), st.Arg(slotOf(s.Kinds[0], catalog.Index{g.By[0]}))
	matching := func(source string) string {
		return `SELECT * FROM (SELECT *, ` + plural + `::text AS plural FROM (` + source + `) source WHERE slot = ` + slot + `) r WHERE ` + matches
	}
	entries := matching(`SELECT *, 1 AS count FROM resource_store.indexed_values WHERE ` + ofOnePointer)
	counts := entries
	if s.WholeRoots {
		counts = matching(`SELECT * FROM resource_store.tallies WHERE summed = ANY('{false,true}')`)
	}
	return `
		WITH counted AS (
			SELECT number, text, ` + valueOfKey + ` AS value, sum(count)::bigint AS count FROM (` + counts + `) e GROUP BY number, text HAVING sum(count) > 0)
		SELECT value AS k0, count FROM counted WHERE value IS NOT NULL
		UNION ALL
		SELECT shared.* FROM counted c, LATERAL (
			SELECT ` + value + `, count(*) FROM (` + entries + `) e JOIN resource_store.resources r USING (lineage)
			WHERE e.number = c.number AND e.text = c.text GROUP BY 1) shared
		WHERE c.value IS NULL`, err
}

var columnOfRow = regexp.MustCompile(`\br\.\w+`)

// goesByPlace reports whether a condition needs no more of a row than its index entries tell.
func goesByPlace(condition string) bool {
	return !slices.ContainsFunc(columnOfRow.FindAllString(condition, -1), func(column string) bool { return column != `r.lineage` && column != `r.plural` })
}

func numbered(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, prefix+strconv.Itoa(i))
	}
	return names
}

func list(items []string) string { return strings.Join(items, `, `) }
