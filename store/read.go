package store

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/arbor-store/arbor/resource"
	"github.com/arbor-store/arbor/store/internal/access"
	"github.com/arbor-store/arbor/store/internal/catalog"
	"github.com/arbor-store/arbor/store/internal/pg"
	"github.com/arbor-store/arbor/store/internal/table"
)

// reader gathers the statements of one read.
type reader struct {
	*pg.Pipeline
	table.Spender
	actor   resource.Actor
	catalog *catalog.Catalog
	// usedCatalog means that the read is only right if catalog turns out to be current.
	usedCatalog bool
	// version is the catalog's in the database. It arrives before the rows of any other statement.
	version uuid.UUID
	// pinned means that the read is only right if catalog was current until its end.
	pinned bool
	// reloads counts the runs before this one.
	reloads int
}

// outdated reports whether the read will run again, so that the rows now arriving count for nothing.
func (r *reader) outdated() bool {
	return (r.reloads == 0 && r.usedCatalog || r.pinned) && r.version != r.catalog.Version
}

// read sends the statements that prepare queues, in one round trip. prepare sees the cached catalog,
// which the same round trip checks. If it relied on an outdated one, it runs again and must start afresh.
func (s *Store) read(ctx context.Context, actor resource.Actor, prepare func(*reader) error) error {
	if err := actor.Validate(); err != nil {
		return err
	}
	return s.readFor(ctx, actor.Subject, actor, prepare)
}

// readFor is read on the share of the pool of another subject than the actor's.
func (s *Store) readFor(ctx context.Context, subject string, actor resource.Actor, prepare func(*reader) error) error {
	r := &reader{Pipeline: s.pool.Pipeline(subject), Spender: table.SpenderOf(ctx), actor: actor, catalog: s.catalog.Load()}
	for ; ; r.reloads++ {
		r.pinned = false
		s.begin(r)
		refusal := prepare(r)
		if refusal != nil && !r.usedCatalog {
			return refusal
		}
		err := r.Send(ctx)
		again := r.outdated()
		if err == nil && r.version != r.catalog.Version {
			err = s.refresh(ctx, r)
		}
		if err != nil {
			return s.pool.Translate(ctx, err)
		}
		if !again {
			return refusal
		}
	}
}

// refresh gives r, and the cache, the catalog as it is now.
func (s *Store) refresh(ctx context.Context, r *reader) (err error) {
	cached := s.catalog.Load()
	if r.catalog, err = r.catalog.Reload(ctx, r.Pipeline); err == nil {
		s.catalog.CompareAndSwap(cached, r.catalog)
	}
	return err
}

// begin queues the first statements of a read, which also find the version of the catalog.
func (s *Store) begin(r *reader) {
	r.QueueRow(`SELECT version, concat(`+pg.FixedPlans+`) FROM resource_store.catalog`, nil, (*[16]byte)(&r.version), nil)
	s.changes.Require(r.Pipeline, 0)
}

// pinCatalog ends a read that must run again if any definition changes before it is done.
func (r *reader) pinCatalog() {
	r.pinned = true
	r.QueueRow(`SELECT version FROM resource_store.catalog`, nil, (*[16]byte)(&r.version))
}

func (r *reader) kinds() *catalog.Catalog {
	r.usedCatalog = true
	return r.catalog
}

// queueResources queues a statement that returns a position, counted from 1, then the leading columns, then fields.List().
func (r *reader) queueResources(sql string, args []any, fields Fields, each func(i int, found *table.Row), leading ...any) {
	var position int64
	leading = append([]any{&position}, leading...)
	r.QueueRows(sql, args, func(rows pgx.Rows) error {
		if r.outdated() {
			return nil
		}
		found, err := fields.Scan(rows, leading...)
		if err != nil {
			return err
		}
		each(int(position-1), found)
		return r.Spend(found)
	})
}

// statement starts one on resources that sees only what the actor may read. args become $1 onwards.
func (r *reader) statement(args ...any) *pg.Statement {
	st := &pg.Statement{Args: args}
	if a := r.rights(); !a.IsOperator() {
		st.Where(a.Readable(st))
	}
	return st
}

// rights notes that the read depends on the catalog, unless the actor's rights do not.
func (r *reader) rights() access.Rights {
	r.usedCatalog = r.usedCatalog || r.actor.Role != resource.RoleOperator
	return access.Of(r.catalog, r.actor)
}

// snapshot is read for an answer that takes several round trips. body sends its own statements, and
// all of them, like the catalog, see the database at one moment.
func (s *Store) snapshot(ctx context.Context, actor resource.Actor, body func(*reader) error) error {
	if err := actor.Validate(); err != nil {
		return err
	}
	t, err := s.pool.Snapshot(ctx, actor.Subject)
	if err != nil {
		return s.pool.Translate(ctx, err)
	}
	defer t.Close(ctx)

	r := &reader{Pipeline: t.Pipeline, Spender: table.SpenderOf(ctx), actor: actor, catalog: s.catalog.Load()}
	s.begin(r)
	if err = r.Send(ctx); err == nil && r.version != r.catalog.Version {
		err = s.refresh(ctx, r)
	}
	if err == nil {
		err = body(r)
	}
	return s.pool.Translate(ctx, err)
}
