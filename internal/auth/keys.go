package auth

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"golang.org/x/sync/singleflight"

	"github.com/arbor-store/arbor/resource"
)

const (
	keysLifetime = 5 * time.Minute
	// fetchGap keeps forged tokens from turning into a flood of requests to the issuer.
	fetchGap     = time.Second
	fetchTimeout = 5 * time.Second
	maxKeysBytes = 1 << 20
)

// keySet caches the signing keys of one issuer. go-oidc's own cache would trust a withdrawn key for
// ever, and cannot tell an issuer that is away from a bad token.
type keySet struct {
	issuer   string
	latest   atomic.Pointer[fetched]
	fetching singleflight.Group
}

// fetched is the outcome of an attempt, with the keys of the last that succeeded.
type fetched struct {
	keys []jose.JSONWebKey
	at   time.Time
	err  error
}

func newKeySet(issuer string) *keySet {
	k := &keySet{issuer: issuer}
	k.latest.Store(new(fetched))
	return k
}

// find returns the keys that could have made a signature with a key id. An unknown id means that the
// issuer may have rotated its keys, so it waits for them to be fetched again.
func (k *keySet) find(ctx context.Context, id string) (oidc.KeySet, error) {
	latest := k.latest.Load()
	if keys := latest.withID(id); len(keys.PublicKeys) > 0 {
		if time.Since(latest.at) > keysLifetime {
			k.fetching.DoChan("", k.refresh)
		}
		return keys, nil
	}
	select {
	case <-k.fetching.DoChan("", k.refresh):
	case <-ctx.Done():
		return nil, &resource.Error{Code: resource.Unavailable, Message: "the request was cancelled", Cause: ctx.Err()}
	}
	if latest = k.latest.Load(); latest.err != nil {
		return nil, &resource.Error{Code: resource.Unavailable, Message: "the keys of " + k.issuer + " cannot be fetched: try again", Cause: latest.err}
	}
	return latest.withID(id), nil
}

func (f *fetched) withID(id string) *oidc.StaticKeySet {
	set := new(oidc.StaticKeySet)
	for _, key := range f.keys {
		if (id == "" || key.KeyID == id) && key.Use != "enc" && key.IsPublic() {
			set.PublicKeys = append(set.PublicKeys, key.Key)
		}
	}
	return set
}

func (k *keySet) refresh() (any, error) {
	previous := k.latest.Load()
	time.Sleep(fetchGap - time.Since(previous.at))
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	keys, err := k.fetch(ctx)
	if err != nil {
		keys = previous.keys
	}
	k.latest.Store(&fetched{keys: keys, at: time.Now(), err: err})
	return nil, nil
}

func (k *keySet) fetch(ctx context.Context) ([]jose.JSONWebKey, error) {
	provider, err := oidc.NewProvider(ctx, k.issuer)
	if err != nil {
		return nil, err
	}
	var discovered struct {
		URL string `json:"jwks_uri"`
	}
	if err := provider.Claims(&discovered); err != nil || !isSecure(discovered.URL) {
		return nil, fmt.Errorf("the issuer's jwks_uri %q is not an https URL", discovered.URL)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, discovered.URL, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close() //nolint:errcheck // It is only read.
	var set struct{ Keys []json.RawMessage }
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxKeysBytes)).Decode(&set); err != nil || resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s, and not with a key set", discovered.URL, resp.Status)
	}
	var keys []jose.JSONWebKey
	for _, raw := range set.Keys {
		// A key of a type that is not known here must not spoil the others.
		if key := new(jose.JSONWebKey); key.UnmarshalJSON(raw) == nil {
			keys = append(keys, *key)
		}
	}
	return keys, nil
}
