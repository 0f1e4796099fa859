package telemetry

import (
	"encoding/json"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/parley/parley/actors/chat"
)

type part = map[string]any

// addContent puts prompts and tool data on an entry's spans, in the GenAI conventions' form.
func addContent(spans []Span, e *chat.Entry, prompt *chat.Prompt, entries []*chat.Entry) {
	for i := range spans {
		span := &spans[i]
		switch {
		case e.Model != nil && span.ID == modelSpanID(e):
			input := make([]part, len(prompt.Messages))
			for m, message := range prompt.Messages {
				input[m] = messageOf(message)
			}
			output := messageOf(chat.PromptMessage{Role: chat.RoleAssistant, Text: e.Text, Calls: e.Calls})
			output["finish_reason"] = e.Model.Finish
			span.Attributes = append(span.Attributes,
				asJSON(semconv.GenAISystemInstructionsKey, []part{{"type": "text", "content": prompt.System}}),
				asJSON(semconv.GenAIInputMessagesKey, input), asJSON(semconv.GenAIOutputMessagesKey, []part{output}))
		case e.Result != nil && span.ID == chat.SpanID(e.Result.CallID):
			span.Attributes = append(span.Attributes, asJSON(semconv.GenAIToolCallResultKey, e.Result.Value))
			for _, earlier := range entries {
				if d := earlier.Dispatch; d != nil && d.Call.ID == e.Result.CallID {
					span.Attributes = append(span.Attributes, asJSON(semconv.GenAIToolCallArgumentsKey, d.Call.Input))
					break
				}
			}
		}
	}
}

func messageOf(m chat.PromptMessage) part {
	parts := []part{}
	switch {
	case m.Role == chat.RoleTool:
		parts = append(parts, part{"type": "tool_call_response", "id": m.CallID, "response": m.Text})
	case m.Text != "":
		parts = append(parts, part{"type": "text", "content": m.Text})
	}
	for _, call := range m.Calls {
		parts = append(parts, part{"type": "tool_call", "id": call.ID, "name": call.Name, "arguments": call.Input})
	}
	return part{"role": m.Role, "parts": parts}
}

func asJSON(key attribute.Key, value any) attribute.KeyValue {
	encoded, _ := json.Marshal(value) // only strings and valid JSON
	return key.String(string(encoded))
}
