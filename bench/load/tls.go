package load

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Certificate is a self-signed certificate for 127.0.0.1.
type Certificate struct {
	CertFile, KeyFile string
	Trust             *tls.Config
}

// NewCertificate writes a certificate and its key into a folder.
func NewCertificate(dir string) (Certificate, error) {
	c := Certificate{filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"), &tls.Config{RootCAs: x509.NewCertPool()}}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return c, err
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certDER, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyDER, keyErr := x509.MarshalECPrivateKey(key)
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	c.Trust.RootCAs.AppendCertsFromPEM(cert)
	return c, errors.Join(certErr, keyErr, os.WriteFile(c.CertFile, cert, 0o600),
		os.WriteFile(c.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}), 0o600))
}
