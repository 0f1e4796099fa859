package openapi_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

const (
	get, post, put, patch, remove = http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete

	archive = `call customer.archive {"ids":[1]}`
)

func TestRealRepliesMatchTheDocument(t *testing.T) {
	t.Parallel()
	s := Start(t, "webhooks: [{url: $TOOLS/hook, secret: whsec_"+base64.StdEncoding.EncodeToString([]byte(Secret))+"}]",
		"channels: {slack: {mode: webhook, base_url: $TOOLS/slack, bot_token: xoxb-test, signing_secret: "+Secret+"}}")
	c, ada := contractOf(t, s), s.As("ada", "*")
	runs := tourACP(c, s, ada)
	tourConversations(c, ada)
	tourProtocols(c, ada)
	tourChannel(c, s.Anonymous())
	tourAdmin(c, ada, runs)
	c.call(ada, 200, get, "/api/me", nil)
	c.call(ada, 200, post, "/api/markdown", JSON{"texts": []string{"*a*"}})
	for _, path := range []string{"/healthz", "/readyz", "/metrics", "/openapi.json", "/console/settings.json"} {
		c.call(s.Anonymous(), 200, get, path, nil)
	}

	Eventually(t, "each type of notice has arrived", func() bool {
		types := map[string]bool{}
		for _, call := range s.Tools.Calls("hook") {
			types[gjson.Get(call.Body, "type").Str] = true
		}
		return len(types) == 4
	})
	for _, call := range s.Tools.Calls("hook") {
		c.conforms("a webhook", c.doc.Get("webhooks.notice.post.requestBody.content.application/json.schema"), call.Body)
	}
	for name, operation := range c.operations {
		for status := range operation.Get("responses").Map() {
			if status != "default" && !c.seen[name+" "+status] {
				t.Errorf("add a call to this tour that gets a %s from %s", status, name)
			}
		}
	}
}

// tourACP returns runs that have ended in different ways, and one that has not.
func tourACP(c *contract, s *Server, ada *Client) (runs []string) {
	async := ada.With("Prefer", "respond-async")
	start := func(body JSON) (run, gate string) {
		run = c.call(ada, 200, post, ACP+"/chat/stream", body).Header.Get("X-Run-Id")
		runs = append(runs, run)
		return run, c.call(ada, 200, get, ACP+"/runs/"+run, nil).Data.Get("pendingTurnId").Str
	}
	s.Tools.Answer("query", 200, `[{"id":1}]`)
	s.Tools.Handle("note", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	first := JSON{
		"message": "call customer.query {}\ncall nothing {\ncall note.add {}\n" + archive, "agentCode": "analyst", "conversationId": 7,
		"clientMsgId": "one", "pageContext": JSON{"page": 1}, "metadata": JSON{"task": 1}, "onBusy": "queue",
	}
	run, gate := start(first)
	c.call(async, 202, post, ACP+"/chat/stream", first)
	c.call(ada, 409, post, ACP+"/chat/stream", JSON{"message": "other", "conversationId": 7, "clientMsgId": "one"})
	c.call(ada, 200, get, ACP+"/approvals?limit=5&after=0", nil)
	s.Model.Next(fakemodel.Reply{Thinking: "hm", Text: []string{"Done."}})
	decision := JSON{"pendingTurnId": gate, "confirmed": true, "input": JSON{"ids": []int{2}}, "reason": "fine"}
	c.call(ada, 200, post, ACP+"/execute", decision)
	c.call(async, 202, post, ACP+"/execute", decision)
	c.call(ada, 200, get, ACP+"/approvals/"+gate, nil)
	c.call(ada, 200, get, ACP+"/runs/"+run+"/stream", nil)

	run, _ = start(JSON{"message": "call order.refund {}", "sessionId": "s"})
	c.call(ada, 200, post, ACP+"/runs/"+run+"/cancel", nil)
	s.Model.Next(fakemodel.Reply{Text: []string{"half"}, Cut: true})
	start(JSON{"message": "break"})
	start(JSON{"message": archive})
	c.call(ada, 404, get, ACP+"/runs/unknown", nil)

	c.call(ada, 200, get, ACP+"/agents", nil)
	c.call(ada, 200, post, ACP+"/conversations", JSON{"agentCode": "analyst"})
	c.call(ada, 200, get, ACP+"/conversations?page=1&size=10", nil)
	c.call(ada, 200, get, ACP+"/conversations/7/messages?afterSeq=0&limit=10", nil)
	return runs
}

func tourConversations(c *contract, ada *Client) {
	const base = "/api/im/conversations"
	created := c.call(ada, 200, post, base, JSON{"type": "group", "name": "Ops", "memberIds": []string{"bo"}, "agentCodes": []string{"analyst"}})
	group := base + "/" + created.Data.Get("conversationId").Raw
	c.call(ada, 200, patch, group, JSON{"name": "Operations"})
	c.call(ada, 200, post, group+"/members", JSON{"memberIds": []string{"mei"}})
	c.call(ada, 200, get, group+"/members?page=1&size=10", nil)
	c.call(ada, 200, remove, group+"/members/mei", nil)
	when := JSON{"keyword": "disk", "regex": "full", "category": "alert", "always": true, "from": "monitor"}
	c.call(ada, 200, put, group+"/rules", JSON{"rules": []JSON{{"when": when, "agentCode": "analyst", "tools": []string{"*"}, "cooldown": "5m", "runAs": "ada"}}})
	c.call(ada, 200, get, group+"/rules", nil)
	asked := c.call(ada, 200, post, group+"/messages", JSON{"content": "hello", "clientMsgId": "one", "mentions": []string{"ai"}, "category": "chat"})
	c.call(ada, 200, post, group+"/messages", JSON{"content": "again", "replyToId": asked.Data.Get("messageId").Int()})
	c.call(ada, 200, get, group+"/messages?beforeSeq=100", nil)
	c.call(ada, 200, post, group+"/read", JSON{"seq": 1})
	c.call(ada, 200, get, group, nil)
	c.call(ada, 200, get, base+"?type=group&page=1&size=10", nil)
	c.call(ada, 200, remove, group, nil)
	c.call(ada, 410, get, group, nil)
	ada.Socket().Close()
	c.seen["GET /api/im/ws 101"] = true
}

func tourProtocols(c *contract, ada *Client) {
	messages := []JSON{{"id": "m", "role": "user", "content": archive}}
	_, end, _ := strings.Cut(c.call(ada, 200, post, "/api/agui/analyst", JSON{"threadId": "t", "runId": "r", "messages": messages}).Body, `"outcome":`)
	answer := JSON{"interruptId": gjson.Get(end, "interrupts.0.id").Str, "status": "resolved", "payload": JSON{"approved": false}}
	c.call(ada, 200, post, "/api/agui/analyst", JSON{"threadId": "t", "resume": []JSON{answer}})
	c.call(ada, 204, get, "/api/aisdk/analyst/c/stream", nil)
	c.call(ada, 200, post, "/api/aisdk/analyst", JSON{"id": "c", "messages": messages, "trigger": "submit-message"})
	c.call(ada, 200, get, "/api/aisdk/analyst/c/stream", nil)
	mcp := ada.With("Accept", "application/json, text/event-stream")
	c.call(mcp, 202, post, "/api/mcp", JSON{"jsonrpc": "2.0", "method": "notifications/initialized"})
	c.call(mcp, 200, post, "/api/mcp", JSON{"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": JSON{}})
}

func tourChannel(c *contract, slack *Client) {
	const event = `{"type":"url_verification","challenge":"c"}`
	now, mac := strconv.FormatInt(time.Now().Unix(), 10), hmac.New(sha256.New, []byte(Secret))
	mac.Write([]byte("v0:" + now + ":" + event))
	slack = slack.With("X-Slack-Request-Timestamp", now).With("X-Slack-Signature", "v0="+hex.EncodeToString(mac.Sum(nil)))
	c.call(slack, 200, post, "/channels/slack/events", json.RawMessage(event))
}

func tourAdmin(c *contract, ada *Client, runs []string) {
	const base, period = "/api/admin/", "from=2020-01-01&to=2999-01-01"
	for _, run := range runs {
		c.call(ada, 200, get, base+"agent-runs/"+run, nil)
	}
	c.call(ada, 200, put, base+"users/bo", JSON{"name": "Bo", "roles": []string{"sales"}, "identities": JSON{"slack": "U1"}, "disabled": true})
	for _, path := range []string{
		"agent-runs", "agent-runs?status=success&agentCode=analyst&source=acp&conversationId=7&userId=ada&page=1&size=5&" + period,
		"audit", "audit?runId=none&action=tool.called&userId=ada&source=acp&page=1&size=5&" + period,
		"usage", "usage?agentCode=none&model=fake&userId=ada&" + period,
		"run-stats?stepMinutes=720&agentCode=analyst&source=acp", "users?page=1&size=5", "users/bo", "cluster",
	} {
		c.call(ada, 200, get, base+path, nil)
	}
	c.call(ada, 200, remove, base+"users/bo", nil)
}
