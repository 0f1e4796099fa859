package durability

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/parley/parley/persistence"
	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/postgres"
)

func command(t *testing.T, wantOK bool, program string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if (err == nil) != wantOK {
		t.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
	return string(out)
}

// backUp follows docs/backup.md, while the server runs, and returns the restored database.
func backUp(t *testing.T, w *World) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "it's a backup")
	if !persistence.IsPostgres(w.Database) {
		command(t, true, Binary(t), "backup", "--config", w.WriteConfig(), file)
		info, err := os.Stat(file)
		Equal(t, "only the owner may read it", err == nil && info.Mode().Perm() == 0o600, true)
		Contains(t, "a second backup", command(t, false, Binary(t), "backup", "--database", w.Database, file), "overwrites nothing")
		return file
	}
	restored := postgres.Database(t)
	Contains(t, "parley backup", command(t, false, Binary(t), "backup", "--database", w.Database, file), "pg_dump")
	command(t, true, filepath.Join(postgres.Binaries(), "pg_dump"), "--format=custom", "--file", file, w.Database)
	command(t, true, filepath.Join(postgres.Binaries(), "pg_restore"), "--single-transaction", "--no-owner", "--dbname", restored, file)
	Contains(t, "parley restored", command(t, true, Binary(t), "restored", "--database", restored), "4 open run(s)")
	return restored
}

func TestARestoreHasEverythingAndRepeatsNothingUnasked(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Start()
		ada := s.As("ada")
		body := JSON{"sessionId": "s", "message": "hello", "clientMsgId": "m1"}
		done := ada.Chat(body).Finish()
		paused, approved := ada.Say(archive), ada.Chat(JSON{"conversationId": 1, "message": archive}).Finish()
		more := w.Model.Hold("busy")
		ada.Chat(JSON{"conversationId": 1, "message": "wait"}).UntilText("busy")
		ada.Execute(approve(approved.Gate()))
		queued := ada.Chat(JSON{"conversationId": 1, "message": note})

		restored := backUp(t, w)
		close(more)
		queued.Finish()
		lost := ada.Say("after the backup")
		s.Stop()

		w.Database = restored
		ada = w.Start().As("ada")
		Equal(t, "a repeat", ada.Chat(body).Finish().RunID, done.RunID)
		ada.Follow(approved.RunID).Finish().Want("confirm_required done")
		asking := ada.Follow(queued.RunID).Finish().Want("confirm_required done")
		Equal(t, "calls", []int{len(w.Tools.Calls("archive")), len(w.Tools.Calls("note"))}, []int{1, 1})
		ada.Execute(approve(asking.Gate())).Finish().Want("tool_start tool_result chunk done")
		ada.Execute(approve(paused.Gate())).Finish().Want("tool_start tool_result chunk done")
		ada.Say(note).Want("tool_start tool_result chunk done")
		ada.Do(http.MethodGet, ACP+"/conversations/"+lost.ConversationID+"/messages", nil).Want(http.StatusNotFound)
	})
}
