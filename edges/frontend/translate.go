package frontend

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/oklog/ulid/v2"

	"github.com/parley/parley/actors/chat"
)

// Protocol writes a response in one client's terms. It is told of a call before
// its gate or result, and every block and call is closed before the end.
type Protocol interface {
	Begin(*chat.Run)
	// Step starts a reply of the model.
	Step()
	Open(Block)
	Write(block Block, text string)
	Close(Block)
	Call(chat.ToolStart)
	Result(chat.ToolResult)
	Gate(chat.ConfirmRequired)
	// Decided closes a gate. Unless it was approved, its call gets no Result.
	Decided(chat.ApprovalDecided)
	Warn(chat.Warning)
	Done(chat.Done)
	Fail(chat.Failure)

	Buffer() *Frames
}

// Block is a stretch of text, or of reasoning.
type Block struct {
	ID        string
	Reasoning bool
}

// Object is an event as a protocol sends it.
type Object = map[string]any

// Frames collects a Protocol's server-sent events.
type Frames struct{ out []byte }

// Send adds an event.
func (f *Frames) Send(event any) {
	data, _ := json.Marshal(event) // events hold only valid JSON
	f.SendRaw(data)
}

// SendRaw adds an event that is one line of text.
func (f *Frames) SendRaw(data []byte) {
	f.out = append(append(append(f.out, "data: "...), data...), "\n\n"...)
}

// Buffer implements Protocol for the type that embeds f.
func (f *Frames) Buffer() *Frames { return f }

// opened is the first event of every leg, so that a queued run's stream begins at once.
type opened struct{}

// translator turns a run's flat events into a Protocol's nested ones.
type translator struct {
	Protocol
	run                *chat.Run
	begun, last, ended bool

	prefix string // of block ids: a replay must not add to blocks that the client has
	blocks int
	block  Block // open if it has an ID
	// inStep says that the current reply has begun, and called that it has made a call.
	inStep, called bool
	open           []chat.ToolStart // calls that the client has and that lack a result
}

func (t *translator) follow(leg leg, last bool) {
	t.run, t.last, t.ended, t.prefix = leg.receipt.Run, last, false, ulid.Make().String()+"-"
	t.inStep, t.called, t.open = false, false, nil
	if gate := leg.gate; gate != nil {
		t.inStep, t.called = true, true
		t.open = []chat.ToolStart{{ToolID: gate.Call.ID, ToolName: gate.Call.Name, Input: gate.Call.Input}}
	}
}

func (t *translator) encode(dst []byte, event *chat.Event) []byte {
	frames := t.Buffer()
	frames.out = dst
	if !t.ended {
		t.translate(event)
	}
	dst, frames.out = frames.out, nil
	return dst
}

func (t *translator) translate(event *chat.Event) {
	switch data := event.Data.(type) {
	case opened:
		if !t.begun {
			t.begun = true
			t.Begin(t.run)
		}
	case chat.Text:
		t.text(data.Content, event.Name == chat.EventThinking)
	case chat.ToolStart:
		t.announce(data)
	case chat.ToolResult:
		t.settle(chat.ToolStart{ToolID: data.ToolID, ToolName: data.ToolName})
		t.Result(data)
	case chat.ConfirmRequired:
		t.settle(chat.ToolStart{ToolID: data.ToolID, ToolName: data.ToolName, Input: data.Input})
		t.Gate(data)
	case chat.ApprovalDecided:
		t.decided(data)
	case chat.Warning:
		t.Warn(data)
	case chat.Reset: // neither protocol can take text back
		t.fail(chat.ErrInterrupted.AsFailure(t.run.ID, t.run.Trace.ID))
	case chat.Failure:
		t.fail(data)
	case chat.Done:
		if t.end("The turn ended without a result."); t.last {
			t.Done(data)
		}
	}
}

func (t *translator) text(text string, reasoning bool) {
	if t.block.ID == "" || t.block.Reasoning != reasoning {
		t.closeBlock()
		if !t.inStep || t.called {
			t.inStep, t.called = true, false
			t.Step()
		}
		t.blocks++
		t.block = Block{ID: t.prefix + strconv.Itoa(t.blocks), Reasoning: reasoning}
		t.Open(t.block)
	}
	t.Write(t.block, text)
}

func (t *translator) closeBlock() {
	if t.block.ID != "" {
		t.Close(t.block)
		t.block = Block{}
	}
}

// announce tells the client of a call, unless it has it with that input, and returns its place among the open ones.
func (t *translator) announce(call chat.ToolStart) int {
	t.closeBlock()
	i := slices.IndexFunc(t.open, func(open chat.ToolStart) bool { return open.ToolID == call.ToolID })
	switch {
	case i < 0:
		i, t.open = len(t.open), append(t.open, call)
	case call.Input == nil || bytes.Equal(call.Input, t.open[i].Input):
		return i
	}
	if call.Input == nil {
		call.Input = json.RawMessage("{}") // a refused call's input is not sent
	}
	if !t.inStep {
		t.Step()
	}
	t.inStep, t.called, t.open[i] = true, true, call
	t.Call(call)
	return i
}

// settle makes sure that the client has a call which is about to get its result or gate.
func (t *translator) settle(call chat.ToolStart) {
	i := t.announce(call)
	t.open = slices.Delete(t.open, i, i+1)
}

func (t *translator) decided(gate chat.ApprovalDecided) {
	if call := (chat.ToolStart{ToolID: gate.ToolID, ToolName: gate.ToolName, Input: gate.Input}); gate.Confirmed {
		t.announce(call)
	} else {
		t.settle(call)
	}
	t.Decided(gate)
}

func (t *translator) fail(failure chat.Failure) {
	if t.end("No result: " + failure.Error + "."); t.last {
		t.Fail(failure)
	} else {
		t.Warn(chat.Warning{Warnings: []string{failure.Error}})
	}
}

// end closes what is open, such as reads that a cancel cut short.
func (t *translator) end(reason string) {
	t.closeBlock()
	for _, call := range t.open {
		t.Result(failed(call.ToolID, reason))
	}
	t.ended = true
}
