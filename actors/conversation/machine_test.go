package conversation

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/parley/parley/actors/chat"
)

// The seed is fixed unless -rapid.seed is given.
func TestDecisionsKeepThePromises(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := errors.Join(seed.Value.Set("1"), flag.Set("rapid.steps", "100"), flag.Set("rapid.nofailfile", "true")); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		m := newMachine()
		t.Repeat(rapid.StateMachineActions(m))
		m.drain(t)
	})
}

const (
	queueLimit = 3
	gateTTL    = time.Hour
)

// machine drives a state as its actor would, against a disk that is only what was committed.
type machine struct {
	s       *state
	disk    *disk
	viewers [2]viewer
	ids     int64
	acked   map[string]string // dedup key → run
}

func newMachine() *machine {
	limits := chat.DefaultLimits()
	limits.QueuedTurns = queueLimit
	announce := func(n chat.Notice) []chat.Parcel { return []chat.Parcel{{Destination: n.Type, Body: []byte(n.Run.ID)}} }
	env := &Env{Limits: limits, Retention: gateTTL / 2, Announce: []chat.Announcer{announce}}
	return &machine{s: newState(env, &Lease{}, chat.Key{ID: 1}, nil, time.Unix(1e9, 0)), disk: newDisk(), acked: map[string]string{}}
}

func (m *machine) id() string {
	m.ids += 2
	return fmt.Sprint(m.ids)
}

func pick[T any](t *rapid.T, what string, from ...T) T {
	if len(from) == 0 {
		t.Skip("no " + what)
	}
	return rapid.SampledFrom(from).Draw(t, what)
}

// commit ends a cycle, and reports whether anyone heard of it. A commit may fail before or after it is stored.
func (m *machine) commit(t *rapid.T) (told bool) {
	m.s.expire()
	m.s.advance()
	if len(m.disk.with(chat.Running)) > 0 && m.s.lease.Running.Load() == 0 {
		t.Fatal("a draining shard could stop before the end of a turn is stored")
	}
	defer func() { m.s.told() }()
	change, fate := m.s.takeChange(), rapid.IntRange(0, 19).Draw(t, "fate")
	if fate != 10 {
		m.disk.apply(t, change)
	}
	if fate == 10 || fate == 11 {
		m.Crash(t)
		return false
	}
	return true
}

func (m *machine) Crash(t *rapid.T) {
	m.s.releaseSlot()
	m.s.told()
	m.s = newState(m.s.env, m.s.lease, m.s.key, m.disk.load(), m.s.now)
	m.s.expire()
	m.s.advance()
	m.disk.apply(t, m.s.takeChange())
}

func (m *machine) ask(t *rapid.T, r *chat.Request) (reply *chat.Reply, told bool, err error) {
	var f facts
	if m.s.needsFacts(r) {
		f = m.disk.lookUp(r)
	}
	reply, err = m.s.decide(r, f)
	if err != nil && !m.s.change.Empty() {
		t.Fatalf("a request that was refused with %v changed something", err)
	}
	return reply, m.commit(t), err
}

func (m *machine) Post(t *rapid.T) {
	user, key := chat.Principal{ID: pick(t, "user", "ada", "ada", "bob", "eve")}, fmt.Sprint("key", rapid.IntRange(0, 12).Draw(t, "key"))
	text, onBusy := pick(t, "text", "hi", "hi", "hi", "other"), pick(t, "onBusy", chat.OnBusyQueue, chat.OnBusyQueue, chat.OnBusyReject, chat.OnBusyInterrupt)
	runID, first := m.id(), m.disk.byKey[key]
	r := &chat.Request{From: user, Post: &chat.Post{
		Text: text, DedupKey: key, Message: chat.Posted{ID: m.ids, Sender: chat.SenderUser, SenderID: user.ID, ClientMsgID: key},
		Turn: &chat.Turn{OnBusy: onBusy, Run: chat.Run{ID: runID, User: user, Author: user.ID}},
	}}
	r.Create = &chat.Create{Type: chat.TypeGroup, Owner: "ada", Members: []string{"bob"}}
	var want error
	switch queued := len(m.disk.with(chat.Queued)); {
	case user.ID == "eve":
		want = chat.ErrForbidden
	case first != nil && (first.Text != text || first.Message.SenderID != user.ID):
		want = chat.ErrConflict
	case first != nil:
		runID = first.RunID
	case onBusy == chat.OnBusyReject && len(m.disk.with(chat.Running)) > 0:
		want = chat.ErrBusy
	case queued >= queueLimit:
		want = chat.ErrLimit
	}
	before := m.disk.runs[runID]
	reply, told, err := m.ask(t, r)
	if err == nil && before != nil {
		// A run that may be pruned at any moment must not be reopened.
		mayRetry := before.Error != nil && before.Error.Retryable && m.s.now.Sub(before.CompletedAt) <= m.s.env.Retention
		if retried := reply.Run.Retries > before.Retries; retried != mayRetry {
			t.Fatalf("a repeat of %+v: retried is %t", before, retried)
		}
	}
	if !errors.Is(err, want) || err == nil && (reply.Run.ID != runID || reply.Duplicate != (first != nil)) {
		t.Fatalf("got %+v and %v, want run %s and %v", reply, err, runID, want)
	}
	if err == nil && told {
		m.acked[key] = runID
	}
}

func (m *machine) Decide(t *rapid.T) {
	gate := m.disk.approvals[pick(t, "gate", sortedKeys(m.disk.approvals)...)]
	user, confirmed := pick(t, "user", gate.Requester, gate.Requester, "eve"), pick(t, "confirmed", true, true, false)
	var want error
	switch {
	case user != gate.Requester:
		want = chat.ErrForbidden
	case gate.State == chat.ApprovalExpired:
		want = chat.ErrExpired
	case gate.State != chat.ApprovalPending && gate.State != map[bool]string{true: chat.ApprovalApproved, false: chat.ApprovalDenied}[confirmed]:
		want = chat.ErrConflict
	}
	if _, _, err := m.ask(t, &chat.Request{From: chat.Principal{ID: user}, Decide: &chat.Decide{ApprovalID: gate.ID, Confirmed: confirmed}}); !errors.Is(err, want) {
		t.Fatalf("deciding a gate that is %s gave %v, want %v", gate.State, err, want)
	}
}

func (m *machine) Cancel(t *rapid.T) {
	run := m.disk.runs[pick(t, "run", sortedKeys(m.disk.runs)...)]
	if _, told, err := m.ask(t, &chat.Request{From: run.User, Cancel: &chat.Cancel{RunID: run.ID}}); err != nil || told && !m.disk.runs[run.ID].Status.Final() {
		t.Fatalf("cancelling left the run %s (%v)", m.disk.runs[run.ID].Status, err)
	}
}

func (m *machine) Wait(t *rapid.T) {
	m.s.now = m.s.now.Add(gateTTL / 3)
	m.commit(t)
}

func (m *machine) Speak(t *rapid.T) {
	if m.s.running == nil || m.s.running.InFlight != nil {
		t.Skip("no model is speaking")
	}
	m.s.draft.add(m.s.running, pick(t, "text", "a", "é😀", ""), pick(t, "thinking", "", "中"))
}

// Step is whatever a running turn may store next.
func (m *machine) Step(t *rapid.T) {
	run := m.s.running
	if run == nil {
		t.Skip("no turn is running")
	}
	call := chat.Call{ID: m.id(), Name: "tool", Input: json.RawMessage("{}")}
	switch kind := pick(t, "step", "tool", "gate", "failure", "answer"); {
	case run.InFlight != nil:
		m.s.step(&chat.Entry{Result: &chat.Result{CallID: run.InFlight.Call.ID, Success: true}})
	case kind == "tool":
		m.s.step(&chat.Entry{Streamed: true, Calls: []chat.Call{call}})
		m.s.step(&chat.Entry{Dispatch: &chat.Dispatch{Call: call, Changing: true}})
	case kind == "gate":
		m.s.step(&chat.Entry{Streamed: true, Calls: []chat.Call{call}})
		m.s.step(&chat.Entry{End: &chat.End{Status: chat.Pending}, Gate: &chat.Approval{
			ID: call.ID, RunID: run.ID, Call: call, Requester: run.User.ID, State: chat.ApprovalPending, ExpiresAt: m.s.now.Add(gateTTL),
		}})
	case kind == "failure":
		m.s.step(&chat.Entry{End: &chat.End{Status: chat.Failed, Error: pick(t, "error", chat.ErrModelUnavailable, chat.ErrModelRejected)}})
	default:
		m.s.step(&chat.Entry{Streamed: true, End: &chat.End{Status: chat.Success}})
	}
	m.commit(t)
}

// View lets a client that was away read some of what it missed, and hang up.
func (m *machine) View(t *rapid.T) {
	m.viewers[pick(t, "viewer", 0, 1)].read(t, m, rapid.IntRange(1, 30).Draw(t, "events"))
}

func (m *machine) Check(t *rapid.T) {
	running, queued := m.disk.with(chat.Running), m.disk.with(chat.Queued)
	if slots := m.s.env.Slots.Running(); len(running) > 1 || slots != len(running) || len(queued) > 0 && len(running) == 0 {
		t.Fatalf("%d run, in %d slots, and %d are queued", len(running), slots, len(queued))
	}
	if open := len(running) + len(queued) + len(m.disk.with(chat.Pending)); open != len(m.s.open) {
		t.Fatalf("%d runs are open on disk, and %d in memory", open, len(m.s.open))
	}
	for key, runID := range m.acked {
		if stored := m.disk.byKey[key]; stored == nil || stored.RunID != runID {
			t.Fatalf("the message %s was acknowledged and lost", key)
		}
	}
	m.disk.check(t, m.s.now)
}

// drain checks that every run can still end, and that each viewer then has exactly what a first reader gets.
func (m *machine) drain(t *rapid.T) {
	for m.s.now = m.s.now.Add(gateTTL); len(m.s.open) > 0; m.Check(t) {
		if m.s.running != nil {
			m.s.step(&chat.Entry{Streamed: true, End: &chat.End{Status: chat.Success}})
		}
		m.commit(t)
	}
	var first viewer
	first.read(t, m, -1)
	for i := range m.viewers {
		v := &m.viewers[i]
		if v.read(t, m, -1); !slices.Equal(v.events, first.events) {
			t.Fatalf("a viewer got\n%v, want\n%v", v.events, first.events)
		}
		for id := range m.disk.runs {
			if got, want := string(v.texts[id]), m.disk.text(id); got != want {
				t.Fatalf("a viewer has %q of run %s, want %q", got, id, want)
			}
		}
	}
}

type viewer struct {
	cursor chat.Cursor
	texts  map[string][]rune
	events []string // all but text
}

func (v *viewer) read(t *rapid.T, m *machine, most int) {
	var events, more []*chat.Event
	cursor := v.cursor
	for _, entry := range m.disk.log[cursor.Pos:] {
		more, cursor = cursor.Render(1, entry, chat.SeesAll)
		events = append(events, more...)
	}
	if m.s.running != nil {
		more, _ = cursor.RenderDraft(1, m.s.draft.whole(m.s.running), chat.SeesAll)
		events = append(events, more...)
	}
	if v.texts == nil {
		v.texts = map[string][]rune{}
	}
	for i, event := range events {
		if i == most {
			return
		}
		v.cursor = event.Cursor
		switch text := v.texts[event.RunID]; event.Name {
		case chat.EventChunk:
			v.texts[event.RunID] = append(text, []rune(event.Data.(chat.Text).Content)...)
		case chat.EventReset:
			keep := len(text) - event.Data.(chat.Reset).Discard
			if keep < 0 {
				t.Fatalf("a reset discards more than %q", string(text))
			}
			v.texts[event.RunID] = text[:keep]
		case chat.EventThinking:
		default:
			v.events = append(v.events, event.Name+string(event.JSON()))
		}
	}
}
