package store

import (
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

// queueCheck makes the read fail unless it keeps the promise.
func (p *promise) queueCheck(r *reader) {
	p.mu.Lock()
	position, until := p.position, p.until
	p.mu.Unlock()
	if position > 0 && time.Now().Before(until) {
		r.queueRows(`SELECT FROM `+logHead+` head WHERE position < $1`, []any{position}, func(pgx.Rows) error { return errStandbyBehind })
	}
}
