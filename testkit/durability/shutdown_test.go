package durability

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

func TestSIGTERMDrains(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		// The batch delay means that only a flush can send the spans.
		p := w.Configure("limits: {shutdown_grace: 1m}").Launch("", "OTEL_EXPORTER_OTLP_ENDPOINT="+w.Tools.URL, "OTEL_BSP_SCHEDULE_DELAY=600000").Ready()
		w.Tools.Answer("v1", http.StatusOK, "")
		ada, more := p.As("ada"), w.Model.Hold("still ")
		running := ada.Chat(JSON{"conversationId": 1, "message": "first"}).UntilText("still ")
		queued := ada.Chat(JSON{"conversationId": 1, "message": "second"})
		socket := ada.Watch("1")

		p.Signal(syscall.SIGTERM)
		awaitReadiness(p.Server, http.StatusServiceUnavailable)
		ada.Do(http.MethodGet, "/healthz", nil).Want(http.StatusOK)
		refused := ada.Do(http.MethodPost, chatStream, JSON{"conversationId": 1, "message": "late"}).Want(http.StatusServiceUnavailable)
		Equal(t, "the refusal", []string{refused.Code, refused.Header.Get("Retry-After")}, []string{"shutting_down", "1"})
		more <- "here"
		close(more)
		Equal(t, "the running turn", running.Finish().Want("chunk done").Text(), "still here")
		Equal(t, "the queued turn's stream", queued.Finish().Last().Data.Get("[code,retryable]").Raw, `["shutting_down",true]`)
		Equal(t, "the close code", socket.Closed(), 1012)
		Equal(t, "the socket's last turn", socket.First("done").Str("content"), "still here")
		Equal(t, "the exit code", p.ExitCode(), 0)
		var exported string
		for _, call := range w.Tools.Calls("v1") {
			exported += call.Body
		}
		Contains(t, "the export", exported, "invoke_agent analyst")

		s := w.Start()
		awaitRecord(s, queued.RunID, "success")
		Equal(t, "the messages", history(s.As("ada"), "1"), `["first","second","still here","echo: second"]`)
	})
}

func TestATurnThatOutlastsTheGraceGoesOnInTheNextProcess(t *testing.T) {
	t.Parallel()
	s := Start(t)
	s.Model.Hold("lost")
	first := s.As("ada").Chat(JSON{"message": "hello"}).UntilText("lost")
	s.Stop()
	Equal(t, "the end", first.Finish().Last().Data.Get("[code,retryable]").Raw, `["shutting_down",true]`)
	rest := resuming(s.Start().As("ada"), first.Last().ID).Follow(first.RunID).Finish()
	Equal(t, "the text", slices.Concat(first.Events, rest.Events).Text(), "echo: hello")
}

func TestAChangingToolGetsTimeAfterTheGrace(t *testing.T) {
	t.Parallel()
	s := Start(t, "limits: {shutdown_grace: 2s}")
	called, release := s.Tools.Hold("note")
	s.Model.Next(fakemodel.Reply{Calls: slices.Repeat([]fakemodel.Call{{Name: "note_add", Arguments: "{}"}}, 2)})
	runID := submit(s.As("ada"), JSON{"message": "two notes"})
	Receive(t, "the call", called)
	go s.Stop()
	Eventually(t, "the grace is over", func() bool { return strings.Contains(s.Log(), "the grace period is over") })
	release()
	s.Stop()
	Equal(t, "calls before the exit", len(s.Tools.Calls("note")), 1)
	record := awaitRecord(s.Start(), runID, "success")
	Equal(t, "the calls", record.Get("toolCalls.#.status").Raw, `["success","success"]`)
	Equal(t, "calls in all", len(s.Tools.Calls("note")), 2)
}

func TestTheToolOfACancelledTurnIsAuditedBeforeTheExit(t *testing.T) {
	t.Parallel()
	s := Start(t, "limits: {shutdown_grace: 1m}")
	called, release := s.Tools.Hold("note")
	runID := submit(s.As("ada"), JSON{"message": note})
	Receive(t, "the call", called)
	s.As("ada").Post(ACP+"/runs/"+runID+"/cancel", nil)
	go s.Stop()
	Eventually(t, "the shards are let go", func() bool { return metric(s, "parley_shards") == 0 })
	release()
	s.Stop()
	record := awaitRecord(s.Start(), runID, "cancelled")
	Equal(t, "the late result", record.Get(`audit.#(action=="tool.late_result").detail.success`).Raw, "true")
}
