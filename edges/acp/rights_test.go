package acp_test

import (
	"testing"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

var cutShort = fakemodel.Reply{Text: []string{"Well"}, Cut: true}

func TestARetryHasTheGrantsOfTheTokenThatAsksForIt(t *testing.T) {
	t.Parallel()
	s := Start(t)
	request := JSON{"message": "call note.add {}", "clientMsgId": "m1"}
	s.Model.Next(cutShort)
	s.As("bob", "crm.note.add").Chat(request).Finish().Want("chunk error")
	s.As("bob").Chat(request).Finish()
	Equal(t, "calls without the permission", len(s.Tools.Calls("note")), 0)
}

func TestAnApproverCannotReviveTheRunOfAUserWhoLeft(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada, boss := s.As("ada"), s.As("boss", "acp.agent.approval")
	group := boss.Group("ada")
	gate := ada.Chat(JSON{"conversationId": group, "message": archive}).Finish().Gate()
	s.Model.Next(cutShort)
	boss.Execute(approve(gate)).Finish().Want("tool_start tool_result chunk error")
	ada.Do("DELETE", IM+"/"+group+"/members/ada", nil).Want(200)
	Equal(t, "the repeat ends in", boss.Execute(approve(gate)).Finish().Last().Name, "error")
	Equal(t, "model calls", len(s.Model.Requests()), 2)
}

func TestAnInterruptSparesATurnThatRunsAsSomeoneElse(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada, bob := s.As("ada"), s.As("bob")
	group := ada.Group("bob")
	ada.Do("PUT", IM+"/"+group+"/rules", JSON{"rules": []JSON{{"when": JSON{"always": true}, "tools": []string{"note.add"}}}}).Want(200)
	called, release := s.Tools.Hold("note")
	run := bob.Tell(group, "call note.add {}").Get("runId").Str
	Receive(t, "the call", called)
	bob.Post(IM+"/"+group+"/messages", JSON{"content": "@AI stop", "onBusy": "interrupt"})
	release()
	Equal(t, "the rule's run", ada.Follow(run).Finish().Last().Str("status"), "success")
}

func TestAStricterConfigHoldsForCallsThatAreUnderWay(t *testing.T) {
	t.Parallel()
	w := NewWorld(t)
	s := w.Start()
	gate := s.As("ada").Say(archive).Gate()
	called, release := w.Tools.Hold("query")
	reading := s.As("ada").Chat(JSON{"message": "call customer.query {}"}).RunID
	Receive(t, "the read", called)
	s.Stop()
	release()

	s = w.Configure("tools: {customer.archive: {approvers: crm.customer.approve}, customer.query: {risk: destructive}}").Start()
	ada := s.As("ada")
	t.Run("a read that now changes things", func(t *testing.T) {
		Equal(t, "status", ada.Follow(reading).Finish().Last().Str("status"), "pending")
		Equal(t, "calls", len(w.Tools.Calls("query")), 1)
	})
	second := ada.Execute(approve(gate)).Finish().Want("confirm_required done").Gate()
	ada.Do("POST", ACP+"/execute", approve(second)).Want(403)
	s.As("boss", "crm.customer.approve").Execute(approve(second)).Finish()
	ada.AwaitRun(ada.Get(ACP+"/approvals/"+second).Get("runId").Str, "success")
	Equal(t, "calls", len(w.Tools.Calls("archive")), 1)
}
