package query

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/store/internal/catalog"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

func slotOf(k *catalog.Kind, index catalog.Index) int64 {
	sum := sha256.Sum256([]byte(k.Plural + strings.Join(index, ",")))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// ofOnePointer is true of the entries of an index that has no leading values.
const ofOnePointer = `among = 0`

// amongOf returns the column among for the leading values of an index. Values that are equal have the same.
func amongOf(values []string) string {
	if len(values) == 0 {
		return `0`
	}
	return `jsonb_hash_extended(jsonb_build_array(` + list(values) + `), 0)`
}

// QueueIndexing makes the entries of rows of one kind agree with the table. Those that already do are not written.
func QueueIndexing(p *pg.Pipeline, k *catalog.Kind, rows []*table.Row) {
	if len(k.Indexes) == 0 {
		QueueUnindexing(p, rows)
		return
	}
	s, st := &Scope{Kinds: []*catalog.Kind{k}}, &pg.Statement{}
	uids := st.Arg(xslices.Map(rows, func(r *table.Row) pgtype.UUID { return pg.UID(r.UID) }))
	ofIndexes := xslices.Map(k.Indexing(), func(index catalog.Index) string {
		values := xslices.Map(index, func(pointer string) string {
			value, _ := s.value(st, pointer, "") // Registration has checked it.
			return value
		})
		return `(` + st.Arg(slotOf(k, index)) + `::bigint, ` + amongOf(values[:len(values)-1]) + `::bigint, ` + values[len(values)-1] + `)`
	})
	number, text := keyOf(`v.value`)
	eachRow := `unnest(` + uids + `::uuid[]) c (uid), ` + table.Lookup(`c.uid`)
	entries := `SELECT v.slot, v.among, ` + number + `, ` + text + ` FROM (VALUES ` + list(ofIndexes) + `) v (slot, among, value)`
	p.Queue(tallied(`
		DELETE FROM resource_store.indexed_values WHERE ctid = ANY(ARRAY(
			SELECT stale.ctid FROM `+eachRow+`, LATERAL (
				SELECT ctid FROM resource_store.indexed_values
				WHERE lineage = r.lineage AND (slot, among, number, text) NOT IN (`+entries+`)`+pg.Fence+`) stale))`, `-`), st.Args...)
	p.Queue(tallied(`
		INSERT INTO resource_store.indexed_values (slot, among, number, text, lineage)
		SELECT e.*, r.lineage FROM `+eachRow+`, LATERAL (`+entries+`) e
		ON CONFLICT (lineage, slot) DO NOTHING`, `+`), st.Args...)
}

// QueueUnindexing removes all entries of the rows.
func QueueUnindexing(p *pg.Pipeline, rows []*table.Row) {
	if len(rows) > 0 {
		lineages := xslices.Map(rows, func(r *table.Row) string { return string(r.Lineage) })
		p.Queue(tallied(`DELETE FROM resource_store.indexed_values WHERE lineage = ANY($1)`, `-`), lineages)
	}
}
