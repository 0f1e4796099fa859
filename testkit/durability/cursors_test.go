package durability

import (
	"net/http"
	"slices"
	"testing"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

func TestACursorHoldsLiveIdleAndAfterARestart(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Configure("limits: {idle_conversation: 20ms}").Start()
		ada, more := s.As("ada"), w.Model.Hold("naïve 😀 ")
		body := JSON{"conversationId": 1, "message": "hello", "clientMsgId": "m1"}
		first := ada.Chat(body).UntilText("naïve 😀 ")
		socket := ada.Watch("1").UntilText("naïve 😀 ")
		first.Close()
		socket.Close()
		more <- "missed "
		Eventually(t, "the model has gone on", func() bool { return ada.Get(ACP+"/runs/"+first.RunID).Get("content").Str == "naïve 😀 missed " })

		live := resuming(ada, first.Last().ID).Follow(first.RunID).UntilText("missed ")
		more <- "live"
		close(more)
		Equal(t, "the rest, live", live.Finish().Text(), "missed live")

		check := func(when string, ada *Client) {
			Equal(t, "the rest "+when, resuming(ada, first.Last().ID).Follow(first.RunID).Finish().Want("chunk done").Text(), "missed live")
			Equal(t, "the rest of a repeat "+when, resuming(ada, first.Last().ID).Chat(body).Finish().Text(), "missed live")
			resuming(ada, live.Last().ID).Follow(first.RunID).Finish().Want("done")
			back := ada.Socket()
			back.Subscribe(JSON{"conversationId": 1, "after": socket.Cursor()})
			back.Until("done")
			Equal(t, "the rest on a socket "+when, back.Text(), "missed live")
			back.Close()
		}
		Eventually(t, "the conversation is idle", func() bool { return metric(s, "parley_active_conversations") == 0 })
		check("after idling", ada)
		s.Stop()
		check("after a restart", w.Start().As("ada"))
		Equal(t, "model calls", len(w.Model.Requests()), 1)
	})
}

func TestACursorAcrossACrashGetsAReset(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		p := w.Launch("").Ready()
		w.Model.Hold("lost 😀")
		first := p.As("ada").Chat(JSON{"conversationId": 1, "message": "hello"}).UntilText("lost 😀")
		socket := p.As("ada").Watch("1").UntilText("lost 😀")
		ada := crash(p).As("ada")

		resumed := resuming(ada, first.Last().ID).Follow(first.RunID).Finish().Want("reset chunk done")
		Equal(t, "code points to drop", resumed.First("reset").Str("discard"), "6")
		Equal(t, "the text", slices.Concat(first.Events, resumed.Events).Text(), "echo: hello")
		ada.Follow(first.RunID).Finish().Want("chunk done")
		back := ada.Socket()
		back.Subscribe(JSON{"conversationId": 1, "after": socket.Cursor()})
		back.Until("done")
		Equal(t, "the text on a socket", slices.Concat(socket.Events, back.Events).Text(), "echo: hello")
		Equal(t, "the messages", history(ada, "1"), `["hello","echo: hello"]`)
	})
}

func TestARepeatContinuesARetryableFailure(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		ada := w.Start().As("ada")
		w.Model.Next(fakemodel.Reply{Text: []string{"cut é"}, Cut: true})
		w.Model.Next(fakemodel.Reply{Text: []string{"kept. "}, Calls: []fakemodel.Call{{Name: "note_add", Arguments: "{}"}}})
		body := JSON{"conversationId": 1, "message": "hello", "clientMsgId": "m1"}
		failed := ada.Chat(body).Finish().Want("chunk tool_start tool_result chunk error")
		Equal(t, "retryable", failed.Last().Str("retryable"), "true")
		resuming(ada, failed.Last().ID).Follow(failed.RunID).Finish().Want("error") // only a repeat retries

		const answer = `result: {"ok":true}`
		resumed := resuming(ada, failed.Last().ID).Chat(body).Finish().Want("reset chunk done")
		Equal(t, "the run", resumed.RunID, failed.RunID)
		Equal(t, "the text", slices.Concat(failed.Events, resumed.Events).Text(), "kept. "+answer)
		Equal(t, "a replay", ada.Chat(body).Finish().Want("chunk tool_start tool_result chunk done").Text(), "kept. "+answer)
		for i, event := range failed.Events {
			rest := resuming(ada, event.ID).Follow(failed.RunID).Finish()
			Equal(t, "the text after "+event.Name, slices.Concat(failed.Events[:i+1], rest.Events).Text(), "kept. "+answer)
		}
		Equal(t, "the messages", history(ada, "1"), `["hello","result: {\"ok\":true}"]`)
		Equal(t, "tool and model calls", []int{len(w.Tools.Calls("note")), len(w.Model.Requests())}, []int{1, 3})
	})
}

func TestACursorThatWasNeverSentIsRefused(t *testing.T) {
	t.Parallel()
	ada := Start(t).As("ada")
	path := ACP + "/runs/" + ada.Say("hello").RunID + "/stream"
	for cursor, cause := range map[string]string{"banana": "not an event id", "-1.0.0.0": "not an event id", "zz.0.0.0": "past the end"} {
		Contains(t, cursor, resuming(ada, cursor).Do(http.MethodGet, path, nil).Want(http.StatusBadRequest).Message, cause)
	}
}
