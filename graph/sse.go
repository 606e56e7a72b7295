package graph

import (
	"bytes"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/vektah/gqlparser/v2/ast"
)

// sseFlushDelay bounds the wait of an event that was promised a successor.
const sseFlushDelay = 20 * time.Millisecond

// serveSSE answers in the "distinct connections" mode of the GraphQL over SSE protocol, with either
// the responses of an operation that was admitted, or a refusal.
func (h *Handler) serveSSE(x *exchange, admitted *ticket, refusal error) {
	x.w.Header().Set("Content-Type", mediaStream+"; charset=utf-8")
	x.w.Header().Set("X-Accel-Buffering", "no")
	if refusal == nil && x.op.definition.Operation == ast.Subscription && x.r.ProtoMajor == 1 {
		// Chunks would cost up to three system calls for each write. The stream ends with the connection
		// instead, and only the event "complete" says that it is whole.
		x.w.Header().Set("Transfer-Encoding", "identity")
	}
	s := &sseStream{w: x.w, control: http.NewResponseController(x.w), timeout: h.config.WriteTimeout}
	ctx, cancel := context.WithCancel(x.r.Context())
	s.fail = cancel
	s.idle = time.AfterFunc(keepAliveInterval, s.onIdle)
	defer s.close()

	var err error
	if refusal != nil {
		err = h.refusal(ctx, x.call, refusal)
	} else if s.write(false, []byte(":\n\n")) == nil {
		err = h.stream(ctx, x.call, x.op, admitted, s.next)
	}
	if err != nil {
		_ = s.next(response{errors: x.presentAll(ctx, err)}, true)
	} else if ctx.Err() != nil {
		return // It was cut short, and has not completed.
	}
	_ = s.write(false, []byte("event: complete\ndata:\n\n"))
}

type sseStream struct {
	w       http.ResponseWriter
	control *http.ResponseController
	timeout time.Duration
	fail    context.CancelFunc

	mu      sync.Mutex
	pending []byte
	idle    *time.Timer
	closed  bool
}

var (
	sseNext = []byte("event: next\ndata: ")
	sseEnd  = []byte("\n\n")
)

func (s *sseStream) next(r response, more bool) error {
	// A line break would end the field. In JSON, a raw one can only be white space.
	if bytes.IndexByte(r.data, '\n') >= 0 || bytes.IndexByte(r.data, '\r') >= 0 {
		r.data = bytes.ReplaceAll(bytes.ReplaceAll(r.data, []byte("\n"), nil), []byte("\r"), nil)
	}
	head, tail := r.frame()
	return s.write(more, sseNext, head, r.data, tail, sseEnd)
}

func (s *sseStream) write(more bool, parts ...[]byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	first := len(s.pending) == 0
	for _, part := range parts {
		s.pending = append(s.pending, part...)
	}
	if !more || len(s.pending) >= streamChunkBytes {
		return s.flush()
	}
	if first {
		s.idle.Reset(sseFlushDelay)
	}
	return nil
}

// onIdle sends what is pending, or else a comment that keeps proxies from closing the connection.
func (s *sseStream) onIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	if len(s.pending) == 0 {
		s.pending = append(s.pending, ":\n\n"...)
	}
	_ = s.flush()
}

// flush gives each chunk its own deadline, so that a slow client survives and a stalled one does not.
func (s *sseStream) flush() (err error) {
	for rest := s.pending; len(rest) > 0 && err == nil; rest = rest[min(len(rest), streamChunkBytes):] {
		_ = s.control.SetWriteDeadline(time.Now().Add(s.timeout))
		_, err = s.w.Write(rest[:min(len(rest), streamChunkBytes)])
	}
	if err == nil {
		err = s.control.Flush()
	}
	if err != nil {
		s.fail()
	}
	// HTTP/2 would reset an idle stream when its deadline passed.
	_ = s.control.SetWriteDeadline(time.Time{})
	if s.pending = s.pending[:0]; cap(s.pending) > 2*streamChunkBytes {
		s.pending = nil
	}
	s.idle.Reset(keepAliveInterval)
	return err
}

func (s *sseStream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.idle.Stop()
	// net/http has yet to write the end of the body.
	_ = s.control.SetWriteDeadline(time.Now().Add(s.timeout))
	s.fail()
}
