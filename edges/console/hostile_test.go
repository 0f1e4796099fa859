package console_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/parley/parley/edges/auth"
	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

// hostileText puts markup in every field that is shown, and turns the page's policy off: the code must hold without it.
func (b browser) hostileText(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the page loaded %s", r.URL) }))
	defer elsewhere.Close()
	markup := `'"><img class=x src=` + elsewhere.URL + ` onerror=ran=1><script>ran=1</script>`
	encoded, _ := json.Marshal(markup)
	quoted := string(encoded)
	s := Start(t, strings.ReplaceAll(`
agents: {analyst: {name: $X, instructions: $X}}
models: {main: {model: $X}}
tools: {customer.archive: {description: $X}}`, "$X", quoted))
	claims := auth.Claims{Name: markup, Tenant: markup, Permissions: []string{"*"}}
	user := s.WithToken(Token(t, markup, claims))
	id := user.Post(conversations, JSON{"type": "group", "name": markup, "memberIds": []string{markup + "2"}}).Get("conversationId").Raw
	user.Do(http.MethodPut, conversations+"/"+id+"/rules", JSON{"rules": []JSON{{"when": JSON{"keyword": markup, "category": markup, "from": markup + "2"}}}}).Want(http.StatusOK)

	s.Tools.Answer("query", http.StatusOK, "[{"+quoted+":"+quoted+"}]")
	s.Model.Next(fakemodel.Reply{
		Thinking: markup, Text: []string{markup, "\n\n![picture](" + elsewhere.URL + ") [link](javascript:ran=1)\n\n```" + markup + "\n" + markup},
		Calls: []fakemodel.Call{{Name: "customer_query", Arguments: "{" + quoted + ":" + quoted + "}"}, {Name: "customer_archive", Arguments: `{"ids":[1],"a":` + quoted + "}"}},
	})
	p := b.open(t, "about:blank")
	p.must(chromedp.Call(p.ctx, page.SetBypassCSP, page.SetBypassCSPParams{Enabled: true}))
	p.do(chromedp.Navigate(s.URL + "/console/chat/" + id + "#token=" + user.Token + "&users=" + Token(t, markup+"2", claims)))
	p.sees(".empty", "No messages yet")
	run := user.Post(conversations+"/"+id+"/messages", JSON{"content": "@AI " + markup, "category": markup, "metadata": JSON{markup: markup}}).Get("runId").Str

	staysText := func(selectors ...string) {
		t.Helper()
		for _, selector := range selectors {
			const unfold = `[...document.querySelectorAll('details')].every((fold) => fold.open = true)`
			p.until(unfold+" && !!"+findLast, selector, "<img class=x")
		}
		p.until(`!window.ran && !document.querySelector('body :is(script, img:not(.logo), .x, [onerror], [href^=javascript])')`)
	}
	staysText(".gate .json", ".gate > p", ".gate .meta", "h1", ".conversations strong", ".conversations small", ".account", typed, ".message .badge",
		".turn header", ".thinking", ".prose:not(.plain-text) p", ".prose pre", ".result th", ".result td", ".step .json")
	p.reads(".prose a[title]", "picture")
	p.fill(composer, "@")
	staysText(".mentions")
	p.click("button.account", "")
	staysText(".menu")
	p.click("button", "Conversation settings")
	staysText(".people", ".rule")
	p.click("button", "Close")

	p.click("nav a", "Approvals")
	staysText(".approvals .gate")
	p.click(".gate button", "Deny")
	p.fill(".gate input", markup)
	p.click(".gate button", "Deny")
	staysText(".gate q", ".gate footer span")
	p.click("nav a", "Runs")
	staysText(".runs td")
	p.click(".runs a", "")
	p.sees(".run-title", run)
	staysText(".run > .facts", ".span-name", ".attributes", ".card .plain-text", ".prose", ".excerpt", ".fold .json", ".gate", ".columns > * > .labelled")
	p.do(chromedp.Navigate(s.URL + "/console/runs?status=" + url.QueryEscape(markup)))
	p.sees(".empty", "status must be")
	staysText(".filters")
}
