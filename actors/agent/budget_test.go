package agent_test

import (
	"strings"
	"testing"

	"github.com/parley/parley/edges/auth"
	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

// dollarACall makes each reply of the scripted model cost 1 USD.
const dollarACall = "models: {main: {price: {input: 5000, output: 50000}}}"

// turnsUntilRefused returns how many turns the client gets, up to five, and why it gets no more.
func turnsUntilRefused(t *testing.T, c *Client) (turns int, why string) {
	t.Helper()
	for ; turns < 5; turns++ {
		if last := c.Say("hi").Last(); last.Name == "error" {
			Equal(t, "the error", last.Data.Get("[code,retryable]").Raw, `["budget_exceeded",false]`)
			return turns, last.Str("error")
		}
	}
	return turns, ""
}

func TestBudgetsHoldPerUserAndTenantAcrossARestart(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Configure(dollarACall, `
budgets:
  per_user: 2
  per_tenant: 3
  tenants:
    acme: {total: unlimited, per_user: 1, users: {ada: 4, eve: 0, root: unlimited}}`).Start()
		calls := 0
		for _, c := range []struct {
			tenant, user string
			turns        int
			why          string
		}{
			{"default", "ada", 2, "the user's daily budget of 2 USD is spent"},
			{"default", "bob", 1, "the tenant's daily budget of 3 USD is spent"},
			{"acme", "ada", 4, "user's"}, {"acme", "bob", 1, "user's"}, {"acme", "eve", 0, "user's"}, {"acme", "root", 5, ""},
		} {
			turns, why := turnsUntilRefused(t, s.WithToken(Token(t, c.user, auth.Claims{Tenant: c.tenant})))
			Equal(t, "the turns of "+c.tenant+"/"+c.user, turns, c.turns)
			Contains(t, "the reason", why, c.why)
			calls += turns
		}
		s.Stop()
		w.Start().As("ada").Say("hi").Want("error")
		Equal(t, "model calls", len(w.Model.Requests()), calls)
	})
}

func TestABudgetStopsATurnBetweenItsCalls(t *testing.T) {
	t.Parallel()
	s := Start(t, dollarACall, "budgets: {per_user: 1}")
	turn := s.As("ada").Say("call note.add {}").Want("tool_start tool_result error")
	Equal(t, "the code", turn.Last().Str("code"), "budget_exceeded")
}

func TestACallThatDoesNotFinishIsStillPaidFor(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("word ", 100)
	for name, spend := range map[string]func(*Server, *Client) *Stream{
		"cancelled": func(s *Server, c *Client) *Stream {
			s.Model.Hold(long)
			turn := c.Chat(JSON{"message": "hi"}).UntilText(long)
			c.Post(ACP+"/runs/"+turn.RunID+"/cancel", nil)
			return turn.Finish()
		},
		"deleted": func(s *Server, c *Client) *Stream {
			s.Model.Hold(long)
			turn := c.Chat(JSON{"message": "hi"}).UntilText(long)
			c.Do("DELETE", "/api/im/conversations/"+turn.ConversationID, nil).Want(200)
			return turn
		},
		"cut": func(s *Server, c *Client) *Stream {
			s.Model.Next(fakemodel.Reply{Text: []string{long}, Cut: true})
			return c.Say("hi")
		},
		"retried": func(s *Server, c *Client) *Stream {
			s.Model.Next(fakemodel.Reply{Thinking: long, Fail: true})
			return c.Say("hi")
		},
		"too long": func(s *Server, c *Client) *Stream {
			s.Model.Hold(long + long + long)
			return c.Say("hi")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := Start(t, dollarACall, "budgets: {per_user: 3}", "limits: {reply_bytes: 1000}")
			run := s.Admin().Get("/api/admin/agent-runs/" + spend(s, s.As("ada")).RunID).Get("run")
			Equal(t, "the output is counted", run.Get("outputTokens").Int() >= 100, true)
			Equal(t, "the day's cost", s.Admin().Get("/api/admin/usage").Get("items.0.costUsd").Float(), run.Get("costUsd").Float())
			Equal(t, "the next turn", s.As("ada").Say("hi").Last().Str("code"), "budget_exceeded")
		})
	}
}

func TestAFinishedCallIsPaidForOnceAndARefusedOneNever(t *testing.T) {
	t.Parallel()
	s := Start(t, dollarACall)
	s.Model.Next(fakemodel.Reply{Status: 503})
	called, _ := s.Tools.Hold("query")
	turn := s.As("ada").Chat(JSON{"message": "call customer.query {}"})
	Receive(t, "the tool", called)
	s.As("ada").Post(ACP+"/runs/"+turn.RunID+"/cancel", nil)
	Equal(t, "calls and cost", s.Admin().Get("/api/admin/usage").Get("items.0.[modelCalls,costUsd]").Raw, "[1,1]")
}
