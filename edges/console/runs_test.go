package console_test

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/oklog/ulid/v2"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/persistence"
	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
	"github.com/parley/parley/testkit/postgres"
)

func (b browser) runs(t *testing.T) {
	s := Start(t)
	ada := s.As("ada")
	s.Model.Next(fakemodel.Reply{Status: http.StatusBadRequest})
	ada.Say("fail")
	paused := ada.Say("call customer.query {}\ncall customer.archive {\"ids\":[1]}")

	admin := b.as(t, s.Admin(), "runs")
	admin.reads(".runs .badge", "Awaiting approval", "Failed")
	admin.reads(".figure strong", "1", "–", "1", "$0.0003")
	admin.choose("status", "pending")
	admin.reads(".runs .badge", "Awaiting approval")
	Equal(t, "the list's address", admin.view(), "runs?status=pending")
	admin.click(".runs a", "")
	admin.sees(".run-title", "Awaiting approval")
	Equal(t, "the run's address", admin.view(), "runs/"+paused.RunID)

	ada.Execute(JSON{"pendingTurnId": paused.Gate(), "confirmed": true}).Finish()
	admin.sees(".run-title", "Succeeded")
	admin.reads(".span-name", "invoke_agent analyst", "chat fake", "execute_tool customer.query", "approval customer.archive", "execute_tool customer.archive", "chat fake")
	admin.sees(".prose", `result: {"ok":true}`)
	admin.sees(".gate", "by ada")
	admin.sees("summary", "You answer questions about orders.")
	admin.click("summary", "approval.approved")
	admin.sees(".fold-body", paused.Gate())
	admin.until("history.back() ?? true")
	admin.sees(".empty", "No runs match")

	outsider := b.as(t, ada, "runs/"+paused.RunID)
	outsider.sees(".empty", "acp.agent_run.admin")
	outsider.reads(".places a", "New chat", "Approvals")
}

// longHistories logs how long the views take to open. PARLEY_CONSOLE_RUNS=100000 gives the figures in docs/console.md.
func (b browser) longHistories(t *testing.T) {
	runs, _ := strconv.Atoi(cmp.Or(os.Getenv("PARLEY_CONSOLE_RUNS"), "200"))
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) {
			w := NewWorld(t)
			if database == "postgres" {
				w.Database = postgres.Database(t)
			}
			seed(t, w.Database, runs)
			s := w.Start()
			ada := b.as(t, s.As("ada", "*"), "")
			ada.sees("h2", "Hello")
			open := func(view, ready string, arguments ...any) {
				ada.do(chromedp.Navigate(s.URL + "/console/" + view))
				t.Logf("%s opened in %.0f ms", view, ada.until(ready+" && performance.now()", arguments...))
			}
			const listed = `document.querySelectorAll('.chart').length === 4 && document.querySelector('.pager')?.textContent.replaceAll(',', '').includes(%s)`
			open("runs?range=all", listed, fmt.Sprint(runs, " runs"))
			Equal(t, "charted turns", ada.until(`document.querySelector('.figure strong').textContent.replaceAll(',', '')`), any(strconv.Itoa(runs)))
			open("runs?range=all&status=failed", listed, fmt.Sprint(runs/50, " runs"))
			open("runs", listed, " runs")
			open("chat/1", `[...document.querySelectorAll('.prose strong')].at(-1)?.textContent === %s`, strconv.Itoa(min(runs, turnsEach)))

			ada.counts(".message", 50)
			ada.until(`document.querySelector('.timeline').focus() ?? true`)
			ada.press(kb.Home)
			ada.until(`document.querySelectorAll('.message').length >= 100`)
		})
	}
}

const turnsEach = 2500

// seed stores finished runs, spread over 30 days. Conversation 1 holds the first 5,000 messages.
func seed(t *testing.T, database string, runs int) {
	store, err := persistence.Open(t.Context(), persistence.Options{Location: database, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	start, gap := chat.Now().AddDate(0, 0, -30), 30*24*time.Hour/time.Duration(runs+1)
	for first := 0; first < runs; first += turnsEach {
		key := chat.Key{Tenant: chat.DefaultTenant, ID: int64(1 + first/turnsEach)}
		change := &chat.Change{
			Key: key, Ref: key.ID, Members: map[string]bool{"ada": true},
			Conversation: &chat.Conversation{Key: key, Ref: key.ID, Type: chat.TypeBot, Owner: "ada", CreatedAt: start},
		}
		for n := first + 1; n <= min(runs, first+turnsEach); n++ {
			addTurn(change, n, start.Add(time.Duration(n)*gap))
		}
		var stored sync.WaitGroup
		stored.Add(1)
		store.Commit(change, func(failure error) { err = failure; stored.Done() })
		if stored.Wait(); err != nil {
			t.Fatal(err)
		}
	}
	Equal(t, "closing the store", store.Close(), nil)
}

func addTurn(c *chat.Change, n int, at time.Time) {
	took, usage := time.Duration(200+n*7919%2000)*time.Millisecond, chat.Usage{InputTokens: 900, OutputTokens: 100, CostUSD: new(0.0028)}
	run := &chat.Run{
		ID: ulid.Make().String(), Key: c.Key, Ref: c.Ref, Status: chat.Success, Source: []string{chat.SourceACP, chat.SourceDM}[n%2], Agent: "analyst",
		User: chat.Principal{Tenant: c.Key.Tenant, ID: "ada"}, Caller: "ada", MessageID: int64(2 * n), FirstPos: c.Pos + 1, LastPos: c.Pos + 2,
		Usage: usage, Worked: took, CreatedAt: at, CompletedAt: at.Add(took),
	}
	if n%50 == 1 {
		run.Status, run.Error = chat.Failed, chat.ErrModelRejected
	}
	c.Pos, c.Seq, c.Runs = run.LastPos, run.LastPos, append(c.Runs, run)
	c.Entries = append(c.Entries, &chat.Entry{
		Pos: run.FirstPos, RunID: run.ID, UserID: "ada", At: at, Text: fmt.Sprint("Question ", n),
		Message: &chat.Posted{ID: run.MessageID, Seq: run.FirstPos, Sender: chat.SenderUser, SenderID: "ada"},
	}, &chat.Entry{
		Pos: run.LastPos, RunID: run.ID, UserID: "ada", At: run.CompletedAt, Text: fmt.Sprintf("Answer **%d**:\n\n- a `list`\n- of two", n), Streamed: true,
		Message: &chat.Posted{ID: run.MessageID + 1, Seq: run.LastPos, Sender: chat.SenderAssistant, SenderID: run.Agent},
		Model:   &chat.ModelCall{Usage: usage, Start: at}, End: &chat.End{Status: run.Status, Error: run.Error},
	})
}
