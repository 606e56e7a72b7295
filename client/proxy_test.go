package client_test

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"
)

// proxy is a TCP proxy that fails on demand.
type proxy struct {
	url string

	mu     sync.Mutex
	target string
	// links maps each client's connection to whether it is frozen.
	links map[net.Conn]bool
	// allowance, unless negative, is how many more bytes of answers pass before one connection is cut.
	allowance int
}

func newProxy(t *testing.T, target string) *proxy {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	p := &proxy{url: "http://" + listener.Addr().String(), links: map[net.Conn]bool{}, allowance: -1}
	p.route(target)
	t.Cleanup(func() {
		_ = listener.Close()
		p.route("")
	})
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(conn)
		}
	}()
	return p
}

// route drops every connection, and sends new ones to a URL. With none, they are dropped too.
func (p *proxy) route(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = strings.TrimPrefix(target, "http://")
	for conn := range p.links {
		_ = conn.Close()
	}
	clear(p.links)
}

// freeze leaves the present connections open, but passes no more answers on them.
func (p *proxy) freeze() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn := range p.links {
		p.links[conn] = true
	}
}

func (p *proxy) cutAfter(bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.allowance = bytes
}

func (p *proxy) serve(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	p.mu.Lock()
	target := p.target
	p.links[conn] = false
	p.mu.Unlock()
	if target == "" {
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	go func() {
		_, _ = io.Copy(server, conn)
		_ = server.Close()
	}()
	for buffer := make([]byte, 32<<10); ; {
		n, readErr := server.Read(buffer)
		n, cut := p.admit(conn, n)
		if _, err := conn.Write(buffer[:n]); err != nil || readErr != nil || cut {
			return
		}
	}
}

func (p *proxy) admit(conn net.Conn, n int) (_ int, cut bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.links[conn]:
		return 0, false
	case p.allowance >= n:
		p.allowance -= n
	case p.allowance >= 0:
		n, p.allowance, cut = p.allowance, -1, true
	}
	return n, cut
}
