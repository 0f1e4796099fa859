package openai

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/models"
)

// unsigned is what Gemini documents for calls that another model wrote.
const unsigned = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

func encodeTool(offer *chat.ToolOffer) any {
	function := map[string]any{"name": offer.Name, "description": offer.Description, "parameters": models.Parameters(offer)}
	return map[string]any{"type": "function", "function": function}
}

func (s *shape) request(prompt *chat.Prompt) []byte {
	b, messages := models.NewBody(s.head, prompt, "openai", encodeTool).Raw(`,"messages":[`), prompt.Messages
	switch {
	case prompt.System == "":
	case s.has(noSystemRole):
		messages = slices.Clone(messages)
		messages[0].Text = prompt.System + "\n\n" + messages[0].Text
	default:
		b.Raw(`{"role":"system","content":`).Text(prompt.System).Raw("}")
	}
	if s.has(alternatingRoles) {
		messages = alternate(messages)
	}
	for i := range messages {
		switch m := &messages[i]; m.Role {
		case chat.RoleUser:
			b.Item(`{"role":"user","content":`).Text(m.Text)
		case chat.RoleTool:
			b.Item(`{"role":"tool","tool_call_id":`).Text(s.callID(m.CallID)).Raw(`,"content":`).Text(m.Text)
		default:
			s.writeAssistant(b, m)
		}
		b.Raw("}")
	}
	return b.Raw("]}").Bytes
}

func (s *shape) writeAssistant(b *models.Body, m *chat.PromptMessage) {
	if b.Item(`{"role":"assistant","content":`); m.Text == "" {
		b.Raw("null") // as OpenAI writes it; some servers refuse an empty text
	} else {
		b.Text(m.Text)
	}
	s.writeReasoning(b, m)
	if len(m.Calls) == 0 {
		return
	}
	b.Raw(`,"tool_calls":[`)
	for i, call := range m.Calls {
		b.Item(`{"type":"function","id":`).Text(s.callID(call.ID))
		b.Raw(`,"function":{"name":`).Text(call.Name).Raw(`,"arguments":`).Text(string(call.Input)).Raw("}")
		switch {
		case call.State != nil && !s.has(noState):
			b.Raw(`,"extra_content":`).JSON(call.State)
		case i == 0 && s.has(signedCalls):
			b.Raw(`,"extra_content":` + unsigned)
		}
		b.Raw("}")
	}
	b.Raw("]")
}

// writeReasoning gives a model's reasoning back in the field that it came in.
func (s *shape) writeReasoning(b *models.Body, m *chat.PromptMessage) {
	var field string
	if m.From != nil && !s.has(noState) {
		if details := gjson.GetBytes(m.From.State, "details"); details.IsArray() {
			b.Raw(`,"reasoning_details":`).Raw(details.Raw)
		} else if field = gjson.GetBytes(m.From.State, "field").Str; field != "" {
			b.Raw(",").Text(field).Raw(":").Text(m.Thinking)
		}
	}
	if s.has(reasoningEverywhere) && field != reasoningContent {
		b.Raw(`,"reasoning_content":""`)
	}
}

func (s *shape) callID(id string) string {
	if s.has(shortCallIDs) {
		return id[max(0, len(id)-9):] // the random end of a ULID
	}
	return id
}

// alternate joins users' messages that follow each other, and closes a turn that ended on a tool's result.
func alternate(messages []chat.PromptMessage) (joined []chat.PromptMessage) {
	for i := 0; i < len(messages); i++ {
		m := messages[i]
		if m.Role == chat.RoleUser {
			if i > 0 && messages[i-1].Role == chat.RoleTool {
				joined = append(joined, chat.PromptMessage{Role: chat.RoleAssistant, Text: "(no answer yet)"})
			}
			text := []byte(m.Text)
			for ; i+1 < len(messages) && messages[i+1].Role == chat.RoleUser; i++ {
				text = append(append(text, "\n\n"...), messages[i+1].Text...)
			}
			m.Text = string(text)
		}
		joined = append(joined, m)
	}
	return joined
}
