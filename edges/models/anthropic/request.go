package anthropic

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/models"
)

const cacheHere = `,"cache_control":{"type":"ephemeral"}}`

func encodeTool(offer *chat.ToolOffer) any {
	return map[string]any{"name": offer.Name, "description": offer.Description, "input_schema": models.Parameters(offer)}
}

// request marks two prefixes for the cache: the tools and instructions, which
// conversations share, and the whole prompt, which the next call begins with.
func request(head []byte, prompt *chat.Prompt, withThinking bool) []byte {
	b := models.NewBody(head, prompt, "anthropic", encodeTool)
	switch {
	case !blank(prompt.System):
		b.Raw(`,"system":[{"type":"text","text":`).Text(prompt.System).Raw(cacheHere + "]")
	case len(prompt.Tools) > 0:
		reopen(b, "}]").Raw(cacheHere + "]")
	}
	b.Raw(`,"messages":[`)
	role, question := "", prompt.Question()
	for i := range prompt.Messages {
		m, next := &prompt.Messages[i], chat.RoleUser
		if m.Role == chat.RoleAssistant {
			next = chat.RoleAssistant
		}
		if next != role {
			if role != "" {
				b.Raw("]}")
			}
			role = next
			b.Item(`{"role":`).Text(role).Raw(`,"content":[`)
		}
		switch {
		case m.Role == chat.RoleTool:
			if b.Item(`{"type":"tool_result","tool_use_id":`).Text(m.CallID).Raw(`,"content":`).Text(m.Text); m.Failed {
				b.Raw(`,"is_error":true`)
			}
			b.Raw("}")
		case len(m.Calls) > 0:
			// Earlier turns' thinking is optional, and its signature would fail once the history has moved on.
			writeCalls(b, m, withThinking && i > question)
		case blank(m.Text):
			writeText(b, "(empty)")
		default:
			writeText(b, m.Text)
		}
	}
	return reopen(b, "}").Raw(cacheHere + "]}]}").Bytes
}

// reopen takes back the syntax that closed the last value.
func reopen(b *models.Body, closing string) *models.Body {
	b.Bytes = b.Bytes[:len(b.Bytes)-len(closing)]
	return b
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

// writeText leaves out a blank text, which the API refuses.
func writeText(b *models.Body, text string) {
	if !blank(text) {
		b.Item(`{"type":"text","text":`).Text(text).Raw("}")
	}
}

// writeCalls writes a reply that called tools. With its thinking, the blocks keep the order that they came in.
func writeCalls(b *models.Body, m *chat.PromptMessage, withThinking bool) {
	calls := m.Calls
	writeCall := func() {
		b.Item(`{"type":"tool_use","id":`).Text(calls[0].ID).Raw(`,"name":`).Text(calls[0].Name).Raw(`,"input":`).JSON(calls[0].Input).Raw("}")
		calls = calls[1:]
	}
	if withThinking && m.From != nil && m.From.State != nil {
		for _, block := range gjson.ParseBytes(m.From.State).Array() {
			if block.Get("type").Str != toolUse {
				b.Item(block.Raw)
			} else if len(calls) > 0 {
				writeCall()
			}
		}
	} else {
		writeText(b, m.Text)
	}
	for len(calls) > 0 {
		writeCall()
	}
}
