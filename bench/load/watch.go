package load

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/arbor-store/arbor/bench/fixture"
)

// Stream is a watch with at most one event on each line. It ends with the context that opened it.
type Stream struct{ *bufio.Reader }

// Open starts a watch on a connection of its own.
func (e Endpoint) Open(ctx context.Context, r Request) (Stream, error) {
	req, err := http.NewRequestWithContext(ctx, r.Method, e.URL+r.Path, strings.NewReader(r.Body))
	if err != nil {
		return Stream{}, err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + e.Token}, "Content-Type": {jsonType}, "Accept": {cmp.Or(r.Accept, jsonType)}}
	transport := &http.Transport{TLSClientConfig: e.client.TLSConfig, DisableCompression: true, ResponseHeaderTimeout: time.Minute}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return Stream{}, err
	}
	context.AfterFunc(ctx, func() { _ = resp.Body.Close() })
	if resp.StatusCode != http.StatusOK {
		answer, _ := io.ReadAll(resp.Body)
		return Stream{}, fmt.Errorf("watch: status %d: %.400q", resp.StatusCode, answer)
	}
	return Stream{bufio.NewReaderSize(resp.Body, 16<<10)}, nil
}

// Next reads up to the next line that has a text, and returns that line, until the next read.
func (s Stream) Next(text string) ([]byte, error) {
	line, _, err := s.find(text)
	return line, err
}

// Past is Next for only the part of the line after the text.
func (s Stream) Past(text string) ([]byte, error) {
	_, rest, err := s.find(text)
	return rest, err
}

func (s Stream) find(text string) (line, rest []byte, _ error) {
	for {
		line, err := s.ReadSlice('\n')
		if err != nil {
			return nil, nil, fmt.Errorf("the watch ended before %s: %w", text, err)
		}
		if _, rest, found := bytes.Cut(line, []byte(text)); found {
			return line, rest, nil
		}
	}
}

// Feed is a way to write statuses, and a way to see them arrive.
type Feed struct {
	// Watch returns a stream that will carry every later write.
	Watch func(context.Context) (Stream, error)
	// Write makes the ith write, of the given status.
	Write func(i int, status string) error
}

// LatencyPause comes before each timed write, which would otherwise queue behind what the server does after the last.
const LatencyPause = 2 * time.Millisecond

// Latency returns the median milliseconds from sending a write until one watcher has it.
func (f Feed) Latency(ctx context.Context, writes int) (float64, error) {
	a, err := f.Gather(ctx, 1, writes)
	if err != nil {
		return 0, err
	}
	defer a.Close()
	return MedianOf(ctx, writes, func(i int) (float64, error) {
		time.Sleep(LatencyPause)
		return a.Deliver(i)
	})
}

// FanOut returns the events delivered a second, when each client writes again once all watchers have its last write.
// No watcher is ever far behind, for which some servers would drop it. The first fifth of the writes is not timed.
func (f Feed) FanOut(ctx context.Context, watchers, writes int) (float64, error) {
	a, err := f.Gather(ctx, watchers, writes)
	if err != nil {
		return 0, err
	}
	defer a.Close()
	var rate float64
	for _, part := range [][2]int{{0, writes / 5}, {writes / 5, writes}} {
		rate, err = Rate(ctx, part[1]-part[0], func(i int) error {
			_, err := a.Deliver(part[0] + i)
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	return rate * float64(watchers), nil
}

// Audience is a set of watchers that expect numbered writes, each exactly once.
type Audience struct {
	feed       Feed
	watchers   int
	first      int
	deliveries []delivery
	ended      <-chan struct{}
	cause      func() error
	end        context.CancelCauseFunc
}

type delivery struct {
	received atomic.Int64
	// complete is closed when the last watcher has the write, and at is that time.
	complete chan struct{}
	at       time.Time
}

// Gather opens watchers that are ready for so many writes.
func (f Feed) Gather(ctx context.Context, watchers, writes int) (*Audience, error) {
	ctx, end := context.WithCancelCause(ctx)
	a := &Audience{
		feed: f, watchers: watchers, first: fixture.ReserveAttempts(writes), deliveries: make([]delivery, writes),
		ended: ctx.Done(), cause: func() error { return context.Cause(ctx) }, end: end,
	}
	for i := range a.deliveries {
		a.deliveries[i].complete = make(chan struct{})
	}
	err := Each(ctx, Clients, watchers, func(int) error {
		stream, err := f.Watch(ctx)
		if err == nil {
			go func() { end(a.listen(stream)) }()
		}
		return err
	})
	if err != nil {
		end(err)
		return nil, a.cause()
	}
	return a, nil
}

// Close ends the watches.
func (a *Audience) Close() { a.end(nil) }

func (a *Audience) listen(stream Stream) error {
	seen := make([]bool, len(a.deliveries))
	for {
		rest, err := stream.Past(fixture.AttemptKey)
		if err != nil {
			return err
		}
		digits := bytes.TrimSpace(rest[:max(0, bytes.IndexAny(rest, ",}"))])
		attempt, err := strconv.Atoi(string(digits))
		switch i := attempt - a.first; {
		case err != nil:
			return err
		case i < 0 || i >= len(seen):
		case seen[i]:
			return fmt.Errorf("a watcher got write %d twice", i)
		default:
			seen[i] = true
			if d := &a.deliveries[i]; int(d.received.Add(1)) == a.watchers {
				d.at = time.Now()
				close(d.complete)
			}
		}
	}
}

// Deliver makes the ith write, and returns the milliseconds until the last watcher had it.
func (a *Audience) Deliver(i int) (float64, error) {
	start := time.Now()
	if err := a.Write(i); err != nil {
		return 0, err
	}
	if err := a.Await(i); err != nil {
		return 0, err
	}
	return Millis(a.deliveries[i].at.Sub(start)), nil
}

// Write makes the ith write.
func (a *Audience) Write(i int) error { return a.feed.Write(i, fixture.StatusAt(a.first+i)) }

// Await returns once every watcher has the ith write.
func (a *Audience) Await(i int) error {
	select {
	case <-a.deliveries[i].complete:
		return nil
	case <-a.ended:
		return a.cause()
	case <-time.After(time.Minute):
		return fmt.Errorf("write %d reached %d of %d watchers in a minute", i, a.deliveries[i].received.Load(), a.watchers)
	}
}
