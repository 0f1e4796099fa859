package persistence_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/parley/parley/persistence"
	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/postgres"
)

var freeze = flag.Bool("freeze", false, "write the fixture of the current storage format, if it has none")

const fixtureText = "nul \x00 中文 😀"

// Every released format has a fixture for each database, which this version must open whole.
func TestEveryStorageFormatOpens(t *testing.T) {
	migrations, _ := filepath.Glob("migrations/*.sql")
	for i := range migrations {
		t.Run(fmt.Sprint("format ", i+1), func(t *testing.T) {
			OnBothDatabases(t, func(t *testing.T, w *World) {
				w.Configure(`tools: {customer.archive: {approval_ttl: 876000h}}`)
				fixture := fmt.Sprintf("testdata/format-%d.db.gz", i+1)
				if persistence.IsPostgres(w.Database) {
					fixture = fmt.Sprintf("testdata/format-%d.sql.gz", i+1)
				}
				if _, missing := os.Stat(fixture); *freeze && missing != nil && i == len(migrations)-1 {
					fill(w)
					check(t, dump(w.Database, fixture))
					return
				}
				check(t, restore(t, fixture, w.Database))
				verify(t, w)
			})
		})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fill leaves a finished turn, an open gate, a session, a group with a rule, a user, and a turn cut off by a shutdown.
func fill(w *World) {
	s := w.Start()
	ada := s.As("ada")
	ada.Chat(JSON{"conversationId": 1, "clientMsgId": "first", "message": fixtureText, "metadata": JSON{"task": 7}}).Finish()
	ada.Chat(JSON{"conversationId": 1, "message": "call customer.query {}\ncall customer.archive {\"ids\":[1]}"}).Finish()
	ada.Chat(JSON{"sessionId": "kept", "message": "remember me"}).Finish()
	group := ada.Post("/api/im/conversations", JSON{"type": "group", "name": "Sales", "memberIds": []string{"kim"}}).Get("conversationId").Raw
	ada.Do("PUT", "/api/im/conversations/"+group+"/rules", JSON{"rules": []JSON{{"when": JSON{"keyword": "alarm"}, "agentCode": "analyst"}}}).Want(200)
	s.Admin().Do("PUT", "/api/admin/users/kim", JSON{"name": "Kim", "roles": []string{"sales"}}).Want(200)
	w.Model.Hold("half")
	ada.Chat(JSON{"conversationId": 2, "clientMsgId": "cut", "message": "unfinished"}).UntilText("half")
	s.Stop()
}

func verify(t *testing.T, w *World) {
	s := w.Start()
	ada, admin := s.As("ada"), s.Admin()
	Equal(t, "the cut turn", ada.Chat(JSON{"conversationId": 2, "clientMsgId": "cut", "message": "unfinished"}).Finish().Text(), "echo: unfinished")
	first := ada.Chat(JSON{"conversationId": 1, "clientMsgId": "first", "message": fixtureText}).Finish()
	Equal(t, "a replay", first.Text(), "echo: "+fixtureText)
	Equal(t, "model calls", len(w.Model.Requests()), 1)
	Equal(t, "its record", admin.Get("/api/admin/agent-runs/"+first.RunID).Get("[run.metadata,run.inputTokens,prompt.system,audit.0.action,spans.#]").Raw,
		`[{"task":7},100,"You answer questions about orders.","run.success",2]`)

	gate := ada.Get(ACP + "/approvals").Get("items.0.pendingTurnId").Str
	ada.Execute(JSON{"pendingTurnId": gate, "confirmed": true}).Finish().Want("tool_start tool_result chunk done")
	Equal(t, "calls", []int{len(w.Tools.Calls("query")), len(w.Tools.Calls("archive"))}, []int{0, 1})

	session := ada.Chat(JSON{"sessionId": "kept", "message": "again"}).Finish().ConversationID
	Equal(t, "the session", ada.Get(ACP+"/conversations/"+session+"/messages").Get("0.content").Str, "remember me")
	group := s.As("kim").Get("/api/im/conversations").Get(`items.#(name=="Sales").conversationId`).Raw
	alarm := s.As("kim").Post("/api/im/conversations/"+group+"/messages", JSON{"content": "alarm"})
	Contains(t, "the rule's answer", ada.AwaitRun(alarm.Get("runId").Str, "success").Get("content").Str, `"Kim": alarm`)
	Equal(t, "model calls in usage", admin.Get("/api/admin/usage?from=2020-01-01").Get("totals.inputTokens").Int() >= 700, true)
}

func dump(database, fixture string) error {
	data, err := os.ReadFile(database)
	if persistence.IsPostgres(database) {
		data, err = exec.Command(filepath.Join(postgres.Binaries(), "pg_dump"), "--inserts", "--no-owner", database).Output()
		data = regexp.MustCompile(`(?m)^(\\|SET |--).*\n`).ReplaceAll(data, nil) // what only psql, or only this version, understands
	}
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err = writer.Write(data)
	return errors.Join(err, writer.Close(), os.WriteFile(fixture, packed.Bytes(), 0o644))
}

func restore(t *testing.T, fixture, database string) error {
	packed, err := os.ReadFile(fixture)
	if err != nil {
		return fmt.Errorf("%w; a new format gets its fixtures from `go test ./persistence -run StorageFormat -freeze`", err)
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	data, err := io.ReadAll(reader)
	if err != nil || !strings.HasSuffix(fixture, ".sql.gz") {
		return errors.Join(err, os.WriteFile(database, data, 0o600))
	}
	conn, err := pgx.Connect(t.Context(), database)
	if err != nil {
		return err
	}
	_, err = conn.Exec(t.Context(), string(data))
	return errors.Join(err, conn.Close(t.Context()))
}
