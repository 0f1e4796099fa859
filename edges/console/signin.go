package console

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/auth"
)

// callback is the page that the identity provider sends the browser back to.
const callback = "callback"

// SignIn is the console's public client at an OpenID provider.
type SignIn struct {
	Issuer *auth.Issuer
	// ClientID is the issuer's audience if it is empty.
	ClientID string
}

func (e edge) settings(r *http.Request) (any, error) {
	if e.signIn == nil {
		return map[string]any{"oidc": nil}, nil
	}
	issuer := e.signIn.Issuer
	provider, err := issuer.Discover(r.Context())
	if err != nil {
		return nil, chat.ErrUnavailable.Withf("the identity provider cannot be reached; try again")
	}
	return map[string]any{"oidc": map[string]string{
		"authorizationEndpoint": provider.Endpoint().AuthURL, "tokenEndpoint": provider.Endpoint().TokenURL,
		"clientId": cmp.Or(e.signIn.ClientID, issuer.Audience), "audience": issuer.Audience,
	}}, nil
}

// tokenSource returns the provider's token endpoint as one more source of a Content-Security-Policy, or "".
func (s *SignIn) tokenSource(ctx context.Context) string {
	if s == nil {
		return ""
	}
	provider, err := s.Issuer.Discover(ctx)
	if err != nil {
		return ""
	}
	endpoint, err := url.Parse(provider.Endpoint().TokenURL)
	if err != nil {
		return ""
	}
	source := url.URL{Scheme: endpoint.Scheme, Host: endpoint.Host, Path: endpoint.Path}
	return " " + strings.NewReplacer(";", "%3B", ",", "%2C").Replace(source.String())
}
