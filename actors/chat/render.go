package chat

import (
	"cmp"
	"unicode/utf8"
)

// The parts of an entry, in the order that they are sent. Cursors hold these numbers.
const (
	partReset = iota + 1
	partThinking
	partText
	partDecided
	partDispatch
	partResult
	partContract
	partWarnings
	partGate
	partMessage
	partStarted
	partEnd
)

// BeforeEnd is the cursor from which only the done or error of the entry at pos follows.
func BeforeEnd(pos int64) Cursor { return Cursor{Pos: pos - 1, Part: partEnd - 1} }

// HasText reports whether the cursor is past the text of e.
func (c Cursor) HasText(e *Entry) bool {
	return c.Pos >= e.Pos || c.Pos == e.Pos-1 && c.Part >= partText
}

// Clearance is how much of a run a viewer may see.
type Clearance int

// Every member sees text and tool names. An approver also sees the gate's input.
const (
	SeesText Clearance = iota
	SeesGate
	SeesAll
)

// Clearance returns what p may see of the entry.
func (e *Entry) Clearance(p *Principal) Clearance {
	switch {
	case e.UserID == p.ID:
		return SeesAll
	case e.Gate != nil && e.Gate.MayDecide(p):
		return SeesGate
	default:
		return SeesText
	}
}

// Render returns the events of e that a client at c lacks, and the cursor after
// them. It is the only place that decides who sees what of an entry.
func (c Cursor) Render(conversationID int64, e *Entry, clearance Clearance) ([]*Event, Cursor) {
	if c.Pos != e.Pos-1 {
		c.Pos, c.Part = e.Pos-1, 0
	}
	r := rendering{cursor: c, conversationID: conversationID, entry: e, private: clearance == SeesAll}
	r.text()
	r.tools()
	if e.Gate != nil && r.reach(partGate) {
		r.add(EventConfirmRequired, e.Gate.Prompt(clearance >= SeesGate))
	}
	if e.Message != nil && r.reach(partMessage) {
		r.add(EventMessage, e.AsMessage())
	}
	if e.Started != nil && r.reach(partStarted) {
		r.add(EventTurnStarted, *e.Started)
	}
	if e.End != nil && r.reach(partEnd) {
		r.end()
	}
	r.cursor.Pos, r.cursor.Part = e.Pos, 0
	if n := len(r.events); n > 0 {
		r.events[n-1].Cursor = r.cursor
	}
	return r.events, r.cursor
}

type rendering struct {
	cursor         Cursor
	conversationID int64
	entry          *Entry
	private        bool
	events         []*Event
}

// reach moves the cursor to a part, and reports whether the client lacked it.
func (r *rendering) reach(part int) bool {
	if r.cursor.Part >= part {
		return false
	}
	r.cursor.Part = part
	return true
}

func (r *rendering) add(name string, data any) {
	r.events = append(r.events, &Event{Name: name, ConversationID: r.conversationID, RunID: r.entry.RunID, Cursor: r.cursor, Data: data})
}

func (r *rendering) text() {
	e := r.entry
	if r.reach(partReset) {
		discard := e.Discard
		if e.Restarted {
			discard, r.cursor.Text, r.cursor.Thought = r.cursor.Text, 0, 0
		}
		if discard > 0 {
			r.add(EventReset, Reset{Discard: discard})
		}
	}
	if e.Streamed && r.reach(partThinking) {
		rest := skip(e.Thinking, r.cursor.Thought)
		r.cursor.Thought = 0
		if rest != "" && r.private {
			r.add(EventThinking, Text{rest})
		}
	}
	if e.Decided != nil && e.Decided.State == ApprovalDenied && r.reach(partText) {
		r.add(EventChunk, Text{e.Text}) // no part of the draft, which another run may be writing
	}
	if e.Streamed && r.reach(partText) {
		rest := skip(e.Text, r.cursor.Text)
		r.cursor.Text = 0
		if rest != "" {
			r.add(EventChunk, Text{rest})
		}
	}
}

func (r *rendering) tools() {
	e := r.entry
	if a := e.Decided; a != nil && r.reach(partDecided) {
		decided := ApprovalDecided{
			PendingTurnID: a.ID, ToolID: a.Call.ID, ToolName: a.Call.Name,
			State: a.State, Confirmed: a.State == ApprovalApproved, DecidedBy: a.DecidedBy,
		}
		if r.private {
			decided.Input = a.Call.Input
		}
		r.add(EventApprovalDecided, decided)
	}
	if e.Dispatch != nil && !e.Dispatch.Again && r.reach(partDispatch) {
		start := ToolStart{ToolID: e.Dispatch.Call.ID, ToolName: e.Dispatch.Call.Name}
		if r.private {
			start.Input = e.Dispatch.Call.Input
		}
		r.add(EventToolStart, start)
	}
	if e.Result != nil && r.reach(partResult) {
		result := ToolResult{ToolID: e.Result.CallID, Success: e.Result.Success, ToolName: e.Result.Name}
		if r.private {
			result.Result = e.Result.Value
		}
		r.add(EventToolResult, result)
	}
	if e.Result != nil && r.private && r.reach(partContract) {
		if contract := e.Result.Contract(); contract != nil {
			r.add(EventResultContract, *contract)
		}
	}
	if len(e.Warnings) > 0 && r.reach(partWarnings) {
		r.add(EventWarning, Warning{e.Warnings})
	}
}

func (r *rendering) end() {
	e, end := r.entry, r.entry.End
	if end.Error != nil {
		failure := end.Error.AsFailure(e.RunID, end.TraceID)
		failure.OutcomeUnknown = end.OutcomeUnknown
		r.add(EventError, failure)
		return
	}
	r.add(EventDone, Done{
		Content: cmp.Or(end.Content, e.Text), TraceID: end.TraceID, RunID: e.RunID, ConversationID: r.conversationID,
		Status: end.Status, Usage: end.Usage, OutcomeUnknown: end.OutcomeUnknown,
	})
}

// RenderDraft is Render for text that is not stored yet. The draft must not begin past c.
func (c Cursor) RenderDraft(conversationID int64, d *Draft, clearance Clearance) ([]*Event, Cursor) {
	var events []*Event
	add := func(name, text string) {
		events = append(events, &Event{Name: name, ConversationID: conversationID, RunID: d.RunID, Cursor: c, Data: Text{text}})
	}
	if rest := skip(d.Thinking, c.Thought-d.ThoughtOffset); rest != "" {
		c.Thought += utf8.RuneCountInString(rest)
		if clearance == SeesAll {
			add(EventThinking, rest)
		}
	}
	if rest := skip(d.Text, c.Text-d.TextOffset); rest != "" {
		c.Text += utf8.RuneCountInString(rest)
		add(EventChunk, rest)
	}
	return events, c
}
