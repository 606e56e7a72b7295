package store

import (
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/arbor-store/arbor/resource"
)

// ordering is a total order of rows, with the cursors that page through it by key.
type ordering struct {
	// tag starts each cursor, so that one from another order is refused.
	tag string
	by  string
	// fields and beside are the columns that by needs: those that a row has, and any other.
	fields Fields
	beside string
	key    func(*row) string
	// after returns the condition that r comes after a key, or false if that is not a key.
	after func(st *statement, key string) (string, bool)
}

var (
	treeOrder = &ordering{
		tag: "t", by: `r.lineage`,
		key: func(r *row) string { return string(r.lineage) },
		after: func(st *statement, key string) (string, bool) {
			return `r.lineage > ` + st.arg(key), strings.HasSuffix(key, ",")
		},
	}
	nameOrder = &ordering{
		tag: "n", by: `r.name, r.uid`, beside: `, r.name`,
		key: func(r *row) string { return r.Name + " " + r.Ref() },
		after: func(st *statement, key string) (string, bool) {
			name, rest, _ := strings.Cut(key, " ")
			uid, err := uuid.Parse(rest)
			return `(r.name, r.uid) > (` + st.arg(name) + `::text, ` + st.arg(pgUID(uid)) + `)`, err == nil
		},
	}
	// A uid is a UUIDv7, and created_at is taken from it.
	oldestOrder = &ordering{tag: "o", by: `r.uid`, key: (*row).Ref, after: afterUID(`r.uid > `)}
	newestOrder = &ordering{tag: "w", by: `r.uid DESC`, key: (*row).Ref, after: afterUID(`r.uid < `)}

	deletionOrder = &ordering{
		tag: "d", by: `r.deletion_timestamp, r.uid`, fields: FieldDeletionTimestamp,
		key: func(r *row) string { return strconv.FormatInt(r.DeletionTimestamp.UnixMicro(), 10) + " " + r.Ref() },
		after: func(st *statement, key string) (string, bool) {
			at, rest, _ := strings.Cut(key, " ")
			micros, atErr := strconv.ParseUint(at, 10, 56)
			uid, uidErr := uuid.Parse(rest)
			return `(r.deletion_timestamp, r.uid) > (` + st.arg(time.UnixMicro(int64(micros))) + `, ` + st.arg(pgUID(uid)) + `)`, atErr == nil && uidErr == nil
		},
	}
)

func afterUID(comparison string) func(*statement, string) (string, bool) {
	return func(st *statement, key string) (string, bool) {
		uid, err := uuid.Parse(key)
		return comparison + st.arg(pgUID(uid)), err == nil
	}
}

func orderingOf(order resource.Order) (*ordering, error) {
	switch order {
	case resource.OrderTree, "":
		return treeOrder, nil
	case resource.OrderName:
		return nameOrder, nil
	case resource.OrderOldest:
		return oldestOrder, nil
	case resource.OrderNewest:
		return newestOrder, nil
	default:
		return nil, resource.Invalidf("/order", "%.80q is not an order: use TREE, NAME, OLDEST or NEWEST", order)
	}
}

func (o *ordering) cursor(r *row) string { return encodeCursor(o.tag, o.key(r)) }

// seek narrows st to the rows after a cursor, if there is one.
func (o *ordering) seek(st *statement, cursor string) error {
	if cursor == "" {
		return nil
	}
	key, decoded := decodeCursor(o.tag, cursor)
	condition, isKey := o.after(st, key)
	if !decoded || !isKey {
		return errBadCursor
	}
	st.where(condition)
	return nil
}

var errBadCursor = resource.Invalidf("/after", "is not a cursor of this list: pass one that the same field returned, in the same order")

func encodeCursor(tag, key string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(tag + key))
}

func decodeCursor(tag, cursor string) (string, bool) {
	decoded, err := base64.RawURLEncoding.DecodeString(cursor)
	key, tagged := strings.CutPrefix(string(decoded), tag)
	return key, err == nil && tagged && !strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' })
}
