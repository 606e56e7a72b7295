// Package auth turns bearer tokens into actors, as an auth config says.
package auth

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/arbor-store/arbor/resource"
)

// Config is the content of an auth config file.
type Config struct {
	Tokens []Token `yaml:"tokens"`
}

// Token is one identity, known by the digest of its token.
type Token struct {
	Subject string `yaml:"subject"`
	Role    string `yaml:"role"`
	SHA256  string `yaml:"sha256"`
}

// Load reads an auth config, in YAML or JSON.
func Load(path string) (Config, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Config{}, fmt.Errorf("read the auth config: %w", err)
	}
	config, err := Parse(text)
	if err != nil {
		return Config{}, fmt.Errorf("auth config %s: %w", path, err)
	}
	return config, nil
}

// Parse refuses whatever it does not understand, because a typo must not widen access.
func Parse(text []byte) (Config, error) {
	var content file
	dec := yaml.NewDecoder(bytes.NewReader(text))
	dec.KnownFields(true)
	if err := dec.Decode(&content); err != nil && !errors.Is(err, io.EOF) {
		return Config{}, err
	}
	for {
		var more any
		if err := dec.Decode(&more); errors.Is(err, io.EOF) {
			return content.config()
		} else if err != nil || more != nil {
			return Config{}, errors.New("it has a second document: put everything in one")
		}
	}
}

// file is a Config as it is written. It knows the keys for narrower access, to say why they are refused.
type file struct {
	Tokens []entry   `yaml:"tokens"`
	OIDC   yaml.Node `yaml:"oidc"`
}

type entry struct {
	Token  `yaml:",inline"`
	Grants yaml.Node `yaml:"grants"`
}

func (f file) config() (Config, error) {
	if !f.OIDC.IsZero() {
		return Config{}, errors.New("oidc is not supported: give each caller a token from `arbor token`")
	}
	var config Config
	for i, e := range f.Tokens {
		if !e.Grants.IsZero() {
			return Config{}, fmt.Errorf("tokens[%d]: grants are not supported: a token has exactly the rights of its role, operator or controller", i)
		}
		config.Tokens = append(config.Tokens, e.Token)
	}
	return config, config.validate()
}

func (c Config) validate() error {
	if len(c.Tokens) == 0 {
		return errors.New("it lets nobody in: add an entry from `arbor token` under tokens")
	}
	seen := map[digest]bool{}
	for i, token := range c.Tokens {
		_, actorErr := token.actor()
		sum, digestErr := token.digest()
		if err := errors.Join(actorErr, digestErr); err != nil {
			return fmt.Errorf("tokens[%d]: %w", i, err)
		}
		if seen[sum] {
			return fmt.Errorf("tokens[%d]: an earlier entry has the same sha256", i)
		}
		seen[sum] = true
	}
	return nil
}

func (t Token) digest() (digest, error) {
	sum, err := hex.DecodeString(t.SHA256)
	if err != nil || len(sum) != len(digest{}) {
		return digest{}, errors.New("sha256 must be the 64 hex digits of the token's digest, not the token")
	}
	return digest(sum), nil
}

var roles = map[string]resource.Role{"operator": resource.RoleOperator, "controller": resource.RoleController}

func (t Token) actor() (resource.Actor, error) {
	actor := resource.Actor{Subject: t.Subject, Role: roles[t.Role]}
	switch {
	case actor.Role == "":
		return actor, fmt.Errorf("the role %q is not operator or controller", t.Role)
	case strings.HasPrefix(t.Subject, "system:"):
		return actor, errors.New("subjects that start with system: are Arbor's own")
	}
	return actor, actor.Validate()
}
