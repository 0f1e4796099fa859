package durability

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/persistence"
	. "github.com/parley/parley/testkit"
)

func TestRetentionSparesWhatIsStillInUse(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Start()
		ada := s.As("ada")
		say := func(conversation int, text string) *Stream {
			return ada.Chat(JSON{"conversationId": conversation, "message": text, "clientMsgId": text}).Finish()
		}
		old := say(1, archive)
		ada.Execute(approve(old.Gate())).Finish()
		open, behind := say(1, archive+" "), say(1, "behind the gate")
		emptied, deleted := say(2, "forgotten"), say(3, "deleted")
		ada.Do(http.MethodDelete, IM+"/3", nil).Want(http.StatusOK)
		group := ada.Group("bob")
		for range 210 { // more than a batch
			ada.Tell(group, "chatter")
		}
		s.Stop()

		s = w.Configure("retention: {messages: 1s, audit: 1s}").Start()
		admin := s.Admin()
		Eventually(t, "everything else is pruned", func() bool {
			return admin.Get("/api/admin/agent-runs").Get("total").Int() == 2 && admin.Get("/api/admin/audit").Get("total").Int() == 1 &&
				admin.Get("/api/admin/audit").Get("items.0.runId").Str == open.RunID && s.As("ada").Get(IM+"/"+group+"/messages").Get("#").Int() == 0
		})
		s.Stop()

		s = w.Configure("retention: {messages: 1d, audit: 1d}").Start()
		ada = s.As("ada")
		for _, path := range []string{"/runs/" + old.RunID + "/stream", "/approvals/" + old.Gate(), "/runs/" + deleted.RunID} {
			ada.Do(http.MethodGet, ACP+path, nil).Want(http.StatusNotFound)
		}
		Equal(t, "a kept message's repeat", say(1, "behind the gate").RunID, behind.RunID)
		ada.Execute(approve(open.Gate())).Finish().Want("tool_start tool_result chunk done")

		socket := ada.Socket()
		Equal(t, "a pruned cursor", socket.Must("subscribe", JSON{"conversationId": 1, "after": old.Last().ID}, "rejected").Str("code"), "cursor_expired")
		socket.Subscribe(JSON{"conversationId": 2, "after": emptied.Last().ID}) // it has missed nothing
		Equal(t, "an emptied conversation's line", ada.Get(ACP+"/conversations").Get(`items.#(conversationId==2).[lastSeq,lastMessage]`).Raw, "[2,null]")
		for _, text := range []string{"anew", "again"} {
			Equal(t, "its next turn", say(2, text).Text(), "echo: "+text)
		}
		Equal(t, "its seqs", ada.Get(ACP+"/conversations/2/messages").Get("#.seq").Raw, "[3,4,5,6]")
		Equal(t, "what the model last read", len(w.Model.Requests()[len(w.Model.Requests())-1].Messages), 3)
		Equal(t, "usage is kept", s.Admin().Get("/api/admin/usage").Get("items.#").Int() > 0, true)
	})
}

func TestRetentionKeepsWhatIsYoung(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Start()
		ada := s.As("ada")
		before := ada.Chat(JSON{"conversationId": 1, "message": "old"}).Finish()
		straddling := ada.Chat(JSON{"conversationId": 1, "message": archive}).Finish()
		cut := time.Now()
		ada.Execute(approve(straddling.Gate())).Finish()
		ada.Chat(JSON{"conversationId": 1, "message": "young"}).Finish()
		s.Stop()

		store, err := persistence.Open(t.Context(), persistence.Options{Location: w.Database, Log: slog.New(slog.DiscardHandler)})
		if err != nil {
			t.Fatal(err)
		}
		entries, entriesErr := store.PruneMessages(t.Context(), cut)
		records, recordsErr := store.PruneAudit(t.Context(), cut)
		Equal(t, "errors", errors.Join(entriesErr, recordsErr, store.Close()), nil)
		Equal(t, "entries and records pruned", []int{entries, records}, []int{2, 2})

		ada = w.Start().As("ada")
		ada.Do(http.MethodGet, ACP+"/runs/"+before.RunID, nil).Want(http.StatusNotFound)
		ada.Follow(straddling.RunID).Finish().Want("tool_start tool_result chunk done")
		Equal(t, "the seqs", ada.Get(ACP+"/conversations/1/messages").Get("#.seq").Raw, "[3,4,5,6]")
	})
}

func TestParcelsWithNoDestinationAreDropped(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		w.Start().Stop()
		connect(t, w)(`INSERT INTO outbox (id, destination, lane, shard, created_at, due_at, attempts, body)
			VALUES ('old', 'webhook:removed', '', 0, 1, 1, 0, '{}'), ('young', 'webhook:removed', '', 0, ` + strconv.FormatInt(time.Now().UnixMicro(), 10) + `, 1, 0, '{}')`)
		s := w.Start()
		Eventually(t, "the old one is dropped", func() bool { return strings.Contains(s.Log(), "what=outbox rows=1") })
	})
}

func TestALateResultDoesNotOutliveItsConversation(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Start()
		for _, arrival := range []string{"before", "after"} {
			called, answer := make(chan struct{}), make(chan struct{})
			s.Tools.Handle("note", func(w http.ResponseWriter, r *http.Request) {
				close(called)
				select {
				case <-answer:
					_, _ = io.WriteString(w, `{"diagnosis":"measles"}`)
				case <-r.Context().Done():
				}
			})
			ada := s.As("ada")
			turn := ada.Chat(JSON{"message": note})
			Receive(t, "the call", called)
			late := func() gjson.Result {
				return s.Admin().Get("/api/admin/audit?action=tool.late_result&runId=" + turn.RunID).Get("items.0")
			}
			arrive := func() {
				close(answer)
				Eventually(t, "the call's end is audited", func() bool { return late().Exists() })
			}
			if arrival == "before" {
				ada.Post(ACP+"/runs/"+turn.RunID+"/cancel", nil)
				arrive()
			}
			ada.Do(http.MethodDelete, IM+"/"+turn.ConversationID, nil).Want(http.StatusOK)
			if arrival == "after" {
				arrive()
			}
			calls := s.Tools.Calls("note")
			Equal(t, "how the call ended", late().Get("detail.[toolId,toolName,success]").Raw,
				`["`+calls[len(calls)-1].Header.Get("Idempotency-Key")+`","note.add",true]`)
			for _, path := range []string{"audit", "agent-runs/" + turn.RunID} {
				Lacks(t, path+", with a result from "+arrival+" the deletion", s.Admin().Get("/api/admin/"+path).Raw, "measles")
			}
		}
	})
}
