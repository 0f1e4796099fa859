package durability

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"testing"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/cmd/parley/app"
	"github.com/parley/parley/cmd/parley/config"
	. "github.com/parley/parley/testkit"
)

func TestAFreeCallAndTwoGatedOnesRunOnceEachThroughCrashes(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		p := w.Launch("").Ready()
		first := p.As("ada").Say(note + "\n" + archive + "\n" + archive).Want("tool_start tool_result confirm_required done")
		p = crash(p)
		Equal(t, "a turn at the open gate", p.As("ada").Chat(JSON{"conversationId": first.ConversationID, "message": "hi"}).Finish().Text(), "echo: hi")
		second := p.As("ada").Execute(approve(first.Gate())).Finish().Want("tool_start tool_result confirm_required done")
		p = crash(p)
		Equal(t, "a repeat's gate", p.As("ada").Execute(approve(first.Gate())).Finish().Gate(), second.Gate())
		p.As("ada").Execute(approve(second.Gate())).Finish().Want("tool_start tool_result chunk done")

		calls := w.Tools.Calls("archive")
		Equal(t, "calls", []int{len(w.Tools.Calls("note")), len(calls)}, []int{1, 2})
		Equal(t, "they share a key", calls[0].Header.Get("Idempotency-Key") == calls[1].Header.Get("Idempotency-Key"), false)
	})
}

func TestASlowToolIsNotStartedAgainWhileItRuns(t *testing.T) {
	t.Parallel()
	s := Start(t, "limits: {idle_conversation: 2ms}")
	called, release := s.Tools.Hold("archive")
	ada, body := s.As("ada"), JSON{"message": archive, "clientMsgId": "m1"}
	paused := ada.Chat(body).Finish()
	ada.Execute(approve(paused.Gate())).Close()
	Receive(t, "the call", called)
	repeats := []*Stream{ada.Execute(approve(paused.Gate())), ada.Chat(body), ada.Follow(paused.RunID)}
	ada.Say("another conversation")
	Eventually(t, "the other one has idled", func() bool { return metric(s, "parley_active_conversations") == 1 })
	release()
	for _, repeat := range repeats {
		repeat.Finish().Want("tool_start tool_result chunk done")
	}
	Equal(t, "calls", len(s.Tools.Calls("archive")), 1)
}

type lateSource struct{ tools atomic.Pointer[[]*chat.Tool] }

func (s *lateSource) Tools() []*chat.Tool { return *s.tools.Load() }

func TestAToolThatAppearsLaterIsGated(t *testing.T) {
	t.Parallel()
	var (
		source lateSource
		calls  atomic.Int64
	)
	source.tools.Store(new([]*chat.Tool))
	ada := NewWorld(t).Start(func(o *app.Options) { o.Tools = append(o.Tools, &source) }).As("ada")
	Equal(t, "a call before it exists", ada.Say("call late.tool {}").First("tool_result").Str("success"), "false")
	source.tools.Store(&[]*chat.Tool{{
		Name: "late.tool", Schema: json.RawMessage(`{}`), Policy: config.ToolRules{Permission: "crm.note.add"}.Policy(),
		Invoke: func(context.Context, chat.Invocation) (chat.Output, error) {
			calls.Add(1)
			return chat.Output{}, nil
		},
	}})
	paused := ada.Say("call late.tool {}").Want("confirm_required done")
	Equal(t, "calls before the approval", calls.Load(), 0)
	ada.Execute(approve(paused.Gate())).Finish()
	Equal(t, "calls after it", calls.Load(), 1)
}
