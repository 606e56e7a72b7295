package server

import (
	"crypto/tls"
	"fmt"
	"sync/atomic"
)

// Certificate is a key pair that can be read again while it is being served. The nil Certificate
// stands for plain HTTP.
type Certificate struct {
	certFile, keyFile string
	current           atomic.Pointer[tls.Certificate]
}

// LoadCertificate returns nil if neither file is named.
func LoadCertificate(certFile, keyFile string) (*Certificate, error) {
	if certFile == "" && keyFile == "" {
		return nil, nil
	}
	c := &Certificate{certFile: certFile, keyFile: keyFile}
	return c, c.Reload()
}

// Reload reads the files. After an error, the old pair is still served.
func (c *Certificate) Reload() error {
	if c == nil {
		return nil
	}
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err != nil {
		return fmt.Errorf("read --tls-cert-file and --tls-key-file: %w", err)
	}
	c.current.Store(&pair)
	return nil
}

// Config serves whichever pair is current, over HTTP/2 or HTTP/1.1.
func (c *Certificate) Config() *tls.Config {
	return &tls.Config{
		// Small first records help a browser to start on a page. A program needs all of an answer, and each record costs a system call.
		DynamicRecordSizingDisabled: true,
		NextProtos:                  []string{"h2", "http/1.1"},
		GetCertificate:              func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.current.Load(), nil },
	}
}
