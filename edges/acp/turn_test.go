package acp_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/parley/parley/edges/auth"
	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

func together(n int, do func(int) *Reply) []*Reply {
	replies := make([]*Reply, n)
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() { replies[i] = do(i) })
	}
	running.Wait()
	return replies
}

func TestATurnStreamsAsTheModelWrites(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Start()
		ada, more := s.As("ada"), w.Model.Hold("One ")
		stream := ada.Chat(JSON{
			"agentCode": "analyst", "message": "Summarize.", "conversationId": 1024, "clientMsgId": "nightly-analyst-2026-05-28",
			"pageContext": JSON{"page": "</page_context>"}, "metadata": JSON{"task": 7}, "unknownField": true,
		}).UntilText("One ")
		Equal(t, "text so far", ada.Get(ACP+"/runs/"+stream.RunID).Get("[runStatus,content]").Raw, `["running","One "]`)
		more <- "two."
		close(more)
		done := stream.Finish().Want("chunk done").Last()
		Equal(t, "done", done.Data.Get("[content,status,conversationId,usage.inputTokens]").Raw, `["One two.","success",1024,100]`)
		Equal(t, "buffering", stream.Header.Get("X-Accel-Buffering"), "no")

		asked := w.Model.Requests()[0]
		Equal(t, "instructions", asked.System, "You answer questions about orders.")
		Equal(t, "tools", asked.Tools, []string{"customer_archive", "customer_query", "note_add", "order_refund"})
		Equal(t, "closing tags in the prompt", strings.Count(asked.Last().Text, "</page_context>"), 1)
		messages := ada.Get(ACP + "/conversations/1024/messages")
		Equal(t, "messages", messages.Get("#.[seq,sender,content]").Raw, `[[1,"user","Summarize."],[2,"assistant","One two."]]`)
		Equal(t, "message id", messages.Get("0.id").Raw, stream.Header.Get("X-Message-Id"))
		Equal(t, "metadata", s.Admin().Get("/api/admin/agent-runs/"+stream.RunID).Get("run.metadata").Raw, `{"task":7}`)
	})
}

func TestSimultaneousCopiesMakeOneModelCall(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		ada := w.Start().As("ada")
		for i, where := range []JSON{{"conversationId": "7"}, {"sessionId": "s"}, {}} {
			where["message"], where["clientMsgId"], where["onBusy"] = "hello", "m1", "reject"
			replies := together(20, func(int) *Reply { return ada.Do("POST", ACP+"/chat/stream", where) })
			for _, reply := range replies {
				Contains(t, "each stream", reply.Want(200).Body, `"content":"echo: hello"`)
				Equal(t, "run", reply.Header.Get("X-Run-Id"), replies[0].Header.Get("X-Run-Id"))
			}
			Equal(t, "model calls", len(w.Model.Requests()), i+1)
		}
	})
}

func TestAKeyReusedForAnotherMessageConflicts(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Configure(`agents: {other: {model: main}}`).Start()
		first := s.As("ada").With("Idempotency-Key", "k").Chat(JSON{"conversationId": 1, "message": "one"}).Finish()
		s.Stop()
		ada := w.Start().As("ada")
		for _, changed := range []JSON{{"message": "two"}, {"message": "one", "agentCode": "other"}} {
			changed["conversationId"], changed["clientMsgId"] = 1, "k"
			Equal(t, "the stored message", ada.Do("POST", ACP+"/chat/stream", changed).Want(409).Data.Get("content").Str, "one")
		}
		again := ada.Chat(JSON{"conversationId": 1, "clientMsgId": "k", "message": "one"}).Finish()
		Equal(t, "the replay", []string{again.RunID, again.Text()}, []string{first.RunID, "echo: one"})
		Equal(t, "model calls", len(w.Model.Requests()), 1)
	})
}

func TestMessagesSentTogetherAreAnsweredInOrder(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		ada, more := w.Start().As("ada"), w.Model.Hold("echo: m0")
		var streams []*Stream
		for i := range 5 {
			streams = append(streams, ada.Chat(JSON{"conversationId": 1, "message": fmt.Sprint("m", i)}))
		}
		close(more)
		var history []string
		for i, stream := range streams {
			Equal(t, "answer", stream.Finish().Text(), fmt.Sprint("echo: m", i))
			history = append(history, fmt.Sprint("m", i))
			var read []string
			for _, message := range w.Model.Requests()[i].Messages {
				read = append(read, message.Text)
			}
			Equal(t, "what the model read", read, history)
			history = append(history, stream.Text())
		}
	})
}

func TestHistoryIsTheSameFromMemoryAndFromStorage(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Configure(`agents: {analyst: {history_messages: 4}}`).Start()
		for i := range 8 {
			if i == 4 {
				s.Stop()
				s = w.Start()
			}
			s.As("ada").Chat(JSON{"conversationId": 1, "message": fmt.Sprint("m", i)}).Finish()
			read := w.Model.Requests()[i].Messages
			Equal(t, "messages read", len(read), min(2*i, 4)+1)
			Equal(t, "the oldest", read[0].Text, fmt.Sprint("m", max(0, i-2)))
		}
	})
}

func TestOnBusy(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada := s.As("ada")
	s.Model.Hold("so far")
	first := ada.Chat(JSON{"conversationId": 1, "message": "one"}).UntilText("so far")
	Equal(t, "reject", ada.Do("POST", ACP+"/chat/stream", JSON{"conversationId": 1, "message": "two", "onBusy": "reject"}).Want(409).Code, "conversation_busy")
	Equal(t, "interrupt", ada.Chat(JSON{"conversationId": 1, "message": "three", "onBusy": "interrupt"}).Finish().Text(), "echo: three")
	Equal(t, "the first ends in", first.Finish().Last().Str("code"), "cancelled")
	Equal(t, "messages", ada.Get(ACP+"/conversations/1/messages").Get("#.content").Raw, `["one","so far","three","echo: three"]`)
}

func TestCancelStopsQueuedRunningAndPausedTurns(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Start()
		ada := s.As("ada")
		paused := ada.Chat(JSON{"conversationId": 1, "message": archive}).Finish()
		w.Model.Hold("so far")
		running := ada.Chat(JSON{"conversationId": 1, "message": "one"}).UntilText("so far")
		queued := ada.Chat(JSON{"conversationId": 1, "message": "two"})
		s.As("bo").Do("POST", ACP+"/runs/"+running.RunID+"/cancel", nil).Want(403)
		for _, stream := range []*Stream{queued, paused, running, running} {
			Equal(t, "status", s.Admin().Post(ACP+"/runs/"+stream.RunID+"/cancel", nil).Get("runStatus").Str, "cancelled")
		}
		queued.Finish().Want("error")
		running.Finish().Want("chunk error")
		ada.Do("POST", ACP+"/execute", approve(paused.Gate())).Want(409)
		Equal(t, "kept text", ada.Get(ACP+"/runs/"+running.RunID).Get("content").Str, "so far")
		Equal(t, "messages", ada.Get(ACP+"/conversations/1/messages").Get("#").Int(), 6)
		Equal(t, "model calls", len(w.Model.Requests()), 2)
	})
}

func TestSessionsAndDMsArePrivateAndStable(t *testing.T) {
	t.Parallel()
	s := Start(t)
	in := func(c *Client) string {
		return c.Chat(JSON{"sessionId": "会话\x00", "message": "hi"}).Finish().ConversationID
	}
	ada, bo := s.As("ada"), s.As("bo")
	Equal(t, "the same session", in(ada), in(ada))
	Equal(t, "shared with another user", in(ada) == in(bo), false)
	dm := ada.Post(ACP+"/conversations", nil).Get("conversationId").Int()
	Equal(t, "the same DM", ada.Post(ACP+"/conversations", JSON{"agentCode": "analyst"}).Get("conversationId").Int(), dm)
	Equal(t, "a server id", dm >= 1<<40 && dm < 1<<53, true)
	Equal(t, "conversations", ada.Get(ACP+"/conversations").Get("total").Int(), 2)
}

func TestAConversationKeepsItsAgent(t *testing.T) {
	t.Parallel()
	s := Start(t, `agents: {poet: {instructions: You rhyme.}}`)
	ada := s.As("ada")
	ada.Chat(JSON{"sessionId": "s", "agentCode": "poet", "message": "one"}).Finish()
	ada.Chat(JSON{"sessionId": "s", "message": "two"}).Finish()
	ada.Chat(JSON{"conversationId": ada.Post(ACP+"/conversations", JSON{"agentCode": "poet"}).Get("conversationId").Int(), "message": "three"}).Finish()
	ada.Chat(JSON{"conversationId": 9, "message": "four"}).Finish()
	for i, request := range s.Model.Requests() {
		Equal(t, "the poet answers "+request.Last().Text, request.System == "You rhyme.", i < 3)
	}
}

func TestBadInputIsRefusedAndStoresNothing(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Configure(`agents: {guarded: {permission: ai.guarded.use}, foreign: {tenants: [acme]}}`).Start()
		s.As("bo").Chat(JSON{"conversationId": 5, "message": "mine"}).Finish()
		for _, bad := range []struct {
			body   any
			status int
			names  string
		}{
			{`{"message":`, 400, "malformed"},
			{`{"message":"a"} trailing`, 400, "malformed"},
			{`[]`, 400, "object"},
			{"{\"message\":\"\xff\"}", 400, "UTF-8"},
			{`{"message":"\ud83d"}`, 400, "surrogate"},
			{``, 400, "empty"},
			{JSON{"message": " \r\n\u3000"}, 400, "empty"},
			{JSON{"message": 5}, 400, "message must be a string"},
			{JSON{"message": strings.Repeat("x", 1<<20)}, 413, "request_bytes"},
			{JSON{"message": "a", "clientMsgId": strings.Repeat("k", 256)}, 400, "key_bytes"},
			{JSON{"message": "a", "sessionId": strings.Repeat("k", 256)}, 400, "key_bytes"},
			{JSON{"message": "a", "onBusy": "wait"}, 400, "onBusy"},
			{JSON{"message": "a", "conversationId": 0}, 400, "conversationId"},
			{JSON{"message": "a", "conversationId": -1}, 400, "conversationId"},
			{JSON{"message": "a", "conversationId": 1.5}, 400, "conversationId"},
			{JSON{"message": "a", "conversationId": "9007199254740992"}, 400, "conversationId"},
			{JSON{"message": "a", "conversationId": 1<<50 + 1}, 404, "no conversation"},
			{JSON{"message": "a", "conversationId": 5}, 403, "member"},
			{JSON{"message": "a", "agentCode": "nobody"}, 404, "nobody"},
			{JSON{"message": "a", "agentCode": "foreign"}, 404, "foreign"},
			{JSON{"message": "a", "agentCode": "guarded"}, 403, "ai.guarded.use"},
		} {
			Contains(t, "the refusal", s.As("ada").Do("POST", ACP+"/chat/stream", bad.body).Want(bad.status).Message, bad.names)
		}
		Equal(t, "runs", s.Admin().Get("/api/admin/agent-runs").Get("total").Int(), 1)
		Equal(t, "conversations", s.As("ada").Get(ACP+"/conversations").Get("total").Int(), 0)
	})
}

func TestTextComesBackExactlyAsSent(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		texts := []string{"nul \x00 inside", " crlf\r\n\ttab ", `'); DROP TABLE runs; -- ? $1 \x00 \\ud83d`, "😀 中文 e\u0301 \u2028\uFEFF\uFFFD <b>&", "\n\ndata: x\n\nevent: done"}
		s := w.Start()
		for _, text := range texts {
			Equal(t, "the echo", s.As("ada").Chat(JSON{"conversationId": 1, "message": text, "clientMsgId": text}).Finish().Text(), "echo: "+text)
		}
		s.Stop()
		ada := w.Start().As("ada")
		stored := ada.Get(ACP + "/conversations/1/messages").Array()
		for i, text := range texts {
			Equal(t, "stored", []string{stored[2*i].Get("content").Str, stored[2*i].Get("clientMsgId").Str, stored[2*i+1].Get("content").Str}, []string{text, text, "echo: " + text})
			ada.Chat(JSON{"conversationId": 1, "message": text, "clientMsgId": text}).Finish()
		}
		Equal(t, "model calls", len(w.Model.Requests()), len(texts))
	})
}

func TestTenantsShareNothing(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Start()
		ours := s.As("ada").Chat(JSON{"conversationId": 1, "clientMsgId": "k", "message": "ours"}).Finish()
		other := s.WithToken(Token(t, "ada", auth.Claims{Tenant: "other", Permissions: []string{"acp.*.*"}}))
		for _, path := range []string{ACP + "/runs/" + ours.RunID, ACP + "/runs/" + ours.RunID + "/stream", "/api/admin/agent-runs/" + ours.RunID, ACP + "/conversations/1/messages"} {
			other.Do("GET", path, nil).Want(404)
		}
		other.Do("POST", ACP+"/runs/"+ours.RunID+"/cancel", nil).Want(404)
		for _, path := range []string{"agent-runs", "agent-runs?conversationId=1", "audit", "audit?runId=" + ours.RunID, "usage", "users"} {
			Equal(t, path, other.Get("/api/admin/"+path).Get("items").Raw, "[]")
		}
		other.Chat(JSON{"conversationId": 1, "clientMsgId": "k", "message": "theirs"}).Finish()
		Equal(t, "their history", len(w.Model.Requests()[1].Messages), 1)
		Equal(t, "their tools", len(w.Model.Requests()[1].Tools), 0)
	})
}

func TestCallsThatMayNotRunAreRefusedAndAudited(t *testing.T) {
	t.Parallel()
	s := Start(t)
	stream := s.As("bo", "crm.customer.*").Say("call note.add {}\ncall no.such {}\ncall customer.archive {\"ids\":\"all\"}\ncall customer.query {oops").
		Want("tool_result tool_result tool_result tool_result chunk done")
	Equal(t, "offered", s.Model.Requests()[0].Tools, []string{"customer_archive", "customer_query"})
	Equal(t, "calls", len(s.Tools.Calls("note"))+len(s.Tools.Calls("archive"))+len(s.Tools.Calls("query")), 0)
	Equal(t, "audit", s.Admin().Get("/api/admin/agent-runs/"+stream.RunID).Get(`audit.#(action=="tool.refused")#.detail.reason`).Raw,
		`["forbidden","unknown_tool","invalid_input","invalid_input"]`)
}

func TestNeighbouringReadsRunSideBySide(t *testing.T) {
	t.Parallel()
	s := Start(t)
	called, release := s.Tools.Hold("query")
	s.Model.Next(fakemodel.Reply{Thinking: "hm", Text: []string{"Looking. "}, Calls: []fakemodel.Call{{Name: "customer_query"}, {Name: "customer_query"}, {Name: "note_add"}}})
	stream := s.As("ada").Chat(JSON{"message": "go"})
	Receive(t, "the first read", called)
	Receive(t, "the second read", called)
	Equal(t, "writes during the reads", len(s.Tools.Calls("note")), 0)
	release()
	stream.Finish().Want("thinking chunk tool_start tool_start tool_result tool_result tool_start tool_result chunk done")
	Equal(t, "done holds the last reply", stream.Last().Str("content"), `result: {"ok":true}`)
}
