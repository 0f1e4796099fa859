package im_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/edges/auth"
	. "github.com/parley/parley/testkit"
)

func TestMain(m *testing.M) { Main(m) }

// ask posts a message that must start a turn, and returns the run once it has succeeded.
func ask(c *Client, id, content string) gjson.Result {
	c.T.Helper()
	return c.AwaitRun(c.Tell(id, content).Get("runId").Str, "success")
}

func TestAGroupFromCreationToDeletion(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Start()
		ada, bob, carl := s.As("ada"), s.As("bob"), s.As("carl")
		created := ada.Post(IM+"/", JSON{"type": "group", "name": " 销售 ", "memberIds": []string{"bob", "bob"}, "agentCodes": []string{"analyst"}})
		Equal(t, "created", created.Get("[type,name,ownerId,agentCodes]").Raw, `["group","销售","ada",["analyst"]]`)
		id := created.Get("conversationId").Raw
		path := IM + "/" + id

		first := ada.Tell(id, "one")
		Equal(t, "a plain message's run", first.Get("runId").Exists(), false)
		bob.Post(path+"/messages", JSON{"content": "two", "clientMsgId": "b1", "replyToId": first.Get("messageId").Int()})
		run := ask(ada, id, "@AI three").Get("runId").Str
		history := bob.Get(path + "/messages")
		Equal(t, "history", history.Get("#.[seq,sender,senderId]").Raw, `[[1,"user","ada"],[2,"user","bob"],[3,"user","ada"],[4,"assistant","analyst"]]`)
		Equal(t, "a reply", history.Get("1.[clientMsgId,replyToId]").Raw, `["b1",`+first.Get("messageId").Raw+"]")
		Equal(t, "the answer's run", history.Get("3.runId").Str, run)
		Equal(t, "after", bob.Get(path+"/messages?afterSeq=1&limit=2").Get("#.seq").Raw, "[2,3]")
		Equal(t, "before", bob.Get(path+"/messages?beforeSeq=4&limit=1").Get("#.seq").Raw, "[3]")

		Equal(t, "the list", bob.Get(IM).Get("[total,items.0.unreadCount,items.0.lastMessage.seq]").Raw, "[1,3,4]")
		Equal(t, "after reading", bob.Post(path+"/read", JSON{"seq": 3}).Get("unreadCount").Int(), 1)
		Equal(t, "the mark stays", bob.Post(path+"/read", JSON{"seq": 1}).Get("readSeq").Int(), 3)
		Equal(t, "renamed", ada.Do(http.MethodPatch, path, JSON{"name": "Sales"}).Want(200).Data.Get("name").Str, "Sales")

		carl.Do(http.MethodGet, path, nil).Want(403)
		Equal(t, "members", ada.Post(path+"/members", JSON{"memberIds": []string{"carl", "d/e"}}).Get("items.#.[userId,role]").Raw,
			`[["ada","owner"],["bob","member"],["carl","member"],["d/e","member"]]`)
		ada.Do(http.MethodDelete, path+"/members/d%2Fe", nil).Want(200)
		carl.Do(http.MethodDelete, path+"/members/carl", nil).Want(200)
		Equal(t, "a page of members", bob.Get(path+"/members?size=1&page=2").Get("[total,items.#.userId]").Raw, `[2,["bob"]]`)
		Equal(t, "a leaver's list", carl.Get(IM).Get("total").Int(), 0)

		paused := ada.Tell(id, `@AI call customer.archive {"ids":[77]}`).Get("runId").Str
		gate := ada.AwaitRun(paused, "pending").Get("pendingTurnId").Str
		ada.Do(http.MethodDelete, path, nil).Want(200)
		for _, suffix := range []string{"", "/messages", "/members", "/rules"} {
			ada.Do(http.MethodGet, path+suffix, nil).Want(410)
		}
		ada.Do(http.MethodPost, path+"/messages", JSON{"content": "hi"}).Want(410)
		Equal(t, "the gate is shut", ada.Do(http.MethodPost, ACP+"/execute", JSON{"pendingTurnId": gate, "confirmed": true}).Status >= 400, true)
		Equal(t, "calls", len(w.Tools.Calls("archive")), 0)
		Equal(t, "the run", s.Admin().Get("/api/admin/agent-runs/"+paused).Get("run.runStatus").Str, "cancelled")
		Lacks(t, "an erased run", s.Admin().Get("/api/admin/agent-runs/"+run).Raw, "three")
		Contains(t, "the audit", s.Admin().Get("/api/admin/audit?runId="+paused).Raw, `{"ids":[77]}`)
		Equal(t, "the list after", bob.Get(IM).Get("total").Int(), 0)
	})
}

func TestRefusalsNameTheirCause(t *testing.T) {
	t.Parallel()
	s := Start(t, `{limits: {group_members: 3}, agents: {vip: {model: main, permission: ai.vip.use}}}`)
	ada, bob, carl := s.As("ada"), s.As("bob"), s.As("carl")
	foreign := s.WithToken(Token(t, "ada", auth.Claims{Tenant: "other"}))
	path, dm := IM+"/"+ada.Group("bob"), IM+"/"+ada.Post(IM, JSON{"type": "bot"}).Get("conversationId").Raw
	for _, c := range []struct {
		who                *Client
		method, path, body string
		status             int
		cause              string
	}{
		{s.Anonymous(), "GET", IM, "", 401, "token"},
		{ada, "POST", IM, `{}`, 400, "type"},
		{ada, "GET", IM + "?type=x", "", 400, "type"},
		{ada, "POST", IM, `{"type":"bot","memberIds":["bob"]}`, 400, "one member"},
		{ada, "POST", IM, `{"type":"group","memberIds":["a\u0000"]}`, 400, "user id"},
		{ada, "POST", IM, `{"type":"group","memberIds":["a","b","c"]}`, 400, "limits.group_members"},
		{ada, "POST", IM, `{"type":"group","agentCodes":["nobody"]}`, 404, "nobody"},
		{ada, "POST", IM, `{"type":"group","agentCodes":["vip"]}`, 403, "ai.vip.use"},
		{ada, "PATCH", path, `{}`, 400, "name"},
		{ada, "PATCH", path, `{"name":"` + strings.Repeat("名", 256) + `"}`, 400, "255"},
		{ada, "GET", IM + "/abc", "", 400, "id"},
		{ada, "GET", IM + "/7", "", 404, "no conversation"},
		{ada, "POST", path + "/messages", `{"content":" "}`, 400, "empty"},
		{ada, "POST", path + "/messages", `{"content":"@vip hi"}`, 403, "ai.vip.use"},
		{ada, "POST", path + "/messages", `{"content":"hi","mentions":["` + strings.Repeat("m", 256) + `"]}`, 400, "mentions"},
		{ada, "POST", path + "/read", `{}`, 400, "seq"},
		{ada, "POST", path + "/members", `{}`, 400, "memberIds"},
		{ada, "POST", path + "/members", `{"memberIds":["c","d"]}`, 400, "limits.group_members"},
		{ada, "POST", dm + "/members", `{"userId":"bob"}`, 400, "one member"},
		{ada, "PUT", dm + "/rules", `{"rules":[]}`, 400, "no rules"},
		{ada, "PUT", path + "/rules", `{}`, 400, "rules is required"},
		{ada, "PUT", path + "/rules", `{"rules":[{"when":{"from":"bob"}}]}`, 400, "rules[0]: when needs"},
		{ada, "PUT", path + "/rules", `{"rules":[{"when":{"always":true}},{"when":{"regex":"("}}]}`, 400, "rules[1]: regex"},
		{ada, "PUT", path + "/rules", `{"rules":[{"when":{"regex":"a{900}b{900}"}},{"when":{"regex":"c{900}"}}]}`, 400, "too complex"},
		{ada, "PUT", path + "/rules", `{"rules":[{"when":{"always":true},"cooldown":"soon"}]}`, 400, "cooldown"},
		{ada, "PUT", path + "/rules", `{"rules":[{"when":{"always":true,"from":7}}]}`, 400, "from"},
		{ada, "PUT", path + "/rules", `{"rules":[{"when":{"always":true},"agentCode":"vip"}]}`, 403, "ai.vip.use"},
		{ada, "PUT", path + "/rules", `{"rules":[{"when":{"always":true},"runAs":"bob"}]}`, 403, "acp.user.impersonate"},
		{bob, "PATCH", path, `{"name":"x"}`, 403, "owner"},
		{bob, "DELETE", path, "", 403, "owner"},
		{bob, "POST", path + "/members", `{"memberIds":["carl"]}`, 403, "owner"},
		{bob, "DELETE", path + "/members/ada", "", 403, "owner"},
		{bob, "GET", path + "/rules", "", 403, "owner"},
		{bob, "PUT", path + "/rules", `{"rules":[]}`, 403, "owner"},
		{carl, "GET", path + "/messages", "", 403, "not a member"},
		{carl, "GET", path + "/members", "", 403, "not a member"},
		{carl, "POST", path + "/messages", `{"content":"hi"}`, 403, "not a member"},
		{foreign, "GET", path, "", 404, "no conversation"},
	} {
		reply := c.who.Do(c.method, c.path, c.body)
		Equal(t, c.method+" "+c.path+" "+c.body, reply.Status, c.status)
		Contains(t, c.method+" "+c.path+" "+c.body, reply.Message, c.cause)
	}
	Equal(t, "stored messages", ada.Get(path+"/messages").Raw, "[]")
}

func TestARepeatedMessageRepeatsNothing(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada := s.As("ada")
	path := IM + "/" + ada.Group("bob") + "/messages"
	first := ada.Post(path, JSON{"content": "@AI hi", "clientMsgId": "m"})
	ada.AwaitRun(first.Get("runId").Str, "success")
	again := ada.With("Idempotency-Key", "m").Post(path, JSON{"content": "@AI hi"})
	Equal(t, "ids", again.Get("[messageId,seq,runId]").Raw, first.Get("[messageId,seq,runId]").Raw)
	Equal(t, "duplicate", again.Get("duplicate").Bool(), true)
	Equal(t, "another text", ada.Do(http.MethodPost, path, JSON{"content": "other", "clientMsgId": "m"}).Want(409).Data.Get("content").Str, "@AI hi")
	Equal(t, "model calls", len(s.Model.Requests()), 1)
}

func TestIMTurnsLeaveTheSameRecordAsACPs(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada := s.As("ada")
	const order = `call customer.query {"keyword":"acme"}`
	group := ada.Group()
	setRules(ada, group, JSON{"when": JSON{"keyword": "acme"}, "tools": []string{"customer.query"}})
	for source, run := range map[string]string{
		"acp":      ada.Say(order).RunID,
		"im_dm":    ask(ada, ada.Post(IM, JSON{"type": "bot"}).Get("conversationId").Raw, order).Get("runId").Str,
		"im_group": ask(ada, group, "@AI "+order).Get("runId").Str,
		"im_rule":  ask(ada, group, order).Get("runId").Str,
	} {
		record := s.Admin().Get("/api/admin/agent-runs/" + run)
		Equal(t, "run", record.Get("run.[source,userId,caller,agentCode,runStatus,inputTokens]").Raw, `["`+source+`","ada","ada","analyst","success",200]`)
		Equal(t, source+" messages", record.Get("messages.#.sender").Raw, `["user","assistant"]`)
		Equal(t, source+" audit", record.Get("audit.#.[action,source]").Raw, `[["tool.called","`+source+`"],["run.success","`+source+`"]]`)
		Equal(t, source+" spans", record.Get("spans.#.name").Raw, `["invoke_agent analyst","chat fake","execute_tool customer.query","chat fake"]`)
	}
}

func TestAGroupTurnHasItsSendersRightsAndHearsTheOthers(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada, bob := s.As("ada"), s.As("bob")
	group := ada.Group("bob")
	ada.Tell(group, "the order is late")
	ask(bob, group, `@AI call note.add {}`)
	request := s.Model.Requests()[0]
	Equal(t, "the context", []string{request.Messages[0].Text, request.Last().Text}, []string{`"Ada": the order is late`, `"bob": call note.add {}`})
	Equal(t, "tools offered", len(request.Tools), 0)
	Equal(t, "calls", len(s.Tools.Calls("note")), 0)
	ask(ada, group, `@AI call note.add {}`)
	Equal(t, "the tool's user", s.Tools.Calls("note")[0].Header.Get("X-Parley-User"), "ada")
}

// Not parallel, since it counts the process's allocations.
func TestAMessageCostsNoMoreBesidePausedTurns(t *testing.T) {
	const paused = 300
	ada := Start(t).As("ada")
	group := ada.Group()
	cost := func() float64 { return testing.AllocsPerRun(20, func() { ada.Tell(group, "hello") }) }
	before := cost()
	for range paused {
		ada.Chat(JSON{"conversationId": group, "message": `call customer.archive {"ids":[1]}`}).Finish()
	}
	if after := cost(); after > before+paused/2 {
		t.Errorf("a message takes %.0f allocations, and took %.0f", after, before)
	}
}
