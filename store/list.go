package store

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/arbor-store/arbor/internal/fair"
	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/access"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// Query asks for one page of a list.
type Query struct {
	Filter resource.Filter
	// Sort comes before Order, which is OrderTree by default.
	Sort  []resource.Sort
	Order resource.Order
	// First is the size of the page, from 0 to resource.MaxPageSize.
	First int
	// After is a cursor from an earlier Page of the same list.
	After  string
	Fields Fields
	// Count asks for Page.Total, and Groupings for Page.Groups.
	Count     bool
	Groupings []resource.Grouping
	// CountOnly asks for no resources, and for Page.Total unless there are Groupings.
	CountOnly bool

	// maxBytes, if set, ends a page early.
	maxBytes int
}

// Page is part of a list. Paging by its cursors neither repeats nor misses a resource that exists throughout.
type Page struct {
	Resources []*resource.Resource
	HasNext   bool
	// Total counts all pages, if the Query asked for it.
	Total int
	// Hidden counts the Blockers that the actor may not read.
	Hidden int
	// Groups answers each of the Query's Groupings, over all pages.
	Groups [][]resource.Group

	rows      []*table.Row
	order     *table.Ordering
	watermark int64
	bytes     int
}

// Cursor returns the Query.After of the page that starts just past Resources[i].
func (p *Page) Cursor(i int) string {
	return table.WithWatermark(p.order.Cursor(p.rows[i]), p.watermark)
}

// List returns a page of the resources that match and that the actor may read, tombstones included.
func (s *Store) List(ctx context.Context, actor resource.Actor, q Query) (*Page, error) {
	order, err := table.OrderingOf(q.Order)
	if err != nil {
		return nil, err
	}
	return s.page(ctx, actor, q, order)
}

// All yields every resource that matches, in tree order. It holds a few megabytes at a time, however
// large the resources are. An error ends it.
func (s *Store) All(ctx context.Context, actor resource.Actor, filter resource.Filter) iter.Seq2[*resource.Resource, error] {
	const pageSize, pageBytes = 250, 1 << 20
	return func(yield func(*resource.Resource, error) bool) {
		memory := fair.MemoryOf(ctx)
		used := memory.Used()
		defer memory.Rewind(used)
		for q := (Query{Filter: filter, First: pageSize, maxBytes: pageBytes}); ; {
			memory.Rewind(used)
			var page *Page
			err := memory.ReadBatch(ctx, func() (err error) {
				page, err = s.List(ctx, actor, q)
				return err
			})
			if err != nil {
				yield(nil, err)
				return
			}
			for _, r := range page.Resources {
				if !yield(r, nil) {
					return
				}
			}
			if !page.HasNext {
				return
			}
			q.After = page.Cursor(len(page.rows) - 1)
		}
	}
}

// PendingDeletion returns a page of tombstones, oldest first whatever q.Order says. It is for operators.
func (s *Store) PendingDeletion(ctx context.Context, actor resource.Actor, q Query) (*Page, error) {
	if err := cmp.Or(access.RequireOperator(actor, "list pending deletions"), checkFirst(q.First, 1)); err != nil {
		return nil, err
	}
	return s.page(ctx, actor, q, table.DeletionOrder)
}

// Relation leads from one resource to a list of others.
type Relation int

// The relations.
const (
	Children Relation = iota
	// Descendants are children at every depth.
	Descendants
	// Dependents name the resource as an owner.
	Dependents
	// Blockers are the children, blocking dependents and users that must go before the resource can.
	// They are for those who may delete it.
	Blockers
	// Users have a reference to the resource, whether or not it restricts.
	Users
)

// Related returns one page of a relation for each of the resources, in the time of one round trip. Each page shows one
// moment, which for many resources need not be the same.
func (s *Store) Related(ctx context.Context, actor resource.Actor, relation Relation, of []uuid.UUID, q Query) ([]*Page, error) {
	order, err := table.OrderingOf(q.Order)
	if err != nil {
		return nil, err
	}
	l := listing{keys: of, sources: relationSources[relation], order: order, tracing: relation == Blockers}
	if len(of) < leastToHalve {
		return s.pages(ctx, actor, q, l)
	}
	pages, err := inHalves(ctx, func(ctx context.Context, half int) ([]*Page, error) {
		l := l
		l.keys = of[half*len(of)/2 : (half+1)*len(of)/2]
		return s.pages(ctx, actor, q, l)
	})
	if err != nil {
		return nil, s.pool.Translate(ctx, err)
	}
	return slices.Concat(pages[:]...), nil
}

// CountStored returns how many resources that the actor may read are stored at each apiVersion of
// each of the kinds.
func (s *Store) CountStored(ctx context.Context, actor resource.Actor, plurals []string) (map[string]map[string]int, error) {
	var counts map[string]map[string]int
	err := s.read(ctx, actor, func(r *reader) error {
		r.Queue(`SELECT ` + pg.FreshPlans)
		counts = queueStoredCounts(r.Pipeline, r.statement(), plurals)
		return nil
	})
	return counts, err
}

func queueStoredCounts(p *pg.Pipeline, st *pg.Statement, plurals []string) map[string]map[string]int {
	counts := map[string]map[string]int{}
	st.Where(table.IsPlural(st, `r.plural`, plurals))
	p.QueueRows(`SELECT r.plural, r.api_version, count(*) FROM resource_store.resources r WHERE `+st.Matches()+` GROUP BY 1, 2`,
		st.Args, func(rows pgx.Rows) error {
			var plural, apiVersion string
			var count int
			err := rows.Scan(&plural, &apiVersion, &count)
			if counts[plural] == nil {
				counts[plural] = map[string]int{}
			}
			counts[plural][apiVersion] = count
			return err
		})
	return counts
}
