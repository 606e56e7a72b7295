package contexts

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/arbor-store/arbor/client"
	"github.com/arbor-store/arbor/internal/configfile"
	"github.com/arbor-store/arbor/resource"
)

// Context is a server, and how to sign in to it. Relative paths start at the file's folder.
type Context struct {
	Server string `yaml:"server"`
	// CAFile has the only certificates to trust.
	CAFile string `yaml:"caFile,omitempty"`
	// Exactly one of these three gives the token.
	Token        string   `yaml:"token,omitempty"`
	TokenFile    string   `yaml:"tokenFile,omitempty"`
	TokenCommand []string `yaml:"tokenCommand,omitempty,flow"`
}

var validName = regexp.MustCompile(`^[\pL\pN][\pL\pN._@:/-]*$`)

func (c Context) validate(name string) error {
	sources := slices.DeleteFunc([]bool{c.Token != "", c.TokenFile != "", len(c.TokenCommand) > 0}, func(given bool) bool { return !given })
	_, err := client.New(c.Server, "")
	switch {
	case err != nil:
	case !validName.MatchString(name):
		err = errors.New("a name starts with a letter or digit, and has only those and . _ @ : / -")
	case strings.TrimSpace(c.Server) != c.Server:
		err = errors.New("the server's URL has space around it")
	case len(sources) != 1:
		err = errors.New("it needs exactly one of token, tokenFile and tokenCommand")
	case c.CAFile != "" && !strings.HasPrefix(strings.ToLower(c.Server), "https:"):
		err = errors.New("it has a CA, but its server's URL is not https, so the token would travel in the clear")
	case c.Token != "":
		_, err = ParseToken([]byte(c.Token))
	}
	if err != nil {
		return resource.Errorf(resource.Invalid, "context %q: %v", name, err)
	}
	return nil
}

// Set adds a context, or replaces all of one, so that no token outlasts the address that it was meant for.
func (f *File) Set(name string, c Context) error {
	if err := c.validate(name); err != nil {
		return err
	}
	if _, err := f.transport(c); err != nil {
		return resource.Errorf(resource.Invalid, "context %q: %v", name, err)
	}
	f.Contexts[name] = c
	return nil
}

// Connect returns a client of a context's server. Unless a token is given, it gets the context's when it first needs one,
// and again when the server refuses that. report is told if the latter fails.
func (f *File) Connect(name, token string, report func(error)) (*client.Client, error) {
	c, err := f.Find(name)
	if err != nil {
		return nil, err
	}
	transport, err := f.transport(c)
	if err != nil {
		return nil, fmt.Errorf("context %q: %w", name, err)
	}
	if token != "" {
		return client.New(c.Server, token, client.WithHTTPClient(&http.Client{Transport: transport}))
	}
	r := &renewer{next: transport, fetch: f.tokenSource(name), report: report}
	return client.New(c.Server, "", client.WithHTTPClient(&http.Client{Transport: r}), client.WithTokenSource(r.current))
}

func (f *File) transport(c Context) (*http.Transport, error) {
	transport := client.NewTransport()
	if c.CAFile == "" {
		return transport, nil
	}
	roots, err := configfile.Certificates(configfile.Beside(f.path, c.CAFile))
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport, err
}
