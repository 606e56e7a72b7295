package store

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/arbor-store/arbor/internal/xslices"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// source is a condition that relates r to a resource called k.
type source struct {
	condition string
	// inOrder lists the orders that one index serves together with the condition. For any other, the
	// matches are gathered and then sorted, lest the planner walk a whole index once for each k.
	inOrder []*table.Ordering
	// parent is the lineage of the parent of all matches, if condition is a childOf.
	parent string
}

// childOf is the condition that r is a child of a uid, for a list that is ordered by parent_uid first.
// The planner drops that column from the order unless it is spelled like this. Beside a very wide parent,
// it might then walk the whole table in tree order to find the children of another.
func childOf(uid string) string { return `r.parent_uid = ANY(ARRAY[` + uid + `])` }

const lineageOfKey = `(SELECT lineage FROM resource_store.resources WHERE uid = k.uid)`

var (
	inTreeOrder     = []*table.Ordering{table.TreeOrder}
	children        = source{condition: childOf(`k.uid`), inOrder: inTreeOrder, parent: lineageOfKey}
	relationSources = map[Relation][]source{
		Children:    {children},
		Descendants: {{condition: `r.lineage > ` + lineageOfKey + ` AND r.lineage < ` + lineageOfKey + ` || '~'`, inOrder: inTreeOrder}},
		Dependents:  {{condition: table.IsDependent}},
		Blockers:    {children, {condition: table.IsBlockingOutside}, {condition: table.IsUser + ` AND r.parent_uid IS DISTINCT FROM k.uid AND NOT ` + table.Blocks}},
		Users:       {{condition: `r.uid = ANY(ARRAY(` + table.UsersOfKey + ` UNION SELECT user_uid FROM resource_store.uses WHERE target_uid = k.uid AND NOT restricts))`}},
	}
)

// listing is one list for each key, drawn from sources that do not overlap.
type listing struct {
	keys    []uuid.UUID
	sources []source
	order   *table.Ordering
	// whole means that it is of the whole table, which the planner may go through by any index.
	whole bool
	// tracing means that it is of blockers.
	tracing bool
}

// needsNoSort reports whether an index has the list in its order.
func (l listing) needsNoSort(st *selection) bool {
	if len(st.Sorts) > 0 || st.UsesIndexes() {
		return false
	}
	return l.order == table.TreeOrder && (l.whole || len(l.sources) == 1 && slices.Contains(l.sources[0].inOrder, table.TreeOrder))
}

// page lists the whole table, as a relation that every row has to one arbitrary key.
func (s *Store) page(ctx context.Context, actor resource.Actor, q Query, order *table.Ordering) (*Page, error) {
	everything := source{condition: `true`}
	switch order {
	case table.NameOrder:
		everything.condition = `r.name <> ''`
	case table.DeletionOrder:
		everything.condition = `r.deletion_timestamp IS NOT NULL`
	}
	pages, err := s.pages(ctx, actor, q, listing{keys: make([]uuid.UUID, 1), sources: []source{everything}, order: order, whole: true})
	if err != nil {
		return nil, err
	}
	return pages[0], nil
}

func (s *Store) pages(ctx context.Context, actor resource.Actor, q Query, l listing) ([]*Page, error) {
	if err := checkFirst(q.First, 0); err != nil {
		return nil, err
	}
	var pages []*Page
	var watermark int64
	q.After, watermark = table.CutWatermark(q.After)
	err := s.read(ctx, actor, func(r *reader) error {
		s.changes.Require(r.Pipeline, watermark)
		pages = xslices.Map(l.keys, func(uuid.UUID) *Page { return &Page{watermark: max(watermark, s.changes.Watermark())} })
		st := &selection{Statement: r.statement(xslices.Map(l.keys, pg.UID))}
		st.Sorts, st.Indexed, st.hasPointers = q.Sort, l.whole, len(q.Sort)+len(q.Groupings) > 0
		if l.tracing && actor.Role != resource.RoleOperator {
			l.queueHidden(r, pages)
		}
		if err := r.filter(st, q.Filter); err != nil {
			return err
		}
		if q.Count || q.CountOnly || len(q.Groupings) > 0 {
			if err := l.queueTotals(r, st, q, pages); err != nil {
				return err
			}
		}
		err := l.queuePage(r, st, q, pages)
		if st.UsesIndexes() {
			r.pinCatalog()
		}
		return err
	})
	return pages, err
}

// eachKey has a query, which is then called r, answered for each k.
func eachKey(columns, query string) string {
	return `SELECT k.i, ` + columns + ` FROM unnest($1::uuid[]) WITH ORDINALITY k (uid, i), LATERAL ` + query + ` r`
}

func (l listing) queueTotals(r *reader, st *selection, q Query, pages []*Page) error {
	if len(st.Conditions) > 0 || len(q.Groupings) > 0 {
		r.Queue(`SELECT ` + pg.FreshPlans)
	}
	if q.Count || len(q.Groupings) == 0 {
		l.queueCount(r, st, pages)
	}
	st.WholeRoots = len(q.Groupings) > 0 && hasWholeRoots(q.Filter, r.actor)
	for _, g := range q.Groupings {
		if err := l.queueGroups(r, st, g, pages); err != nil {
			return err
		}
	}
	return nil
}

func (l listing) queueCount(r *reader, st *selection, pages []*Page) {
	counts := xslices.Map(l.sources, func(from source) string {
		return `(SELECT count(*) FROM ` + st.From() + ` WHERE ` + st.Matches(from.condition) + `)`
	})
	r.QueueRows(eachKey(`r.*`, `(SELECT `+strings.Join(counts, ` + `)+`)`), slices.Clone(st.Args), func(rows pgx.Rows) error {
		var position, total int
		if err := rows.Scan(&position, &total); err != nil {
			return err
		}
		pages[position-1].Total = total
		return nil
	})
}

// queueHidden also refuses an actor who may not delete each key. One that it may not read has nothing to count.
func (l listing) queueHidden(r *reader, pages []*Page) {
	rights, st := r.rights(), r.statement(xslices.Map(l.keys, pg.UID))
	counts := xslices.Map(l.sources, func(from source) string {
		return `(SELECT count(*) FROM resource_store.resources r WHERE ` + from.condition + ` AND (` + st.Matches() + `) IS NOT TRUE)`
	})
	r.QueueRows(eachKey(`r.*`, `(SELECT coalesce(`+lineageOfKey+`, ''), `+strings.Join(counts, ` + `)+`)`), st.Args, func(rows pgx.Rows) error {
		var position, hidden int
		var key table.Lineage
		switch err := rows.Scan(&position, &key, &hidden); {
		case err != nil || key == "" || r.outdated():
			return err
		case !rights.Reads(key):
			return notFound(resource.Ref{UID: l.keys[position-1]})
		case mayDelete(rights.Planning(), key) != nil:
			return errNoTracing(r.actor, key.Path())
		}
		pages[position-1].Hidden = hidden
		return nil
	})
}

func (l listing) queueGroups(r *reader, st *selection, g resource.Grouping, pages []*Page) error {
	own, answer := &pg.Statement{Args: slices.Clone(st.Args)}, len(pages[0].Groups)
	sources := xslices.Map(l.sources, func(from source) string { return from.condition })
	groups, err := st.Groups(own, g, st.Matches(`(`+strings.Join(sources, ` OR `)+`)`))
	if err := cmp.Or(err, checkFirst(g.First, 0)); err != nil {
		return err
	}
	for _, page := range pages {
		page.Groups = append(page.Groups, []resource.Group{})
	}
	sql := eachKey(`r.keys, r.sums, r.count`, `(`+groups+`)`) + ` LIMIT ` + own.Arg(r.Budget.Limit())
	r.QueueRows(sql, own.Args, func(rows pgx.Rows) error {
		var position int
		var group resource.Group
		if err := rows.Scan(&position, &group.Keys, &group.Sums, &group.Count); err != nil {
			return err
		}
		found := &pages[position-1].Groups[answer]
		*found = append(*found, group)
		return r.SpendBytes(len(rows.RawValues()[1]) + len(rows.RawValues()[2]))
	})
	return nil
}

func (l listing) queuePage(r *reader, st *selection, q Query, pages []*Page) error {
	order, beside, err := st.Order(st.Statement, l.order)
	if err != nil {
		return err
	}
	stretches, err := order.Seek(st.Statement, q.After)
	if err != nil || q.CountOnly {
		return err
	}
	tables, oneRange := st.From(), isOneRange(q.Filter, r.actor)
	switch followsIndex := oneRange && st.FollowsIndex() && isWholeKind(q.Filter, r.actor); {
	case len(st.Conditions) == 0 && len(q.Sort) == 0:
	case followsIndex && len(q.Sort) == 1 && l.order == table.TreeOrder && q.After == "":
		// This starts at one end of the index whatever the values, and planning would take longer than reading.
		tables = st.FromIndex()
		r.Queue(`SELECT ` + pg.FixedPlans)
	case followsIndex || oneRange && l.needsNoSort(st):
		r.Queue(`SELECT ` + pg.RangePlans)
	default:
		r.Queue(`SELECT ` + pg.FreshPlans)
	}
	fields := q.Fields.OrAll() | order.Fields
	if q.maxBytes > 0 {
		fields |= table.FieldSize
	}
	limit := ` LIMIT ` + st.Arg(q.First+1)
	top := ` ORDER BY ` + cmp.Or(order.Outer, order.By) + limit
	var candidates []string
	for _, from := range l.sources {
		for _, stretch := range stretches {
			matching := `SELECT ` + fields.List() + order.Beside + ` FROM ` + tables + beside + ` WHERE ` + st.Matches(from.condition, stretch)
			if l.whole || slices.Contains(from.inOrder, order) {
				candidates = append(candidates, `(`+matching+st.inOrder(order, from)+limit+`)`)
			} else {
				candidates = append(candidates, `(SELECT * FROM (`+matching+pg.Fence+`) r`+top+`)`)
			}
		}
	}
	list := candidates[0]
	if len(candidates) > 1 {
		list = `(SELECT * FROM (` + strings.Join(candidates, ` UNION ALL `) + `) r` + top + `)`
	}
	if q.maxBytes > 0 {
		list = `(` + table.UpToBytes(list, st.Arg(q.maxBytes)) + `)`
	}
	columns, leading := fields.List(), []any(nil)
	var sortKey string
	if order.SortKey != "" {
		columns, leading = order.SortKey+`, `+columns, []any{&sortKey}
	}
	sql := eachKey(columns, list) + ` LIMIT ` + st.Arg(r.Budget.Limit())
	r.queueResources(sql, st.Args, fields, func(i int, found *table.Row) {
		found.SortKey = sortKey
		pages[i].add(found, order, q)
	}, leading...)
	return nil
}

// inOrder ends a query that an index may serve in order.
func (st *selection) inOrder(order *table.Ordering, from source) string {
	switch parent := cmp.Or(from.parent, st.parent); {
	case parent == "" || order != table.TreeOrder:
		return ` ORDER BY ` + order.By
	case st.plural != "":
		// Siblings of one kind stand together.
		return ` AND ` + table.Within(`r.lineage`, parent+` || `+st.Arg(st.plural+",")) + ` ORDER BY r.parent_uid, ` + order.By
	default:
		return ` ORDER BY r.parent_uid, ` + order.By
	}
}

// add takes the next row. One more than q asks for only shows that there are more.
func (p *Page) add(found *table.Row, order *table.Ordering, q Query) {
	if len(p.rows) == q.First {
		p.HasNext = true
		return
	}
	p.rows, p.Resources, p.order = append(p.rows, found), append(p.Resources, found.Public()), order
	p.bytes += found.Size
	p.HasNext = q.maxBytes > 0 && p.bytes >= q.maxBytes
}

func checkFirst(first, least int) error {
	if first < least || first > resource.MaxPageSize {
		return resource.Invalidf("/first", "%d is not between %d and %d", first, least, resource.MaxPageSize)
	}
	return nil
}
