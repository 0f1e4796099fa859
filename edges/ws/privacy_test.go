package ws_test

import (
	"fmt"
	"net/http"
	"testing"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

func TestToolDataReachesOnlyTheTurnsUser(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada, bob := s.As("ada"), s.As("bob")
	group := ada.Group("bob")
	own, live := ada.Socket(), bob.Socket()
	own.Subscribe(JSON{"conversationId": group})
	start := live.Subscribe(JSON{"conversationId": group}).Str("cursor")
	s.Tools.Answer("query", 200, `[{"name":"secret-result"}]`)
	s.Tools.Answer("note", 500, `secret-error`)
	more := make(chan string)
	s.Model.Script(func(*fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Thinking: "secret-afterthought", Text: []string{"Found."}, More: more}
	})
	s.Model.Next(fakemodel.Reply{Thinking: "secret-thought", Calls: []fakemodel.Call{
		{Name: "customer_query", Arguments: `{"keyword":"secret-input"}`}, {Name: "note_add", Arguments: `{}`},
	}})
	run := ada.Tell(group, "@AI look").Get("runId").Str
	live.UntilText("Found.")
	midway := bob.Watch(group).UntilText("Found.")
	close(more)
	own.Until("done")
	live.Until("done")
	for _, secret := range []string{"thought", "afterthought", "input", "result", "error"} {
		Contains(t, "the user's own socket", fmt.Sprint(own.Events), "secret-"+secret)
	}

	replay := bob.Socket()
	replay.Subscribe(JSON{"conversationId": group, "after": start})
	replay.Until("done")
	for view, events := range map[string]Events{"live": live.Events, "midway": midway.Events, "replay": replay.Events, "SSE": bob.Follow(run).Finish().Events} {
		Lacks(t, view, fmt.Sprint(events), "secret")
		Lacks(t, view, events.Names(), "result_contract")
		Equal(t, view, []string{events.First("tool_start").Str("toolName"), events.Text()}, []string{"customer.query", "Found."})
	}
	Lacks(t, "history", bob.Get(IM+"/"+group+"/messages").Raw, "secret")

	contextOf := func(c *Client, text string) string {
		c.AwaitRun(c.Tell(group, text).Get("runId").Str, "success")
		requests := s.Model.Requests()
		return string(requests[len(requests)-1].Body)
	}
	ada.Do(http.MethodPut, IM+"/"+group+"/rules", JSON{"rules": []JSON{{"when": JSON{"always": true}}}}).Want(200)
	for turn, text := range map[string]string{"another member's turn": "@AI what did it say?", "a rule that runs as the user": "what did it say?"} {
		context := contextOf(bob, text)
		Lacks(t, turn, context, "secret")
		Contains(t, turn, context, "customer.query")
	}
	Contains(t, "the user's own next turn", contextOf(ada, "@AI and?"), "secret-result")
}

func TestAGatesInputReachesOnlyThoseWhoMayDecideNow(t *testing.T) {
	t.Parallel()
	s := Start(t)
	grant := func(user string, permissions ...string) {
		s.Admin().Do(http.MethodPut, "/api/admin/users/"+user, JSON{"permissions": permissions}).Want(200)
	}
	ada := s.As("ada")
	group := ada.Group("promoted", "demoted")
	grant("demoted", "crm.order.approve")
	sockets := map[string]*Socket{"promoted": s.As("promoted").Watch(group), "demoted": s.As("demoted").Watch(group)}
	grant("promoted", "crm.order.approve")
	grant("demoted")
	s.Model.Next(fakemodel.Reply{Calls: []fakemodel.Call{{Name: "order_refund", Arguments: `{"order":7}`}}})
	ada.Tell(group, "@AI refund it")
	for user, input := range map[string]string{"promoted": `{"order":7}`, "demoted": ""} {
		Equal(t, user+" live", sockets[user].Until("confirm_required").Str("input"), input)
		Equal(t, user+" on reload", s.As(user).Socket().Subscribe(JSON{"conversationId": group}).Str("pendingApprovals.0.input"), input)
	}
	decision := JSON{"pendingTurnId": sockets["demoted"].Last().Str("pendingTurnId"), "confirmed": true}
	sockets["demoted"].Must("confirm", decision, "rejected")
	sockets["promoted"].Must("confirm", decision, "confirm_ack")
	Equal(t, "the result, to an approver", sockets["promoted"].Until("tool_result").Str("[success,result]"), "[true]")
}
