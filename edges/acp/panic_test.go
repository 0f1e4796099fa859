package acp_test

import (
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/cmd/parley/app"
	. "github.com/parley/parley/testkit"
)

type panickingModel struct{}

func (panickingModel) Complete(context.Context, *chat.Prompt, func(chat.Piece)) (*chat.Completion, error) {
	panic("in a provider")
}

func TestAPanicHarmsNoOtherConversation(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		var armed atomic.Bool
		s := w.Configure(`{models: {broken: {model: x}}, agents: {broken: {model: broken}}}`).Start(func(o *app.Options) {
			o.Providers = map[string]chat.Provider{"broken": panickingModel{}}
			o.Tools = append(o.Tools, chat.FixedTools{{
				Name: "bad.tool", Schema: json.RawMessage(`{}`), Policy: chat.Policy{Permission: "crm.note.add", Risk: chat.RiskWrite, Timeout: time.Minute},
				Invoke: func(context.Context, chat.Invocation) (chat.Output, error) { panic("in a tool") },
			}})
			// An announcer runs inside the conversation's actor.
			o.Announce = append(o.Announce, func(n chat.Notice) []chat.Parcel {
				if strings.Contains(n.Entry.Text, "always") || armed.Swap(false) {
					panic("in a conversation")
				}
				return nil
			})
		})
		ada, more := s.As("ada"), w.Model.Hold("still ")
		bystander := ada.Chat(JSON{"conversationId": 2, "message": "wait"}).UntilText("still ")
		say := func(body JSON) *Stream {
			body["conversationId"] = 1
			return ada.Chat(body).Finish()
		}

		tool := say(JSON{"message": "call bad.tool {}"}).Want("tool_start tool_result warning chunk done")
		Equal(t, "outcome unknown", tool.Last().Data.Get("outcomeUnknown").Bool(), true)
		Lacks(t, "the result", tool.First("tool_result").Data.Raw, "goroutine")
		Equal(t, "a provider's panic", say(JSON{"message": "hi", "agentCode": "broken"}).Last().Str("code"), "internal")

		armed.Store(true)
		once := say(JSON{"message": "once"})
		Equal(t, "the recovered answer", ada.AwaitRun(once.RunID, "success").Get("content").Str, "echo: once")
		always := say(JSON{"message": "always"})
		Equal(t, "a turn that keeps crashing", ada.AwaitRun(always.RunID, "failed").Get("errorCode").Str, "crashed")
		Equal(t, "afterwards", say(JSON{"message": "again"}).Text(), "echo: again")

		more <- "here"
		close(more)
		Equal(t, "the bystander", bystander.Finish().Want("chunk done").Text(), "still here")
	})
}
