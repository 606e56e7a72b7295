package store

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/access"
	"github.com/arbor-store/arbor/store/internal/changelog"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// HistoryQuery asks for one page of changes.
type HistoryQuery struct {
	Filter resource.HistoryFilter
	// First is the size of the page, from 0 to resource.MaxPageSize.
	First int
	After string
	// Fields says what is needed of each Change.Resource.
	Fields Fields
}

// HistoryPage is part of a list of changes, newest first.
type HistoryPage struct {
	Changes []*resource.Change
	HasNext bool

	positions []int64
}

// Cursor returns the HistoryQuery.After of the page that starts just past Changes[i].
func (p *HistoryPage) Cursor(i int) string {
	return table.EncodeCursor("h", strconv.FormatInt(p.positions[i], 10))
}

// History returns recorded changes, including those of resources and kinds that are gone. It has
// every change that committed before the call and is still within retention.
func (s *Store) History(ctx context.Context, actor resource.Actor, q HistoryQuery) (*HistoryPage, error) {
	pages, err := s.history(ctx, actor, q, make([]uuid.UUID, 1), wholeLog)
	if err != nil {
		return nil, err
	}
	return pages[0], nil
}

// HistoryOf returns one page of History for each of the resources, in one statement.
func (s *Store) HistoryOf(ctx context.Context, actor resource.Actor, of []uuid.UUID, q HistoryQuery) ([]*HistoryPage, error) {
	return s.history(ctx, actor, q, of, logOfKey)
}

// logSource is a condition that relates a record r to a resource k, and an order that is newest first.
type logSource struct{ condition, order string }

var (
	wholeLog = logSource{`true`, `r.position DESC`}
	// Spelled as a range, the order is one that only the index of uids has. Otherwise the planner
	// might walk the whole log backwards for each k.
	logOfKey = logSource{`r.revision > 0 AND r.uid BETWEEN k.uid AND k.uid`, `r.uid DESC, r.position DESC`}
)

func (s *Store) history(ctx context.Context, actor resource.Actor, q HistoryQuery, keys []uuid.UUID, from logSource) ([]*HistoryPage, error) {
	if err := checkFirst(q.First, 0); err != nil {
		return nil, err
	}
	if err := s.changes.Complete(ctx); err != nil {
		return nil, err
	}
	var pages []*HistoryPage
	err := s.read(ctx, actor, func(r *reader) error {
		pages = xslices.Map(keys, func(uuid.UUID) *HistoryPage { return new(HistoryPage) })
		st := &pg.Statement{Args: []any{xslices.Map(keys, pg.UID)}}
		st.Where(r.rights().ReadableRecord(st))
		if err := cmp.Or(r.filterHistory(st, q.Filter), seekHistory(st, q.After)); err != nil {
			return err
		}
		rights := r.rights().QueueLogRights(r.Pipeline, access.ForHistory)
		if from == wholeLog {
			r.Queue(`SELECT ` + pg.FreshPlans)
		}
		records := `SELECT * FROM resource_store.changes r WHERE ` + st.Matches(from.condition) + ` ORDER BY ` + from.order + ` LIMIT ` + st.Arg(q.First+1)
		sql := `SELECT k.i, ` + changelog.Columns(q.Fields) + ` FROM unnest($1::uuid[]) WITH ORDINALITY k (uid, i), LATERAL ` +
			changelog.WithContent(records, q.Fields.OrAll()) + ` LIMIT ` + st.Arg(r.Budget.Limit())
		r.QueueRows(sql, st.Args, func(rows pgx.Rows) error {
			if r.outdated() {
				return nil
			}
			var position int
			found, err := changelog.Scan(rows, q.Fields, &position)
			if err != nil {
				return err
			}
			page := pages[position-1]
			page.HasNext = len(page.Changes) == q.First
			if !page.HasNext {
				page.Changes, page.positions = append(page.Changes, rights.Change(found)), append(page.positions, found.Position)
			}
			return r.Spend(found.Row)
		})
		return nil
	})
	return pages, err
}

func seekHistory(st *pg.Statement, cursor string) error {
	if cursor == "" {
		return nil
	}
	key, ok := table.DecodeCursor("h", cursor)
	position, err := strconv.ParseInt(key, 10, 64)
	if !ok || err != nil {
		return table.ErrBadCursor
	}
	st.Where(`r.position < ` + st.Arg(position))
	return nil
}

func (r *reader) filterHistory(st *pg.Statement, f resource.HistoryFilter) error {
	var v resource.Violations
	v.Text("/filter/actor", f.Actor)
	for _, kind := range f.Types {
		v.Text("/filter/types", string(kind))
	}
	if f.Types != nil {
		st.Where(`r.type = ANY(` + st.Arg(xslices.Map(f.Types, func(t resource.ChangeType) string { return string(t) })) + `::text[])`)
	}
	if f.Since != nil {
		st.Where(`r.updated_at >= ` + st.Arg(*f.Since))
	}
	if f.Until != nil {
		st.Where(`r.updated_at < ` + st.Arg(*f.Until))
	}
	if f.Actor != "" {
		r.whereActor(st, f.Actor)
	}
	return cmp.Or(v.Err(), r.whereKindsEver(st, f.Kinds), r.whereEver(st, f.Ref, "/filter/ref", false), r.whereEver(st, f.Under, "/filter/under", true))
}

// whereActor matches the requester of a cascade only where LogRights.Change shows it.
func (r *reader) whereActor(st *pg.Statement, subject string) {
	actor := st.Arg(subject)
	st.Where(`(r.actor = ` + actor + ` OR r.deletion_cause ->> 'requestedBy' = ` + actor + ` AND r.deletion_cause ? 'owner'
		AND (r.type IN ('MARKED_FOR_DELETION', 'DELETED') OR r.actor = ` + st.Arg(collector.Subject) + `) AND ` + r.rights().KnowsOrigin(st) + `)`)
}

// whereKindsEver also takes the plural of a kind that is no longer registered.
func (r *reader) whereKindsEver(st *pg.Statement, names []string) error {
	if names == nil {
		return nil
	}
	var plurals, kindNames []string
	for _, name := range names {
		if resource.IsLabel(name) {
			plurals = append(plurals, name)
		} else {
			kindNames = append(kindNames, name)
		}
	}
	resolved, err := r.kinds().Plurals(kindNames)
	st.Where(table.IsPlural(st, `r.plural`, append(resolved, plurals...)))
	return err
}

// whereEver matches the records of whatever a reference has ever addressed, and maybe its descendants.
func (r *reader) whereEver(st *pg.Statement, text, at string, descendants bool) error {
	if text == "" {
		return nil
	}
	ref, err := resource.ParseRef(text, at)
	if err != nil {
		return err
	}
	if !ref.IsPath() {
		whereUIDEver(st, ref, descendants)
		return nil
	}
	l, err := r.kinds().Lineage(ref, at)
	var place string
	switch {
	case errors.Is(err, resource.NotFound):
		place = lastLineageOf(st, ref)
	case err != nil:
		return err
	default:
		place = st.Arg(string(l))
	}
	if descendants {
		st.Where(`r.lineage <> '' AND ` + table.Within(`r.lineage`, place))
	} else {
		st.Where(`r.lineage <> '' AND r.lineage = ` + place)
	}
	return nil
}

// lastLineageOf asks the log where a path led, for a kind whose definition can no longer say.
func lastLineageOf(st *pg.Statement, path resource.Ref) string {
	levels := xslices.Map(path.Names, func(name string) string { return `[^,]+,` + regexp.QuoteMeta(name) + `,` })
	return `(SELECT lineage FROM resource_store.changes WHERE plural <> '' AND plural = ` + st.Arg(path.Plural) + `
		AND lineage ~ ` + st.Arg(`^`+strings.Join(levels, "")+`$`) + ` ORDER BY position DESC LIMIT 1)`
}

func whereUIDEver(st *pg.Statement, ref resource.Ref, descendants bool) {
	uid := st.Arg(pg.UID(ref.UID))
	is := `revision > 0 AND uid = ` + uid
	if ref.Plural != "" {
		is += ` AND plural = ` + st.Arg(ref.Plural)
	}
	place := `(SELECT lineage FROM resource_store.resources WHERE ` + is + ` UNION ALL SELECT lineage FROM resource_store.changes WHERE ` + is + ` LIMIT 1)`
	if descendants {
		st.Where(`r.lineage <> '' AND ` + table.Within(`r.lineage`, place) + ` AND ` + table.IsAtOrBelow(uid))
	} else {
		st.Where(`r.revision > 0 AND r.uid = ` + uid + ` AND r.lineage = ` + place)
	}
}

// Retention says how much history to keep: Age or Bytes, whichever is less.
type Retention = changelog.Retention

// Prune numbers the records that are pending, then removes one batch of those that are past retention. By size, it takes from
// the Organization that holds the most. It reports whether there may be more to do, even beside an error. A cursor at the last
// record removed stays valid, so an idle store expires no cursor that has missed nothing.
func (s *Store) Prune(ctx context.Context, keep Retention) (more bool, err error) {
	return s.changes.Prune(ctx, keep)
}
