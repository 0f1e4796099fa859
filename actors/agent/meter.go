package agent

import (
	"sync"

	"github.com/parley/parley/actors/chat"
)

// Meter holds what a turn has spent on its model and not stored yet. The conversation
// reads it when it ends the run itself, so cancelling a call does not make it free.
type Meter struct {
	mu   sync.Mutex
	call *chat.ModelCall
	// The request under way, if prompt is set.
	price  *chat.Price
	prompt *chat.Prompt
	output int
}

// Take empties the meter. It returns the model call that it held, or nil.
func (m *Meter) Take() *chat.ModelCall {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	call := m.call
	if m.prompt != nil {
		charge(call, m.price, m.prompt, m.output, &chat.Completion{})
	}
	m.call, m.prompt = nil, nil
	return call
}

func (m *Meter) start(call *chat.ModelCall, price *chat.Price, prompt *chat.Prompt) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.call, m.price, m.prompt, m.output = new(*call), price, prompt, 0
}

func (m *Meter) count(piece chat.Piece) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.output += tokens(piece.Text) + tokens(piece.Thinking)
}

// settle adds a request's cost to the call. One that the server refused or never got has no completion, and is free.
func (m *Meter) settle(call *chat.ModelCall, completion *chat.Completion) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.prompt == nil {
		return // taken
	}
	if completion != nil {
		charge(call, m.price, m.prompt, m.output, completion)
	}
	*m.call, m.prompt = *call, nil
}

// charge adds the usage that the server reported, and estimates what it did not.
func charge(call *chat.ModelCall, price *chat.Price, prompt *chat.Prompt, output int, completion *chat.Completion) {
	usage := completion.Usage
	if usage.InputTokens == 0 || completion.Finish == "" {
		for _, raw := range completion.Calls {
			output += tokens(raw.Name) + tokens(raw.Arguments)
		}
		call.Estimated, usage.OutputTokens = true, max(usage.OutputTokens, int64(output))
	}
	if usage.InputTokens == 0 {
		usage.InputTokens = int64(promptTokens(prompt))
	}
	call.Usage = call.Usage.Plus(price.Cost(usage))
}
