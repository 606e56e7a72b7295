package kubernetes

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/arbor-store/arbor/bench/load"
)

// WatchKind resumes the watch whenever the API server ends it, as it does to a watcher that falls behind a burst.
func (s *System) WatchKind(ctx context.Context, plural string) (load.Stream, error) {
	var list answer
	if err := s.Send(load.Request{Path: group + plural + "?limit=1"}, load.Into(&list)); err != nil {
		return load.Stream{}, err
	}
	w := &watch{version: list.Metadata.ResourceVersion, open: func(version string) (load.Stream, error) {
		return s.Open(ctx, load.Request{Path: group + plural + "?watch=true&resourceVersion=" + version})
	}}
	return load.Stream{Reader: bufio.NewReader(w)}, w.resume()
}

// watch reads the events of one connection after another.
type watch struct {
	open    func(version string) (load.Stream, error)
	stream  load.Stream
	version string
	// last is a copy of the latest event, and unread its end.
	last, unread []byte
}

func (w *watch) Read(into []byte) (int, error) {
	for len(w.unread) == 0 {
		if err := w.advance(); err != nil {
			return 0, err
		}
	}
	n := copy(into, w.unread)
	w.unread = w.unread[n:]
	return n, nil
}

func (w *watch) advance() error {
	event, err := w.stream.ReadSlice('\n')
	if errors.Is(err, io.EOF) {
		return w.resume()
	}
	if err == nil {
		w.last = append(w.last[:0], event...)
		w.unread = w.last
	}
	return err
}

// resume opens a connection that starts after the latest event.
func (w *watch) resume() (err error) {
	if w.last != nil {
		var event struct{ Object answer }
		if err := json.Unmarshal(w.last, &event); err != nil || event.Object.Metadata.ResourceVersion == "" {
			return fmt.Errorf("cannot resume after %.400q", w.last)
		}
		w.version = event.Object.Metadata.ResourceVersion
	}
	w.stream, err = w.open(w.version)
	return err
}
