package durability

import (
	"net/http"
	"testing"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

func TestRecoveryNeedsNoClient(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		p := w.Configure("tools: {order.refund: {approval_ttl: 1s}}").Launch("").Ready()
		ada := p.As("ada")
		open, expiring := ada.Say(archive), ada.Say("call order.refund {}")
		w.Model.Hold("lost")
		ada.Chat(JSON{"conversationId": 1, "message": "running"}).UntilText("lost")
		submit(ada, JSON{"conversationId": 1, "message": "second"})
		last := submit(ada, JSON{"conversationId": 1, "message": "third"})

		p = crash(p)
		awaitRecord(p.Server, last, "success")
		awaitRecord(p.Server, expiring.RunID, "expired")
		ada = p.As("ada")
		Equal(t, "the messages", history(ada, "1"), `["running","second","third","echo: running","echo: second","echo: third"]`)
		ada.Execute(approve(open.Gate())).Finish().Want("tool_start tool_result chunk done")

		p = crash(p)
		ada = p.As("ada")
		ada.Do(http.MethodPost, ACP+"/execute", JSON{"pendingTurnId": open.Gate(), "confirmed": false}).Want(http.StatusConflict)
		ada.Do(http.MethodPost, ACP+"/execute", approve(open.RunID)).Want(http.StatusNotFound)
		p.As("bob", "crm.order.approve").Do(http.MethodPost, ACP+"/execute", approve(expiring.Gate())).Want(http.StatusGone)
	})
}

func TestAToolInFlightAtACrash(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		p := w.Configure("tools: {stock.set: {url: $TOOLS/set, permission: crm.note.add, risk: write, approval: never, idempotent: true}}").Launch("").Ready()
		runs := map[string]string{}
		for tool, message := range map[string]string{"query": query, "set": "call stock.set {}", "note": note} {
			called, _ := w.Tools.Hold(tool)
			runs[tool] = submit(p.As("ada"), JSON{"message": message})
			Receive(t, "the call", called)
			w.Tools.Answer(tool, http.StatusOK, "{}")
		}
		p = crash(p)
		for _, tool := range []string{"query", "set"} {
			Equal(t, tool+" is unknown", awaitRecord(p.Server, runs[tool], "success").Get("run.outcomeUnknown").Bool(), false)
			p.As("ada").Follow(runs[tool]).Finish().Want("tool_start tool_result chunk done")
			calls := w.Tools.Calls(tool)
			Equal(t, tool+"'s calls", len(calls), 2)
			Equal(t, tool+"'s key", calls[len(calls)-1].Header.Get("Idempotency-Key"), calls[0].Header.Get("Idempotency-Key"))
		}
		wantUnknown(t, p.Server, p.As("ada").Follow(runs["note"]))
	})
}

// wantUnknown checks that everyone is told of a note's unknown outcome, and that it was not added again.
func wantUnknown(t *testing.T, s *Server, stream *Stream) {
	t.Helper()
	stream.Finish().Want("tool_start tool_result warning chunk done")
	Equal(t, "done says unknown", stream.Last().Str("outcomeUnknown"), "true")
	Contains(t, "what the model read", stream.Text(), "outcome is unknown")
	record := awaitRecord(s, stream.RunID, "success")
	Equal(t, "the run and its audit say unknown", record.Get("[run.outcomeUnknown,audit.0.detail.outcomeUnknown]").Raw, "[true,true]")
	Equal(t, "calls", len(s.Tools.Calls("note")), 1)
}

func TestAnIdempotentCallThatCannotBeRepeatedIsUnknown(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "tools: {note.add: {idempotent: true}}")
	called, _ := w.Tools.Hold("note")
	p := w.Launch("").Ready()
	runID := submit(p.As("ada"), JSON{"message": note})
	Receive(t, "the call", called)
	w.Configure("tools: {note.add: {url: 'http://" + FreeAddress(t) + "'}}")
	p = crash(p)
	wantUnknown(t, p.Server, p.As("ada").Follow(runID))
}

func TestATimeOutOrADroppedConnectionIsUnknownToo(t *testing.T) {
	t.Parallel()
	s := Start(t, "tools: {note.add: {timeout: 1s}}")
	s.Tools.Hold("note")
	wantUnknown(t, s, s.As("ada").Say(note))

	s = Start(t)
	s.Tools.Handle("note", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	wantUnknown(t, s, s.As("ada").Say(note))
}

func TestAToolWithAnUnknownOutcomeIsGatedForTheRestOfTheRun(t *testing.T) {
	t.Parallel()
	w := NewWorld(t)
	w.Model.Script(func(*fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Calls: []fakemodel.Call{{Name: "note_add", Arguments: "{}"}}}
	})
	called, _ := w.Tools.Hold("note")
	p := w.Launch("").Ready()
	runID := submit(p.As("ada"), JSON{"message": "insist"})
	Receive(t, "the call", called)
	w.Tools.Answer("note", http.StatusOK, "{}")
	ada := crash(p).As("ada")
	paused := ada.Follow(runID).Finish().Want("tool_start tool_result warning confirm_required done")
	Equal(t, "calls before the approval", len(w.Tools.Calls("note")), 1)
	ada.Execute(approve(paused.Gate())).Finish().Want("tool_start tool_result confirm_required done")
	Equal(t, "calls after it", len(w.Tools.Calls("note")), 2)
}

func TestATurnThatKeepsCrashingFailsAndFreesItsConversation(t *testing.T) {
	t.Parallel()
	const crashes = 8
	w := NewWorld(t)
	called, release := w.Tools.Hold("query")
	p := w.Launch("").Ready()
	body := JSON{"conversationId": 1, "message": query, "clientMsgId": "m1"}
	poison, next := submit(p.As("ada"), body), submit(p.As("ada"), JSON{"conversationId": 1, "message": "next"})
	for range crashes {
		Receive(t, "the call", called)
		p = crash(p)
	}
	Equal(t, "the failure", awaitRecord(p.Server, poison, "failed").Get("run.[errorCode,retryable]").Raw, `["crashed",true]`)
	awaitRecord(p.Server, next, "success")
	release()
	Equal(t, "a retry", p.As("ada").Chat(body).Finish().Last().Str("status"), "success")
}

func TestASecondProcessIsRefused(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		first := w.Launch("").Ready()
		more := w.Model.Hold("still ")
		running := first.As("ada").Chat(JSON{"message": "hello"}).UntilText("still ")
		second := w.Launch("")
		Equal(t, "the exit code", second.ExitCode(), 1)
		Contains(t, "the reason", second.Log(), "another Parley process is using this database")
		close(more)
		running.Finish().Want("chunk done")
	})
}
