package query

import "github.com/arbor-store/arbor/store/internal/pg"

// TalliesPerSum bounds the work of QueueSumming.
const TalliesPerSum = 5000

// tallied has a statement that inserts entries, or deletes them, also count them with a sign.
func tallied(statement, sign string) string {
	const root = `concat(split_part(lineage, ',', 1), ',', split_part(lineage, ',', 2), ',')`
	return `
		WITH entries AS (` + statement + ` RETURNING *)
		INSERT INTO resource_store.tallies (slot, number, text, lineage, count)
		SELECT slot, number, text, ` + root + `, ` + sign + `count(*)
		FROM entries WHERE ` + ofOnePointer + ` GROUP BY 1, 2, 3, 4`
}

// QueueSumming replaces tallies with their sums, and tells how many new ones it took. It changes no count.
func QueueSumming(p *pg.Pipeline, taken *int) {
	p.QueueRow(`
		WITH fresh AS (
			DELETE FROM resource_store.tallies WHERE ctid = ANY(ARRAY(SELECT ctid FROM resource_store.tallies WHERE NOT summed LIMIT $1)) RETURNING *
		), earlier AS (
			DELETE FROM resource_store.tallies WHERE ctid = ANY(ARRAY(
				SELECT same.ctid FROM (SELECT DISTINCT slot, lineage, number, text FROM fresh) k, LATERAL (
					SELECT ctid FROM resource_store.tallies
					WHERE summed AND (slot, lineage, number, text) = (k.slot, k.lineage, k.number, k.text)`+pg.Fence+`) same))
			RETURNING *
		), sums AS (
			INSERT INTO resource_store.tallies (slot, lineage, number, text, count, summed)
			SELECT slot, lineage, number, text, sum(count), true FROM (TABLE fresh UNION ALL TABLE earlier) taken
			GROUP BY 1, 2, 3, 4 HAVING sum(count) <> 0
		)
		SELECT count(*) FROM fresh`, []any{TalliesPerSum}, taken)
}
