package console_test

import (
	"net/http"
	"strings"
	"testing"

	. "github.com/parley/parley/testkit"
)

func TestPagesAreServedUnderAStrictPolicy(t *testing.T) {
	anyone := Start(t).Anonymous()
	for _, path := range []string{"/", "/console", "/console/", "/console/runs/01ARZ3NDEKTSV4RRFFQ69G5FAV", "/console/callback"} {
		page := anyone.Do(http.MethodGet, path, nil).Want(http.StatusOK)
		Contains(t, path, page.Body, `<link rel="modulepreload" href="/console/chat/room.js">`)
		policy := page.Header.Get("Content-Security-Policy")
		Contains(t, "the policy", policy, "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';")
		Equal(t, "the policy's end", strings.HasSuffix(policy, "connect-src 'self'"), true)
	}
	module := anyone.Do(http.MethodGet, "/console/main.js", nil).Want(http.StatusOK)
	Equal(t, "type", module.Header.Get("Content-Type"), "text/javascript; charset=utf-8")
	anyone.With("If-None-Match", module.Header.Get("ETag")).Do(http.MethodGet, "/console/main.js", nil).Want(http.StatusNotModified)
	anyone.Do(http.MethodGet, "/console/missing.js", nil).Want(http.StatusNotFound)
	Equal(t, "settings", anyone.Get("/console/settings.json").Raw, `{"oidc":null}`)
	anyone.Do(http.MethodGet, "/api/me", nil).Want(http.StatusUnauthorized)
	anyone.Do(http.MethodPost, "/api/markdown", JSON{}).Want(http.StatusUnauthorized)
}

func TestMeJoinsTheTokenAndTheDirectory(t *testing.T) {
	me := Start(t).As("ada", "acp.user.*", "crm.note.add").Get("/api/me")
	Equal(t, "who", me.Get("[userId,name,tenant]").Raw, `["ada","Ada","default"]`)
	Equal(t, "permissions", me.Get("permissions").Raw, `["acp.user.*","crm.customer.archive","crm.customer.read","crm.note.add","crm.order.refund"]`)
	Equal(t, "built-in permissions", me.Get("builtInPermissions").Raw, `["acp.user.admin","acp.user.impersonate"]`)
}

func TestOneCostlyTextDoesNotSpoilItsBatch(t *testing.T) {
	ada := Start(t).As("ada")
	html := ada.Post("/api/markdown", JSON{"texts": []string{strings.Repeat(">", 1000), "*a*"}}).Get("html")
	Equal(t, "the batch", html.Value(), any([]any{nil, "<p><em>a</em></p>\n"}))
	Contains(t, "the refusal", ada.Do(http.MethodPost, "/api/markdown", JSON{"texts": make([]string, 201)}).Want(http.StatusBadRequest).Message, "200")
}
