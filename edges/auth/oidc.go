package auth

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/parley/parley/actors/chat"
)

const (
	issuerTimeout = 5 * time.Second
	rediscover    = 2 * time.Second
)

var errIssuerDown = chat.ErrUnavailable.Withf("the identity provider cannot be reached; try again")

// Issuer is an OpenID provider. It is discovered on first use, so Parley starts while it is down.
type Issuer struct {
	URL, Audience string
	Log           *slog.Logger

	mu       sync.Mutex
	provider *oidc.Provider
	verifier *oidc.IDTokenVerifier
	failed   error
	failedAt time.Time
}

// Discover returns the provider's metadata.
func (i *Issuer) Discover(ctx context.Context) (*oidc.Provider, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.provider == nil && time.Since(i.failedAt) > rediscover {
		ctx = oidc.ClientContext(context.WithoutCancel(ctx), &http.Client{Timeout: issuerTimeout})
		if i.provider, i.failed = oidc.NewProvider(ctx, i.URL); i.failed != nil {
			i.failedAt = time.Now()
			i.Log.Warn("the identity provider could not be discovered", "error", i.failed)
		} else {
			i.verifier = i.provider.Verifier(&oidc.Config{ClientID: i.Audience})
		}
	}
	return i.provider, i.failed
}

func (i *Issuer) verify(ctx context.Context, token string) (*Claims, error) {
	if _, err := i.Discover(ctx); err != nil {
		return nil, errIssuerDown
	}
	verified, err := i.verifier.Verify(ctx, token)
	if _, expired := errors.AsType[*oidc.TokenExpiredError](err); expired {
		return nil, errExpired
	}
	if err != nil {
		return nil, chat.ErrUnauthorized.Withf("the token's signature, issuer or audience is not valid")
	}
	claims := &Claims{}
	if verified.Claims(claims) != nil || claims.ExpiresAt == nil {
		return nil, chat.ErrUnauthorized.Withf("the token's claims are not of the expected types")
	}
	return claims, nil
}
