package store

import "context"

const (
	// A writer numbers no more than this, since its caller is waiting.
	recordsPerPublish = 32
	bytesPerPublish   = 256 << 10
	// smallAudience is the most watchers that get each write as it comes. For more, feed.pace gathers writes.
	smallAudience = 50
)

// commitAndPublish commits, and sees that the watchers of this process get the transaction's records.
// If nobody else is numbering, a small transaction numbers and reads its records just before its
// commit, which spares them a round trip and a second commit. It never waits to do so.
func (t *tx) commitAndPublish(ctx context.Context) error {
	if t.recorded == 0 {
		return t.commit(ctx)
	}
	s := t.store
	tail := s.feed.tailFor(smallAudience)
	// The turn is held while the queued writes run, and every watch would wait for one that waits without end.
	if tail == nil || t.recorded >= recordsPerPublish || t.patience == "" || !s.numberer.tryTurn() {
		defer s.feed.wakeUp.send()
		return t.commit(ctx)
	}
	n, read := numbering{maxRecords: recordsPerPublish, maxBytes: bytesPerPublish}, logRead{after: tail.head()}
	err := s.numberer.lookNow(func(horizon string) (string, error) {
		n.queue(&t.pipeline, horizon)
		read.queue(&t.pipeline)
		err := t.commit(ctx)
		return n.horizon, err
	})
	if err != nil || tail.take(read, n.head) || n.more {
		s.feed.wakeUp.send()
	}
	return err
}
