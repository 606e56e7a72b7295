package changelog

import (
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// One read of the log is bounded in records and in bytes.
const (
	recordsPerRead = 500
	bytesPerRead   = 1 << 20
)

// Cursor is a place in the change log: a position, and the token that shows which log is meant.
type Cursor struct{ Position, token int64 }

// Encode returns c as watchers get it.
func (c Cursor) Encode() string {
	return table.EncodeCursor("c", strconv.FormatInt(c.Position, 36)+" "+strconv.FormatInt(c.token, 36))
}

// DecodeCursor undoes Encode.
func DecodeCursor(cursor string) (Cursor, error) {
	key, ok := table.DecodeCursor("c", cursor)
	first, second, _ := strings.Cut(key, " ")
	position, positionErr := strconv.ParseUint(first, 36, 62)
	token, tokenErr := strconv.ParseInt(second, 36, 64)
	if !ok || positionErr != nil || tokenErr != nil {
		return Cursor{}, resource.Invalidf("/after", "is not a watch cursor: pass one from watchCursor, or from an event")
	}
	return Cursor{int64(position), token}, nil
}

var errCursorExpired = resource.Errorf(resource.CursorExpired,
	"the cursor is past retention, from another database, or undone by a restore: list again, and watch from there")

// logHead is the last record, or the floor if that has been pruned, as (position, token, total_bytes).
const logHead = `(
	(SELECT position, token, total_bytes FROM resource_store.changes WHERE position > (SELECT position FROM resource_store.change_floor) ORDER BY position DESC LIMIT 1)
	UNION ALL
	SELECT position, token, total_bytes FROM resource_store.change_floor
	LIMIT 1)`

// logRead is the records just past a cursor.
type logRead struct {
	after   Cursor
	found   bool
	records []*Record
	// spender pays for them, unless they are for all followers.
	spender table.Spender
}

// selectRecords gives none if there is a gap, as there may be below the floor.
var selectRecords = `SELECT ` + Columns(table.AllFields) + ` FROM ` + WithContent(
	table.UpToBytes(`(SELECT * FROM resource_store.changes WHERE position > $1 AND position <= $1 + $2
		AND $1 >= (SELECT position FROM resource_store.change_floor) ORDER BY position)`, `$3`), table.AllFields)

func (l *logRead) queue(p *pg.Pipeline) {
	l.records = nil
	p.QueueRow(`
		SELECT CASE WHEN position = $1 THEN token WHEN position < $1 THEN (SELECT token FROM resource_store.changes WHERE position = $1) END IS NOT DISTINCT FROM $2
		FROM resource_store.change_floor`,
		[]any{l.after.Position, l.after.token}, &l.found)
	p.QueueRows(selectRecords, []any{l.after.Position, recordsPerRead, bytesPerRead}, func(rows pgx.Rows) error {
		r, err := Scan(rows, table.AllFields)
		if err != nil {
			return err
		}
		l.records = append(l.records, r)
		return l.spender.Charge(r.Footprint())
	})
}
