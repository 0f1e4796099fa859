package acp_test

import (
	"testing"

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
