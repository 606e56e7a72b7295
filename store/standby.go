package store

import (
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/arbor-store/arbor/resource"
)

// promiseLife is ample for a listing, and lets a standby of a restored database serve again.
const promiseLife = 10 * time.Minute

var errStandbyBehind = resource.Errorf(resource.Unavailable, "the standby is behind one that was read before: try again")

// promise is the furthest cursor that a Store on standbys has handed out. A watch from there skips
// what came before, so no later read may be served by a standby that has not got that far.
type promise struct {
	mu       sync.Mutex
	position int64
	until    time.Time
}

func (p *promise) make(position int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now := time.Now(); position >= p.position || now.After(p.until) {
		p.position, p.until = position, now.Add(promiseLife)
	}
}

// floor returns the position that reads must have reached, which is 0 unless p has made a promise.
func (p *promise) floor() int64 {
	if p == nil {
		return 0
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Now().After(p.until) {
		return 0
	}
	return p.position
}

// requireLog makes the read fail unless its database has reached a position.
func (r *reader) requireLog(position int64) {
	if position > 0 {
		r.queueRows(`SELECT FROM `+logHead+` head WHERE position < $1`, []any{position}, func(pgx.Rows) error { return errStandbyBehind })
	}
}

// A page's cursor carries the promise too, since the next page may be asked of another server.

func withFloor(cursor string, floor int64) string {
	if floor == 0 {
		return cursor
	}
	return cursor + "." + strconv.FormatInt(floor, 36)
}

func cutFloor(cursor string) (string, int64) {
	rest, text, _ := strings.Cut(cursor, ".")
	if floor, err := strconv.ParseUint(text, 36, 62); err == nil && rest != "" {
		return rest, int64(floor)
	}
	return cursor, 0
}
