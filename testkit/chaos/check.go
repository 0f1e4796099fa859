package chaos

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/persistence"
	"github.com/parley/parley/testkit"
)

// settle waits for the runs that nobody follows, without waking their conversations, and then for the watchers and webhooks.
func (h *Harness) settle(ctx context.Context, watchers []*watcher) {
	admin := h.Nodes[0].Admin()
	for _, status := range []string{"queued", "running"} {
		testkit.Eventually(h.T, "no run is left "+status, func() bool {
			reply := admin.Do(http.MethodGet, "/api/admin/agent-runs?size=1&status="+status, nil)
			return reply.Status == http.StatusOK && reply.Data.Get("total").Int() == 0
		})
	}
	for _, w := range watchers {
		c := h.newCaller(w.conversation, callersEach+1, rand.New(rand.NewPCG(0, 0)))
		last := c.newTurn(plain)
		c.converse(ctx, last)
		testkit.Eventually(h.T, "a socket has seen the last turn end", func() bool { return w.sawEnd(last.runID) })
	}
	testkit.Eventually(h.T, "the end of every run has reached the webhook", func() bool {
		announced := map[string]bool{}
		for _, call := range h.world.Tools.Calls("hook") {
			announced[gjson.Get(call.Body, "data.runId").Str] = true
		}
		return !slices.ContainsFunc(h.turns, func(t *turn) bool { return t.status != "refused" && !announced[t.runID] })
	})
}

// storedRun is a run as the log has it.
type storedRun struct {
	id, text, answer string
	status           chat.Status
	answers          int
	acted, unknown   bool // a changing tool's outcome
}

// check reads the database itself, so that no fault in rendering can hide one in storing.
func (h *Harness) check(watchers []*watcher) {
	ctx := h.T.Context()
	store, err := persistence.Open(ctx, persistence.Options{Location: h.world.Database, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		h.T.Fatal(err)
	}
	defer func() { _ = store.Close() }()
	byMessage, restarts := map[string][]*storedRun{}, 0
	for _, w := range watchers {
		stored, err := store.Load(ctx, chat.Key{Tenant: chat.DefaultTenant, ID: w.conversation})
		if err != nil || stored == nil {
			h.T.Fatalf("conversation %d is lost (%v)", w.conversation, err)
		}
		log, err := store.Entries(ctx, stored.Conversation.Ref, chat.EntryQuery{Through: stored.Pos, Limit: int(stored.Pos)})
		if err != nil || len(log) != int(stored.Pos) {
			h.T.Fatalf("conversation %d has %d of its %d entries (%v)", w.conversation, len(log), stored.Pos, err)
		}
		for _, run := range stored.Open {
			h.complain("left unfinished: run %s is %s", run.ID, run.Status)
		}
		h.checkWatcher(w, h.readLog(log, byMessage), stored.Seq)
		restarts += len(slices.DeleteFunc(log, func(e *chat.Entry) bool { return !e.Restarted }))
	}
	calls := map[string]int{}
	for _, call := range slices.Concat(h.world.Tools.Calls("note"), h.world.Tools.Calls("archive")) {
		calls[gjson.Get(call.Body, "for").Str]++
	}
	tally := map[string]int{}
	for _, t := range h.turns {
		if run := h.checkTurn(t, byMessage[t.message()], calls[t.name]); run != nil {
			if tally[string(run.status)]++; run.unknown {
				tally["unknown outcome"]++
			}
		}
	}
	for _, runID := range h.actual.unasked {
		h.complain("called without approval: the gated tool of run %s", runID)
	}
	h.T.Logf("%d turns %v, %d of their stints interrupted, %d changing calls", len(h.turns), tally, restarts, len(calls))
	const enough = 10
	for _, fault := range h.faulted[:min(len(h.faulted), enough)] {
		h.T.Error(fault)
	}
	if len(h.faulted) > enough {
		h.T.Errorf("and %d more", len(h.faulted)-enough)
	}
}

// readLog returns a conversation's runs in order, and checks that they took turns.
func (h *Harness) readLog(log []*chat.Entry, byMessage map[string][]*storedRun) (runs []*storedRun) {
	byID, running := map[string]*storedRun{}, ""
	for _, e := range log {
		run := byID[e.RunID]
		if run == nil {
			run = &storedRun{id: e.RunID}
			byID[e.RunID], byMessage[e.Text], runs = run, append(byMessage[e.Text], run), append(runs, run)
		}
		if working := e.Model != nil || e.Dispatch != nil; working && running != e.RunID || e.Started != nil && running != "" && running != e.RunID {
			h.complain("overlap: run %s worked at position %d, during the turn of %q", e.RunID, e.Pos, running)
		}
		if e.RunID == running && (e.End != nil || e.Restarted) {
			running = ""
		}
		if e.Started != nil {
			running = e.RunID
		}
		if e.Streamed && (e.End == nil || e.End.Status == chat.Success) && !h.actual.replies[e.Text] {
			h.complain("run %s stored %q, which is no whole reply of the model", e.RunID, e.Text)
		}
		run.apply(e)
	}
	return runs
}

func (r *storedRun) apply(e *chat.Entry) {
	shown := ""
	if e.Streamed || e.End != nil && e.End.Status == chat.Denied {
		shown = e.Text
	}
	r.text += shown
	switch {
	case e.Retried:
		r.text, r.answers = r.text[:len(r.text)-len(r.answer)], r.answers-1
	case e.End != nil && e.End.Status.Final():
		r.status, r.answer, r.answers = e.End.Status, shown, r.answers+1
	case e.Result != nil && e.Result.Name != "customer.query":
		r.acted, r.unknown = e.Result.Success, e.Result.Unknown
	}
}

func (h *Harness) checkTurn(t *turn, stored []*storedRun, calls int) *storedRun {
	if calls > 1 {
		h.complain("called twice: the changing tool of %s ran %d times", t.name, calls)
	}
	switch {
	case t.runID == "":
		h.complain("%s was never acknowledged", t.name)
		return nil
	case len(stored) > 1:
		h.complain("stored twice: %s has %d runs", t.name, len(stored))
		return nil
	case len(stored) == 0 || stored[0].id != t.runID:
		h.complain("lost: %s was acknowledged as run %s", t.name, t.runID)
		return nil
	}
	run := stored[0]
	if run.answers != 1 {
		h.complain("%s has %d answers", t.name, run.answers)
	}
	if !run.unknown && run.acted != (calls > 0) {
		h.complain("%s: its changing tool ran %d times, but the log says acted=%t", t.name, calls, run.acted)
	}
	if got, want := fmt.Sprintf("%s %q", t.status, string(t.text)), fmt.Sprintf("%s %q", run.status, run.text); t.status != "" && got != want {
		h.complain("text differs: the stream of %s gave %s, but the log has %s", t.name, got, want)
	}
	return run
}

func (h *Harness) checkWatcher(w *watcher, runs []*storedRun, lastSeq int64) {
	for _, run := range runs[1:] { // it subscribed after the first
		if got := w.texts[run.id]; got == nil || string(*got) != run.text {
			h.complain("text differs: a socket has %q of run %s, but the log has %q", got, run.id, run.text)
		}
	}
	// A retry withdraws an answer, but a cursor that was before it still gets it, and then the reset.
	for i, seq := range w.seqs {
		if want := lastSeq - int64(len(w.seqs)-1-i); seq != want {
			h.complain("the socket of conversation %d got message %d in place of %d", w.conversation, seq, want)
			return
		}
	}
}
