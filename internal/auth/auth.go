package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"

	"github.com/arbor-store/arbor/resource"
)

type digest [sha256.Size]byte

// NewSecret returns a new random token.
func NewSecret() string { return "arbor_" + rand.Text() }

// Entry returns the entry that lets the holder of a secret in.
func Entry(secret, subject, role string) (Token, error) {
	sum := sha256.Sum256([]byte(secret))
	token := Token{Subject: subject, Role: role, SHA256: hex.EncodeToString(sum[:])}
	_, err := token.actor()
	return token, err
}

// Authenticator knows the identities of a Config.
type Authenticator struct{ tokens map[digest]resource.Actor }

// New checks a Config and returns its Authenticator.
func New(config Config) (*Authenticator, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	a := &Authenticator{tokens: map[digest]resource.Actor{}}
	for _, token := range config.Tokens {
		sum, _ := token.digest()
		a.tokens[sum], _ = token.actor()
	}
	return a, nil
}

// Authenticate looks the token up by its digest, so the time taken says nothing of any secret.
func (a *Authenticator) Authenticate(_ context.Context, token string) (resource.Actor, error) {
	actor, ok := a.tokens[sha256.Sum256([]byte(token))]
	if !ok {
		return actor, resource.Errorf(resource.Unauthenticated, "the token is not known: ask an operator for one from `arbor token`")
	}
	return actor, nil
}
