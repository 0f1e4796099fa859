package main

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/parley/parley/testkit"
)

func TestMain(m *testing.M) { Main(m) }

func parley(t *testing.T, input string, args ...string) (string, error) {
	var out bytes.Buffer
	root := rootCommand()
	root.SetArgs(args)
	root.SetIn(strings.NewReader(input))
	root.SetOut(&out)
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func succeeds(t *testing.T, input string, args ...string) string {
	t.Helper()
	out, err := parley(t, input, args...)
	if err != nil {
		t.Fatalf("parley %v: %v\n%s", args, err, out)
	}
	return out
}

// startDemo returns what the demo prints, up to its curl line.
func startDemo(t *testing.T, args ...string) (url, token string) {
	ctx, stop := context.WithCancel(context.Background())
	reader, writer := io.Pipe()
	root := rootCommand()
	root.SetArgs(append([]string{"demo", "--listen", "127.0.0.1:0"}, args...))
	root.SetOut(writer)
	ended := make(chan error, 1)
	go func() {
		ended <- root.ExecuteContext(ctx)
		writer.Close()
	}()
	t.Cleanup(func() {
		stop()
		Equal(t, "the demo's end", <-ended, nil)
	})
	curl := regexp.MustCompile(`curl -N (http://[^/]+)/api/ai/aurabot/chat/stream -H 'Authorization: Bearer (\S+)' -d '\{"message"`)
	for lines := bufio.NewScanner(reader); lines.Scan(); {
		if match := curl.FindStringSubmatch(lines.Text()); match != nil {
			return match[1], match[2]
		}
	}
	t.Fatal("the demo printed no curl line")
	return "", ""
}

func noModels(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY", "PARLEY_TOKEN", "PARLEY_URL"} {
		t.Setenv(name, "")
	}
}

func TestTheDemoThroughTheTerminal(t *testing.T) {
	noModels(t)
	url, token := startDemo(t)
	out := succeeds(t, "Archive the acme customers\r\nmaybe\n Y \n\nRefund order 1003\ny\nArchive 青松\nno\nWhich customers match acme?", "chat", "--url", url, "--token", token)
	for _, part := range []string{`{"ids":[1,2,3]}`, "Run it? [y/n] Run it? [y/n] ", "archived **3**", "second person", "was denied", "Acme Paints, archived", "scripted"} {
		Contains(t, "the chat", out, part)
	}
}

func TestTheDemoUsesARealModelWhenThereIsOne(t *testing.T) {
	noModels(t)
	w := NewWorld(t)
	t.Setenv("OPENAI_BASE_URL", w.Model.URL)
	url, token := startDemo(t, "--model", "fake")
	out := succeeds(t, "hi \x1b[2J", "chat", "--url", url, "--token", token)
	Contains(t, "the chat, less its control characters", out, "echo: hi [2J")
}

func TestInitTokenAndCheck(t *testing.T) {
	noModels(t)
	path := filepath.Join(t.TempDir(), "parley.yaml")
	succeeds(t, "", "init", "--config", path)
	written, _ := os.ReadFile(path)
	_, err := parley(t, "", "init", "--config", path)
	again, _ := os.ReadFile(path)
	Equal(t, "a second init fails and changes nothing", err != nil && bytes.Equal(written, again), true)

	os.Unsetenv("OPENAI_API_KEY")
	Equal(t, "a token's parts", strings.Count(succeeds(t, "", "token", "--config", path, "--user", "ada"), "."), 2)
	for _, args := range [][]string{{}, {"--user", "ada", "--role", "none"}, {"--user", "ada", "--permission", "crm"}} {
		if _, err := parley(t, "", append([]string{"token", "--config", path}, args...)...); err == nil {
			t.Errorf("token %v succeeded", args)
		}
	}

	// Every commented example in the starter config is valid too.
	w := NewWorld(t)
	t.Setenv("OPENAI_API_KEY", "key")
	text := regexp.MustCompile(`(?m)^( *)# ((?:  +)?[a-z_.]+:(?: |$))`).ReplaceAllString(string(written), "$1$2")
	text = strings.NewReplacer("https://api.openai.com/v1", w.Model.URL, "http://127.0.0.1:9000", w.Tools.URL, "https://id.example.com", "http://"+FreeAddress(t)).Replace(text)
	Equal(t, "write", os.WriteFile(path, []byte(text), 0o600), nil)
	out, err := parley(t, "", "check", "--config", path)
	Equal(t, "check fails", err != nil, true)
	for _, line := range []string{"ok    database", "ok    model main", "ok    tool customer.archive", "FAIL  identity provider"} {
		Contains(t, "check", out, line)
	}
	Equal(t, "tool calls", len(w.Tools.Calls("archive")), 0)
}

func TestATokenFromTheCommandLineWorks(t *testing.T) {
	noModels(t)
	s := Start(t)
	token := strings.TrimSpace(succeeds(t, "", "token", "--config", s.WriteConfig(), "--user", "job", "--service", "--role", "sales", "--permission", "acp.agent_run.admin"))
	run := s.WithToken(token).Say("call note.add {}").Want("tool_start tool_result chunk done").RunID
	Equal(t, "caller", s.WithToken(token).Get("/api/admin/agent-runs/"+run).Get("run.caller").Str, "job")
	Contains(t, "chat with a config's secret", succeeds(t, "hi", "chat", "--config", s.WriteConfig(), "--url", s.URL), "echo: hi")
}
