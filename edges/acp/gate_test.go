package acp_test

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/edges/auth"
	. "github.com/parley/parley/testkit"
)

func TestMain(m *testing.M) { Main(m) }

func TestAGatePausesAndResumesTheSameRun(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Start()
		ada := s.As("ada")
		w.Tools.Answer("query", 200, `[{"id":1,"name":"Acme"}]`)
		first := ada.Say("call customer.query {\"keyword\":\"acme\"}\ncall customer.archive {\"ids\":[1]}").
			Want("tool_start tool_result result_contract confirm_required done")
		Equal(t, "status", first.Last().Str("status"), "pending")
		Equal(t, "the gate's input", first.First("confirm_required").Str("input"), `{"ids":[1]}`)
		Equal(t, "calls before approval", len(w.Tools.Calls("archive")), 0)
		Equal(t, "the inbox", ada.Get(ACP+"/approvals").Get("items.#.pendingTurnId").Raw, `["`+first.Gate()+`"]`)

		s.Stop()
		s = w.Start()
		ada = s.As("ada")
		second := ada.Execute(JSON{"pendingTurnId": first.Gate(), "toolId": first.First("confirm_required").Str("toolId"), "confirmed": true}).
			Finish().Want("tool_start tool_result chunk done")
		Equal(t, "run", second.RunID, first.RunID)
		Equal(t, "answer", second.Last().Str("content"), `result: {"ok":true}`)
		Equal(t, "calls", []int{len(w.Tools.Calls("query")), len(w.Tools.Calls("archive"))}, []int{1, 1})
		ada.Follow(first.RunID).Finish().Want("tool_start tool_result result_contract tool_start tool_result chunk done")

		record := s.Admin().Get("/api/admin/agent-runs/" + first.RunID)
		Equal(t, "messages", record.Get("messages.#.sender").Raw, `["user","assistant"]`)
		Equal(t, "tool calls", record.Get("toolCalls.#.status").Raw, `["success","success"]`)
		Equal(t, "approvals", record.Get("approvals.#.status").Raw, `["approved"]`)
		Equal(t, "audit", record.Get("audit.#.action").Raw, `["tool.called","approval.requested","approval.approved","tool.called","run.success"]`)
		Equal(t, "audit source", record.Get("audit.0.source").Str, "acp")
		Equal(t, "spans", record.Get("spans.#.name").Raw,
			`["invoke_agent analyst","chat fake","execute_tool customer.query","approval customer.archive","execute_tool customer.archive","chat fake"]`)
		Equal(t, "cost", record.Get("run.costUsd").Float(), 0.0006)
		Equal(t, "usage", s.Admin().Get("/api/admin/usage").Get("items.0.inputTokens").Int(), 200)
		Equal(t, "listed runs", s.Admin().Get("/api/admin/agent-runs?conversationId="+first.ConversationID).Get("total").Int(), 1)
		Equal(t, "the list", ada.Get(ACP+"/conversations").Get("items.0.[unreadCount,lastMessage.seq]").Raw, "[1,2]")
	})
}

const archive = `call customer.archive {"ids":[1,2]}`

func approve(gate string) JSON { return JSON{"pendingTurnId": gate, "confirmed": true} }

func TestSimultaneousApprovalsMakeOneCall(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		ada := w.Start().As("ada")
		paused := ada.Say(archive)
		for _, reply := range together(10, func(int) *Reply { return ada.Do("POST", ACP+"/execute", approve(paused.Gate())) }) {
			Contains(t, "each stream", reply.Want(200).Body, `"status":"success"`)
		}
		calls := w.Tools.Calls("archive")
		if len(calls) != 1 {
			t.Fatalf("the tool was called %d times", len(calls))
		}
		header := calls[0].Header
		Equal(t, "input", calls[0].Body, `{"ids":[1,2]}`)
		Equal(t, "headers", []string{header.Get("X-Parley-User"), header.Get("X-Parley-Tenant"), header.Get("X-Parley-Run"), header.Get("Idempotency-Key")},
			[]string{"ada", "default", paused.RunID, paused.First("confirm_required").Str("toolId")})
		Contains(t, "traceparent", header.Get("Traceparent"), paused.Last().Str("traceId"))
		Equal(t, "model calls", len(w.Model.Requests()), 2)
	})
}

func TestADenialRunsNothingMore(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		ada := w.Start().As("ada")
		paused := ada.Say(archive + "\ncall note.add {}")
		deny := JSON{"pendingTurnId": paused.Gate(), "confirmed": false, "reason": "wrong customers"}
		for range 2 {
			denied := ada.Execute(deny).Finish().Want("chunk done")
			Equal(t, "status", denied.Last().Str("status"), "denied")
			Equal(t, "done", denied.Last().Str("content"), denied.Text())
			Contains(t, "the explanation", denied.Text(), "wrong customers")
		}
		ada.Do("POST", ACP+"/execute", approve(paused.Gate())).Want(409)
		Equal(t, "calls", len(w.Tools.Calls("archive"))+len(w.Tools.Calls("note")), 0)
		Equal(t, "model calls", len(w.Model.Requests()), 1)
		Equal(t, "state", ada.Get(ACP+"/approvals/"+paused.Gate()).Get("status").Str, "denied")
		ada.Chat(JSON{"conversationId": paused.ConversationID, "message": "go on"}).Finish().Want("chunk done")
	})
}

func TestOnlyTheRequesterEditsAndTheModelIsTold(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada, gate := s.As("ada"), s.As("ada").Say(archive)
	edit := func(input any) JSON { return JSON{"pendingTurnId": gate.Gate(), "confirmed": true, "input": input} }
	ada.Do("POST", ACP+"/execute", edit(JSON{"ids": "all"})).Want(400)
	ada.Do("POST", ACP+"/execute", edit([]int{1})).Want(400)
	s.As("boss", "acp.agent.approval").Do("POST", ACP+"/execute", edit(JSON{"ids": []int{3}})).Want(403)
	ada.Execute(edit(JSON{"ids": []int{2}})).Finish()
	ada.Execute(edit(JSON{"ids": []int{2}})).Finish()
	ada.Do("POST", ACP+"/execute", edit(JSON{"ids": []int{1}})).Want(409)
	Equal(t, "input", s.Tools.Calls("archive")[0].Body, `{"ids":[2]}`)
	Contains(t, "what the model read", s.Model.Requests()[1].Last().Text, `"editedInput":{"ids":[2]}`)
	Equal(t, "audit", s.Admin().Get("/api/admin/audit?action=approval.approved").Get("items.0.detail.editedInput").Raw, `{"ids":[2]}`)
}

func TestASecondPersonIsNoneOfThoseInvolved(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Configure(`users: {mei: {permissions: [crm.order.approve]}}`).Start()
		service := s.As("crm", "*")
		paused := service.With("X-On-Behalf-Of", "ada").Say(`call order.refund {"order":7}`)
		for _, involved := range []*Client{s.As("ada", "*"), service, service.With("X-On-Behalf-Of", "mei"), s.As("boss", "acp.agent.approval")} {
			involved.Do("POST", ACP+"/execute", approve(paused.Gate())).Want(403)
			Equal(t, "their inbox", involved.Get(ACP+"/approvals").Get("items").Raw, "[]")
		}
		mei := s.As("mei")
		Equal(t, "the approver's inbox", mei.Get(ACP+"/approvals").Get("items.0.input").Raw, `{"order":7}`)
		outside := mei.Execute(approve(paused.Gate())).Finish().Want("done")
		Equal(t, "what an outsider is told", outside.Last().Str("content"), "")
		s.As("ada").AwaitRun(paused.RunID, "success")
		Equal(t, "who it ran as", w.Tools.Calls("refund")[0].Header.Get("X-Parley-User"), "ada")
		mei.Do("GET", ACP+"/runs/"+paused.RunID, nil).Want(403)
	})
}

func TestExecuteRefusals(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada := s.As("ada")
	gate := ada.Say(archive).Gate()
	stranger := s.WithToken(Token(t, "ada", auth.Claims{Tenant: "other", Permissions: []string{"*"}}))
	ada.Do("POST", ACP+"/execute", JSON{"pendingTurnId": gate}).Want(400)
	ada.Do("POST", ACP+"/execute", JSON{"pendingTurnId": gate, "confirmed": "yes"}).Want(400)
	s.As("bo").Do("POST", ACP+"/execute", approve(gate)).Want(403)
	s.As("bo").Do("GET", ACP+"/approvals/"+gate, nil).Want(403)
	ada.Do("POST", ACP+"/execute", approve("01HX\x00")).Want(404)
	stranger.Do("POST", ACP+"/execute", approve(gate)).Want(404)
	stranger.Do("GET", ACP+"/approvals/"+gate, nil).Want(404)
	ada.Do("POST", ACP+"/execute", JSON{"pendingTurnId": gate, "confirmed": true, "toolId": "another"}).Want(409)
	Equal(t, "calls", len(s.Tools.Calls("archive")), 0)
}

func TestAGateExpiresByItself(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Configure(`tools: {customer.archive: {approval_ttl: 1ms}}`).Start()
		ada := s.As("ada")
		runID := ada.With("Prefer", "respond-async").Do("POST", ACP+"/chat/stream", JSON{"message": archive}).Want(202).Data.Get("runId").Str
		var record gjson.Result
		Eventually(t, "the sweep expires it", func() bool {
			record = s.Admin().Get("/api/admin/agent-runs/" + runID)
			return record.Get("run.runStatus").Str == "expired"
		})
		Contains(t, "the message", record.Get("messages.1.content").Str, "expired")
		ada.Do("POST", ACP+"/execute", approve(record.Get("approvals.0.pendingTurnId").Str)).Want(410)
		Equal(t, "code", ada.Follow(runID).Finish().Want("error").Last().Str("code"), "expired")
	})
}

func TestAPausedTurnFreesItsConversation(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada := s.As("ada")
	paused := ada.Say(archive + "\n" + `call customer.archive {"ids":[3]}`)
	Equal(t, "a later turn", ada.Chat(JSON{"conversationId": paused.ConversationID, "message": "hi"}).Finish().Text(), "echo: hi")
	second := ada.Execute(approve(paused.Gate())).Finish().Want("tool_start tool_result confirm_required done")
	Equal(t, "the open gate", ada.Get(ACP+"/runs/"+paused.RunID).Get("pendingTurnId").Str, second.Gate())
	Equal(t, "a repeat", ada.Execute(approve(paused.Gate())).Finish().Gate(), second.Gate())
	ada.Execute(approve(second.Gate())).Finish().Want("tool_start tool_result chunk done")
	Equal(t, "calls", len(s.Tools.Calls("archive")), 2)
}

func TestOpenGatesAreBounded(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		ada := w.Configure(`limits: {paused_turns: 1}`).Start().As("ada")
		paused, next := ada.Chat(JSON{"conversationId": 1, "message": archive}).Finish(), JSON{"conversationId": 1, "message": "hi"}
		Contains(t, "the refusal", ada.Do("POST", ACP+"/chat/stream", next).Want(429).Message, "paused_turns")
		ada.Execute(approve(paused.Gate())).Finish()
		ada.Chat(next).Finish().Want("chunk done")
		Equal(t, "messages", ada.Get(ACP+"/conversations/1/messages?limit=1000").Get("#").Int(), 4)
	})
}
