package durability

import (
	"database/sql"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/parley/parley/persistence"
	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/chaos"
	"github.com/parley/parley/testkit/postgres"
)

// connect opens a connection of the test's own to the world's database.
func connect(t *testing.T, w *World) (exec func(string)) {
	t.Helper()
	driver, location := "sqlite", "file:"+w.Database+"?_pragma=busy_timeout(30000)"
	if persistence.IsPostgres(w.Database) {
		driver, location = "pgx", w.Database
	}
	db, err := sql.Open(driver, location)
	if err != nil {
		t.Fatal(err)
	}
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = db.Close() })
	return func(statement string) {
		t.Helper()
		if _, err := db.ExecContext(t.Context(), statement); err != nil {
			t.Fatal(err)
		}
	}
}

// survive checks a server through a time in which its database takes no write.
func survive(t *testing.T, s *Server, fail, mend func()) {
	t.Helper()
	ada, more := s.As("ada"), s.Model.Hold("lost")
	speaking := ada.Chat(JSON{"conversationId": 1, "message": "speaking"}).UntilText("lost")
	called, release := s.Tools.Hold("note")
	acting := ada.Chat(JSON{"conversationId": 2, "message": note})
	Receive(t, "the call", called)
	paused := ada.Say(archive)

	fail()
	release()
	close(more)
	refused := JSON{"conversationId": 3, "message": "refused", "clientMsgId": "m1"}
	refusal := ada.Do(http.MethodPost, chatStream, refused).Want(http.StatusServiceUnavailable)
	Equal(t, "the refusal", []string{refusal.Code, refusal.Header.Get("Retry-After"), refusal.Header.Get("X-Run-Id")}, []string{"unavailable", "1", ""})
	awaitReadiness(s, http.StatusServiceUnavailable)
	ada.Do(http.MethodGet, "/healthz", nil).Want(http.StatusOK)
	mend()
	awaitReadiness(s, http.StatusOK)

	// The stream was not resumed, so it may get no reset. Its last commit may also have got through late.
	seen := speaking.Finish().Events
	if seen.Last().Name == "error" {
		Equal(t, "the stream's end", seen.Last().Data.Get("[code,retryable]").Raw, `["interrupted",true]`)
		seen = slices.Concat(seen, resuming(ada, seen.Last().ID).Follow(speaking.RunID).Finish().Want("reset chunk done").Events)
	}
	Equal(t, "the messages", history(ada, "1"), `["speaking","`+seen.Text()+`"]`)
	acting.Finish().Want("tool_start tool_result chunk done") // the outcome was kept meanwhile
	Equal(t, "calls", len(s.Tools.Calls("note")), 1)
	Eventually(t, "the refused message is taken", func() bool { return ada.Do(http.MethodPost, chatStream, refused).Status == http.StatusOK })
	Equal(t, "its messages", history(ada, "3"), `["refused","echo: refused"]`)
	ada.Execute(approve(paused.Gate())).Finish().Want("tool_start tool_result chunk done")
}

func TestADatabaseThatIsDown(t *testing.T) {
	t.Parallel()
	w := NewWorld(t)
	server := chaos.OwnPostgres(t, w)
	survive(t, w.Start(), server.Crash, func() {
		<-time.After(time.Second) // after which the driver tries a pooled connection before it trusts it
		if err := server.Start(); err != nil {
			t.Fatal(err)
		}
	})
}

func blockWrites(w *World) string {
	if persistence.IsPostgres(w.Database) {
		return "BEGIN; LOCK entries, counters IN EXCLUSIVE MODE"
	}
	return "BEGIN IMMEDIATE"
}

func TestADatabaseThatIsSlow(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s, exec := w.Start(), connect(t, w)
		survive(t, s, func() { exec(blockWrites(w)) }, func() { exec("ROLLBACK") })
	})
}

// One after another, these refusals would take minutes.
func TestASlowDatabaseRefusesACrowdAtOnce(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		const crowd = 40
		s, exec := w.Start(), connect(t, w)
		awaitReadiness(s, http.StatusOK)
		exec(blockWrites(w))
		defer exec("ROLLBACK")
		ada, statuses := s.As("ada"), make(chan int, crowd)
		for range crowd {
			go func() {
				if response, err := ada.Try(http.MethodPost, chatStream, JSON{"message": "hi"}); err == nil && response.Body.Close() == nil {
					statuses <- response.StatusCode
				}
			}()
		}
		Eventually(t, "all are answered", func() bool { return len(statuses) == crowd })
		for range crowd {
			Equal(t, "the status", <-statuses, http.StatusServiceUnavailable)
		}
	})
}

// A trigger raises the error that Postgres gives for a full disk.
func TestAPostgresThatIsFull(t *testing.T) {
	t.Parallel()
	w := NewWorld(t)
	w.Database = postgres.Database(t)
	s, exec := w.Start(), connect(t, w)
	survive(t, s, func() {
		exec(`CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
			CREATE TRIGGER full_disk BEFORE INSERT ON entries EXECUTE FUNCTION full_disk();
			CREATE TRIGGER full_disk BEFORE UPDATE ON counters EXECUTE FUNCTION full_disk()`)
	}, func() {
		exec("CREATE OR REPLACE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$")
	})
}
