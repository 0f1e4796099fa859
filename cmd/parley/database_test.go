package main

import (
	"os"
	"strings"
	"testing"

	. "github.com/parley/parley/testkit"
)

func TestAWrongDatabaseIsNamedWithoutItsPassword(t *testing.T) {
	t.Chdir(t.TempDir())
	w := NewWorld(t)
	Equal(t, "write", os.WriteFile("notes.txt", []byte(strings.Repeat("not a database ", 99)), 0o600), nil)
	for database, want := range map[string]string{
		"mysql://ada:hunter2@127.0.0.1:1/crm":      "a URL that begins with postgres://",
		"POSTGRES://ada:hunter2@127.0.0.1:1/crm":   "a URL that begins with postgres://",
		"host=127.0.0.1 password=hunter2":          "a URL that begins with postgres://",
		":memory:":                                 "the path of a SQLite file",
		"postgres://ada:a@hunter2@127.0.0.1:1/crm": "percent-encoded",
		"postgres://127.0.0.1:1/hunter2@host/crm":  "percent-encoded",
		"postgres://127.0.0.1:1/crm?user=ada@crm":  "failed to connect",
		"missing/parley.db":                        "folder, missing, does not exist",
		"notes.txt":                                "open notes.txt as a SQLite database",
	} {
		config := "listen: 127.0.0.1:0\ndatabase: '" + database + "'\nauth: {secret: " + strings.Repeat("s", 32) + "}\n" +
			"models: {main: {model: fake, base_url: '" + w.Model.URL + "'}}\nagents: {analyst: {}}\n"
		Equal(t, "write", os.WriteFile("parley.yaml", []byte(config), 0o600), nil)
		for _, command := range [][]string{{"check"}, {"serve"}, {"restored"}, {"backup", "copy.db"}} {
			out, err := parley(t, "", command...)
			if err == nil {
				t.Fatalf("%s on %s succeeded", command, database)
			}
			out += err.Error()
			if strings.Contains(out, "hunter2") || command[0] != "backup" && !strings.Contains(out, want) {
				t.Errorf("%s on %s: got %q, want %q", command, database, out, want)
			}
		}
	}
}
