package console_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/parley/parley/edges/auth"
	. "github.com/parley/parley/testkit"
)

func (b browser) pastedToken(t *testing.T) {
	s := Start(t)
	p := b.open(t, s.URL+"/console/approvals")
	for _, attempt := range [][2]string{{"nonsense", "three runs"}, {s.As("ada").Token + "a", "signature"}, {` Bearer "` + s.As("ada").Token + `" `, "Nothing to decide"}} {
		p.fill("input[name=token]", attempt[0])
		p.enter()
		p.sees("main", attempt[1])
	}
	p.click("button.account", "Ada")
	p.click("button", "Sign out")
	p.sees("h1", "Sign in")

	mei := Token(t, "mei", auth.Claims{Name: "梅"})
	p.until("location.hash = %s", "token="+s.As("ada").Token+"&users="+s.As("ada").Token+","+mei)
	p.click("button.account", "Switch user")
	Equal(t, "the address after a sign-in link", p.view(), "")
	p.click(".menu button", "梅")
	p.sees("h2", "Hello, 梅")
}

func (b browser) singleSignOn(t *testing.T) {
	issuer := identityProvider(t)
	for _, client := range []string{"parley", "console"} {
		s := Start(t, fmt.Sprintf(`auth: {oidc: {issuer: %q, audience: parley, client_id: %s}}`, issuer, client))
		p := b.open(t, s.URL+"/console/approvals")
		p.click("button", "single sign-on")
		p.sees(".account", "Kim")
		Equal(t, "the address after signing in", p.view(), "approvals")

		policy := func(view string) string {
			return s.Anonymous().Do(http.MethodGet, "/console/"+view, nil).Header.Get("Content-Security-Policy")
		}
		Equal(t, "the callback's policy", policy("callback"), policy("")+" "+issuer+"/token")
		p.until("sessionStorage.clear() ?? true")
		p.do(chromedp.Navigate(s.URL + "/console/callback?code=a&state=b"))
		p.sees(".notice", "did not begin here")
	}
}

// identityProvider signs Kim in without asking, and insists on PKCE and on codes that are used once.
func identityProvider(t *testing.T) (issuer string) {
	key, _ := rsa.GenerateKey(rand.Reader, 2048)
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "key", Algorithm: oidc.RS256}}}
	mux, grants := http.NewServeMux(), sync.Map{}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	provider.SetIssuer(server.URL)
	mux.Handle("/", provider)
	mux.HandleFunc("GET /auth", func(w http.ResponseWriter, r *http.Request) {
		asked, code := r.URL.Query(), rand.Text()
		Equal(t, "the flow", asked.Get("response_type")+" "+asked.Get("code_challenge_method"), "code S256")
		grants.Store(code, asked)
		http.Redirect(w, r, asked.Get("redirect_uri")+"?"+url.Values{"code": {code}, "state": {asked.Get("state")}}.Encode(), http.StatusFound)
	})
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		grant, _ := grants.LoadAndDelete(r.FormValue("code"))
		asked, _ := grant.(url.Values)
		proof := sha256.Sum256([]byte(r.FormValue("code_verifier")))
		Equal(t, "the exchange", []string{r.FormValue("grant_type"), r.FormValue("client_id"), r.FormValue("redirect_uri"), base64.RawURLEncoding.EncodeToString(proof[:])},
			[]string{"authorization_code", asked.Get("client_id"), asked.Get("redirect_uri"), asked.Get("code_challenge")})
		sign := func(audience string) string {
			return oidctest.SignIDToken(key, "key", oidc.RS256,
				fmt.Sprintf(`{"iss":%q,"aud":%q,"sub":"kim","name":"Kim","exp":%d}`, server.URL, audience, time.Now().Add(time.Hour).Unix()))
		}
		w.Header().Set("Access-Control-Allow-Origin", "*")
		_ = json.NewEncoder(w).Encode(JSON{"id_token": sign(asked.Get("client_id")), "access_token": sign(asked.Get("audience")), "token_type": "Bearer"})
	})
	return server.URL
}
