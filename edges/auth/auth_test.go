package auth_test

import (
	"crypto/rand"
	"crypto/rsa"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/golang-jwt/jwt/v5"

	. "github.com/parley/parley/testkit"
)

func TestMain(m *testing.M) { Main(m) }

func sign(t *testing.T, method jwt.SigningMethod, key any, claims ...jwt.MapClaims) string {
	all := jwt.MapClaims{"sub": "ada", "exp": time.Now().Add(time.Hour).Unix()}
	for _, more := range claims {
		for name, value := range more {
			if all[name] = value; value == nil {
				delete(all, name)
			}
		}
	}
	token := jwt.NewWithClaims(method, all)
	token.Header["kid"] = "key"
	signed, err := token.SignedString(key)
	if err != nil {
		t.Fatal(err)
	}
	return signed
}

func TestBadTokensAreRefused(t *testing.T) {
	t.Parallel()
	s, secret := Start(t), []byte(Secret)
	hs := func(claims jwt.MapClaims) string { return sign(t, jwt.SigningMethodHS256, secret, claims) }
	for token, names := range map[string]string{
		"not-a-jwt": "well-formed",
		sign(t, jwt.SigningMethodHS256, []byte("another secret")):        "signature",
		sign(t, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType): "signature",
		sign(t, jwt.SigningMethodHS512, secret):                          "signature",
		hs(jwt.MapClaims{"exp": 1}):                                      "expired",
		hs(jwt.MapClaims{"exp": nil}):                                    "exp",
		hs(jwt.MapClaims{"sub": nil}):                                    "sub",
		hs(jwt.MapClaims{"sub": "a\r\nX-Injected: 1"}):                   "control",
		hs(jwt.MapClaims{"tenant": strings.Repeat("t", 256)}):            "255",
		hs(jwt.MapClaims{"sub": 42}):                                     "token's sub cannot be a JSON number",
		hs(jwt.MapClaims{"tenant": 7}):                                   "token's tenant cannot be a JSON number",
		hs(jwt.MapClaims{"kind": "robot"}):                               "kind",
	} {
		Contains(t, "the refusal", s.WithToken(token).Do("POST", ACP+"/chat/stream", JSON{"message": "hi"}).Want(401).Message, names)
	}
	Equal(t, "challenge", s.Anonymous().Do("GET", ACP+"/approvals", nil).Want(401).Header.Get("WWW-Authenticate"), "Bearer")
	s.Anonymous().With("Authorization", "bearer  "+hs(nil)).Get(ACP + "/approvals")
	Equal(t, "model calls", len(s.Model.Requests()), 0)
}

func TestOIDC(t *testing.T) {
	t.Parallel()
	key, _ := rsa.GenerateKey(rand.Reader, 2048)
	other, _ := rsa.GenerateKey(rand.Reader, 2048)
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "key", Algorithm: oidc.RS256}}}
	issuer := httptest.NewServer(provider)
	defer issuer.Close()
	provider.SetIssuer(issuer.URL)
	s := Start(t, `auth: {secret: "", oidc: {issuer: "`+issuer.URL+`", audience: parley}}`)
	valid := jwt.MapClaims{"iss": issuer.URL, "aud": "parley", "sub": "kim", "roles": []string{"sales"}}
	s.WithToken(sign(t, jwt.SigningMethodRS256, key, valid)).Say("call note.add {}").Want("tool_start tool_result chunk done")
	for _, token := range []string{
		sign(t, jwt.SigningMethodRS256, other, valid),
		sign(t, jwt.SigningMethodRS256, key, valid, jwt.MapClaims{"aud": "another"}),
		sign(t, jwt.SigningMethodRS256, key, valid, jwt.MapClaims{"iss": "https://id.example.com"}),
		sign(t, jwt.SigningMethodRS256, key, valid, jwt.MapClaims{"exp": 1}),
		sign(t, jwt.SigningMethodHS256, []byte{}, valid),
	} {
		s.WithToken(token).Do("GET", ACP+"/approvals", nil).Want(401)
	}
}

func TestImpersonationTakesOnlyTheUsersRights(t *testing.T) {
	t.Parallel()
	s := Start(t, `users: {bo: {permissions: [crm.note.add]}, off: {disabled: true}, far: {tenant: acme}}`)
	service := s.As("crm", "*")
	stream := service.With("X-On-Behalf-Of", "bo").Chat(JSON{"sessionId": "s", "message": "hi"}).Finish()
	Equal(t, "offered", s.Model.Requests()[0].Tools, []string{"note_add"})
	Equal(t, "the user's session", s.As("bo").Chat(JSON{"sessionId": "s", "message": "hi"}).Finish().ConversationID, stream.ConversationID)
	Equal(t, "audit", s.Admin().Get("/api/admin/audit?runId="+stream.RunID).Get("items.0.[caller,userId,source]").Raw, `["crm","bo","acp"]`)
	service.With("X-On-Behalf-Of", "bo").Do("GET", "/api/admin/audit", nil).Want(403)
	for _, client := range []*Client{
		s.As("ada").With("X-On-Behalf-Of", "bo"), s.As("off", "*"),
		service.With("X-On-Behalf-Of", "nobody"), service.With("X-On-Behalf-Of", "off"), service.With("X-On-Behalf-Of", "far"),
	} {
		client.Do("GET", ACP+"/approvals", nil).Want(403)
	}
}

func TestAdminsGrantOnlyWhatTheyHold(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Start()
		const kim = "/api/admin/users/kim%2F%E9%87%91"
		admin := s.As("boss", "acp.user.admin", "crm.customer.*")
		s.As("ada").Do("PUT", kim, JSON{}).Want(403)
		for _, beyond := range []JSON{{"roles": []string{"sales"}}, {"permissions": []string{"crm.*.read"}}, {"permissions": []string{"*"}}, {"tenant": "acme"}} {
			admin.Do("PUT", kim, beyond).Want(403)
		}
		admin.Do("PUT", "/api/admin/users/ada", JSON{"roles": []string{"sales"}, "identities": JSON{"slack": "U-boss"}}).Want(403)
		admin.Do("PUT", kim, JSON{"roles": []string{"nothing"}}).Want(400)
		admin.Do("PUT", kim, JSON{"name": "Kim", "permissions": []string{"crm.customer.read"}, "identities": JSON{"slack": "U1"}}).Want(200)
		admin.Do("PUT", "/api/admin/users/twin", JSON{"identities": JSON{"slack": "U1"}}).Want(409)
		admin.Do("DELETE", "/api/admin/users/ada", nil).Want(409)

		s.Stop()
		s = w.Start()
		Equal(t, "the stored user", s.Admin().Get(kim).Get("[id,name]").Raw, `["kim/金","Kim"]`)
		s.As("kim/金").Say("call customer.query {}").Want("tool_start tool_result chunk done")
		s.Admin().Do("DELETE", kim, nil).Want(200)
		s.Admin().Do("GET", kim, nil).Want(404)
		Equal(t, "audit", s.Admin().Get("/api/admin/audit?source=admin").Get("items.#.action").Raw, `["user.deleted","user.updated"]`)
	})
}

func TestTheDirectoryIsCheckedBeforeEveryCall(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]JSON{"forbidden": {}, "user_disabled": {"roles": []string{"sales"}, "disabled": true}} {
		s := Start(t)
		paused := s.As("ada").Say(`call customer.archive {"ids":[1]}`)
		s.Admin().Do("PUT", "/api/admin/users/ada", change).Want(200)
		s.Admin().Execute(JSON{"pendingTurnId": paused.Gate(), "confirmed": true}).Finish()
		Eventually(t, "the call is refused", func() bool {
			return s.Admin().Get("/api/admin/audit?action=tool.refused").Get("items.0.detail.reason").Str == name
		})
		Equal(t, "calls", len(s.Tools.Calls("archive")), 0)
	}
}

func TestCORS(t *testing.T) {
	t.Parallel()
	s := Start(t, `cors_origins: ["https://app.example.com"]`)
	for origin, allowed := range map[string]string{"https://app.example.com": "https://app.example.com", "https://evil.example.com": ""} {
		preflight := s.Anonymous().With("Origin", origin).With("Access-Control-Request-Method", "POST").With("Access-Control-Request-Headers", "authorization")
		Equal(t, origin, preflight.Do("OPTIONS", ACP+"/chat/stream", nil).Header.Get("Access-Control-Allow-Origin"), allowed)
	}
}
