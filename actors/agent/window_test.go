package agent_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/persistence"
	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

func TestMain(m *testing.M) { Main(m) }

const smallWindow = "models: {main: {context_tokens: 4000, output_tokens: 500}}"

func say(c *Client, message string) *Stream {
	return c.Chat(JSON{"message": message, "conversationId": 7}).Finish()
}

func lastRequest(s *Server) *fakemodel.Request {
	requests := s.Model.Requests()
	return requests[len(requests)-1]
}

// brief is the default script, with short answers.
func brief(r *fakemodel.Request) fakemodel.Reply {
	reply := fakemodel.Default(r)
	reply.Text = []string{"OK."}
	return reply
}

func TestTheWindowNeverOverflowsInAnyScript(t *testing.T) {
	t.Parallel()
	for _, word := range []string{"order ", "订单", "заказ ", "😀", `{"id":12},`} {
		s, random := Start(t, smallWindow), rand.New(rand.NewPCG(1, 2))
		s.Model.LimitContext(3500)
		s.Model.Script(brief)
		for range 20 {
			s.Tools.Answer("query", 200, strings.Repeat(word, random.IntN(3000)))
			turn := say(s.As("ada"), strings.Repeat(word, random.IntN(150))+"?"+strings.Repeat("\ncall customer.query {}", random.IntN(5)))
			Equal(t, "the status with "+word, turn.Last().Str("status"), "success")
		}
		Equal(t, "prompts that were too long with "+word, s.Model.Refusals(), 0)
	}
}

func TestResultsShrinkBeforeTurnsAreDropped(t *testing.T) {
	t.Parallel()
	s := Start(t, smallWindow)
	ada := s.As("ada")
	s.Model.Script(brief)
	s.Tools.Answer("query", 200, strings.Repeat("客户", 10_000))
	say(ada, "first").Want("chunk done")
	turn := say(ada, "call customer.query {}\ncall note.add {}\ncall customer.query {}")
	Equal(t, "warnings", turn.First("warning").Str("warnings"), `["Tool results were shortened to fit the model's context."]`)
	sent := lastRequest(s).Messages
	Equal(t, "the oldest message", sent[0].Text, "first")
	Equal(t, "the short result", sent[5].Text, `{"ok":true}`)
	for _, long := range []string{sent[4].Text, sent[6].Text} {
		Contains(t, "a long result", long, strings.Repeat("客户", 400))
		Contains(t, "a long result", long, "more bytes are not shown")
	}
	record := s.Admin().Get("/api/admin/agent-runs/" + turn.RunID)
	Equal(t, "the recorded prompt", record.Get("prompt.messages.4.content").Str, sent[4].Text)
	Contains(t, "the stored result", record.Get("toolCalls.0.result").Raw, strings.Repeat("客户", 10_000))

	Contains(t, "warnings", say(ada, strings.Repeat("问", 1900)).First("warning").Str("warnings"), "oldest messages were left out")
	Lacks(t, "the request", string(lastRequest(s).Body), "first")
}

func TestAMessageThatCannotFitIsRefusedWithoutACall(t *testing.T) {
	t.Parallel()
	s := Start(t, smallWindow)
	say(s.As("ada"), "first")
	Equal(t, "the code", say(s.As("ada"), strings.Repeat("长", 5000)).Last().Str("code"), "context_too_long")
	Equal(t, "requests", len(s.Model.Requests()), 1)
	say(s.As("ada"), "next").Want("chunk done")
	Equal(t, "the oldest message", lastRequest(s).Messages[0].Text, "first")

	s = Start(t, smallWindow, "agents: {analyst: {instructions: "+strings.Repeat("长", 5000)+"}}")
	Contains(t, "the error", s.As("ada").Say("hi").Last().Str("error"), "instructions and tools do not fit")
}

func TestTurn1000SendsAndReadsNoMoreThanTurn50(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada, runs := s.As("ada"), []string{}
	for i := range 1000 {
		runs = append(runs, say(ada, fmt.Sprintf("%04d", i)).RunID)
	}
	s.Stop()
	s = s.Start()
	say(s.As("ada"), "cold")
	s.Stop()
	requests := s.Model.Requests()
	Equal(t, "bytes sent", []int{len(requests[999].Body), len(requests[1000].Body)}, []int{len(requests[49].Body), len(requests[49].Body)})

	store, err := persistence.Open(t.Context(), persistence.Options{Location: s.Database})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = store.Close() }()
	for _, id := range []string{runs[49], runs[999]} {
		var entries []*chat.Entry
		run, err := store.Run(t.Context(), "default", id)
		if err == nil {
			entries, err = store.Context(t.Context(), run, 50)
		}
		Equal(t, "entries read, and the error", fmt.Sprint(len(entries), err), "52 <nil>")
	}
}
