package openai

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/models"
)

func BenchmarkRequest(b *testing.B) {
	shape := New(models.NewClient(), models.Settings{BaseURL: DefaultBaseURL, Model: "gpt-5"}).shape.Load()
	for _, size := range []struct{ tools, messages int }{{0, 1}, {200, 1}, {0, 50}} {
		prompt := &chat.Prompt{System: "You answer questions about orders."}
		for i := range size.tools {
			schema := json.RawMessage(`{"type":"object","properties":{"ids":{"type":"array","items":{"type":"integer"}}},"required":["ids"]}`)
			prompt.Tools = append(prompt.Tools, &chat.ToolOffer{Name: fmt.Sprint("tool_", i), Description: "Archive customers by id.", Schema: schema})
		}
		for range size.messages {
			prompt.Messages = append(prompt.Messages, chat.PromptMessage{Role: chat.RoleUser, Text: strings.Repeat("word ", 80)})
		}
		b.Run(fmt.Sprintf("%d tools, %d messages", size.tools, size.messages), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				shape.request(prompt)
			}
		})
	}
}
