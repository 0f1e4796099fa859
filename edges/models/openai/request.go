package openai

import (
	"encoding/json"

	"github.com/parley/parley/actors/chat"
)

type request struct {
	Model         string          `json:"model"`
	Stream        bool            `json:"stream"`
	StreamOptions json.RawMessage `json:"stream_options"`
	Tools         []tool          `json:"tools,omitempty"`
	Messages      []message       `json:"messages"`
}

type message struct {
	Role       string `json:"role"`
	Content    string `json:"content"`
	ToolCalls  []tool `json:"tool_calls,omitempty"`
	ToolCallID string `json:"tool_call_id,omitempty"`
}

// tool is a tool on offer, or a call to one.
type tool struct {
	ID       string   `json:"id,omitempty"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Arguments   string          `json:"arguments,omitempty"`
}

func (p *Provider) request(prompt *chat.Prompt) *request {
	r := &request{
		Model: p.settings.Model, Stream: true, StreamOptions: json.RawMessage(`{"include_usage":true}`),
		Messages: make([]message, 0, len(prompt.Messages)+1),
	}
	for _, offer := range prompt.Tools {
		r.Tools = append(r.Tools, tool{Type: "function", Function: function{Name: offer.Name, Description: offer.Description, Parameters: offer.Schema}})
	}
	if prompt.System != "" {
		r.Messages = append(r.Messages, message{Role: "system", Content: prompt.System})
	}
	for _, m := range prompt.Messages {
		wire := message{Role: m.Role, Content: m.Text, ToolCallID: m.CallID}
		for _, call := range m.Calls {
			wire.ToolCalls = append(wire.ToolCalls, tool{ID: call.ID, Type: "function", Function: function{Name: call.Name, Arguments: string(call.Input)}})
		}
		r.Messages = append(r.Messages, wire)
	}
	return r
}
