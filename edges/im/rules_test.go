package im_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/edges/auth"
	. "github.com/parley/parley/testkit"
)

func setRules(c *Client, id string, rules ...JSON) gjson.Result {
	c.T.Helper()
	return c.Do(http.MethodPut, IM+"/"+id+"/rules", JSON{"rules": rules}).Want(200).Data
}

func startsTurn(c *Client, id, content string) bool {
	c.T.Helper()
	return c.Tell(id, content).Get("runId").Exists()
}

func toolsOffered(s *Server) []string {
	requests := s.Model.Requests()
	return requests[len(requests)-1].Tools
}

func TestARuleLendsOnlyTheToolsThatItLists(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Start()
		owner := s.As("olga", "crm.note.add", "crm.customer.read")
		group := owner.Group("bob")
		saved := setRules(owner, group, JSON{"when": JSON{"keyword": "noted"}, "tools": []string{"note.add"}}, JSON{"when": JSON{"always": true}})
		Equal(t, "the rules", owner.Get(IM+"/"+group+"/rules").Raw, saved.Raw)
		Equal(t, "their defaults", saved.Get("rules.1").Raw, `{"when":{"always":true},"agentCode":"analyst","runAs":"olga"}`)

		s.Stop()
		s = w.Start()
		bob := s.As("bob")
		ask(bob, group, "call note.add {}")
		Equal(t, "tools of a rule that lists none", len(toolsOffered(s))+len(w.Tools.Calls("note")), 0)
		run := ask(bob, group, "noted\ncall note.add {}\ncall customer.query {}").Get("runId").Str
		Equal(t, "tools offered", toolsOffered(s), []string{"note_add"})
		Equal(t, "unlisted calls", len(w.Tools.Calls("query")), 0)
		Equal(t, "the tool's user", w.Tools.Calls("note")[0].Header.Get("X-Parley-User"), "olga")
		Equal(t, "the run", s.Admin().Get("/api/admin/agent-runs/"+run).Get("run.[userId,caller]").Raw, `["olga","bob"]`)
		Equal(t, "answers set off no rule", len(bob.Get(IM+"/"+group+"/messages").Array()), 4)
	})
}

func TestAMonitorsAlertsAreAnsweredOncePerCooldown(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada, monitor := s.As("ada"), s.WithToken(Token(t, "monitor", auth.Claims{Kind: auth.KindService}))
	group := ada.Group("monitor")
	rule := JSON{"when": JSON{"category": "alert", "from": "monitor"}, "cooldown": "1h"}
	setRules(ada, group, rule)
	alert := func(c *Client) bool {
		return c.Post(IM+"/"+group+"/messages", JSON{"content": "disk full", "category": "alert"}).Get("runId").Exists()
	}
	Equal(t, "turns", []bool{alert(ada), startsTurn(monitor, group, "fine"), alert(monitor), alert(monitor)}, []bool{false, false, true, false})
	setRules(ada, group, rule)
	Equal(t, "a turn after saving again", alert(monitor), false)
	Equal(t, "stored", ada.Get(IM+"/"+group+"/messages").Get(`#(sender=="user")#|#`).Int(), 5)
}

func TestARuleDoesNotOutliveItsUsersMembership(t *testing.T) {
	t.Parallel()
	s := Start(t)
	owner, bob := s.As("olga", "*"), s.As("bob")
	group := owner.Group("bob")
	setRules(owner, group, JSON{"when": JSON{"always": true}, "tools": []string{"*"}})
	ask(bob, group, "hi")
	owner.Do(http.MethodDelete, IM+"/"+group+"/members/olga", nil).Want(200)
	Equal(t, "a turn after leaving", startsTurn(bob, group, "hi"), false)

	bob.Post(IM+"/"+group+"/members", JSON{"memberIds": []string{"olga"}})
	Equal(t, "a turn once the new owner adds the old one", startsTurn(bob, group, "call note.add {}"), false)
	Equal(t, "the rules", bob.Get(IM+"/"+group+"/rules").Raw, `{"rules":[]}`)
}

func TestRunAsTakesOnlyTheDirectorysGrants(t *testing.T) {
	t.Parallel()
	s := Start(t, `users: {bot: {permissions: [crm.customer.read]}, outsider: {}}`)
	admin, bob := s.Admin(), s.As("bob")
	group := admin.Group("bob", "bot")
	for user, status := range map[string]int{"bob": 403, "outsider": 400} {
		admin.Do(http.MethodPut, IM+"/"+group+"/rules", JSON{"rules": []JSON{{"when": JSON{"always": true}, "runAs": user}}}).Want(status)
	}
	setRules(admin, group, JSON{"when": JSON{"keyword": "hi"}, "runAs": "bot", "tools": []string{"*"}})
	ask(bob, group, "hi")
	Equal(t, "tools", toolsOffered(s), []string{"customer_query"})

	admin.Do(http.MethodPut, "/api/admin/users/bot", JSON{"permissions": []string{"crm.note.add"}}).Want(200)
	ask(bob, group, "hi")
	Equal(t, "tools after a change", toolsOffered(s), []string{"note_add"})
	admin.Do(http.MethodPut, "/api/admin/users/bot", JSON{"disabled": true}).Want(200)
	Equal(t, "a turn as a disabled user", startsTurn(bob, group, "hi"), false)
}

func TestCostlyRegexesReadOnlyTheStartOfALongMessage(t *testing.T) {
	t.Parallel()
	ada := Start(t).As("ada")
	group, long := ada.Group(), strings.Repeat("- ", 50_000)
	setRules(ada, group, JSON{"when": JSON{"regex": `ORD-\d+`}})
	Equal(t, "a simple regex, at the end", startsTurn(ada, group, long+"ORD-1"), true)
	setRules(ada, group, JSON{"when": JSON{"regex": `ORD-\d+|\pL{1000}\pL{900}`}})
	Equal(t, "a costly one, at the start", startsTurn(ada, group, "ORD-1"+long), true)
	Equal(t, "a costly one, at the end", startsTurn(ada, group, long+"ORD-1"), false)
}
