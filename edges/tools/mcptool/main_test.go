package mcptool_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	. "github.com/parley/parley/testkit"
)

func TestMain(m *testing.M) {
	if habit := os.Getenv("HABIT"); habit != "" && len(os.Args) == 2 && os.Args[1] == "mcp" {
		serveStdio(habit)
		return
	}
	Main(m)
}

// serveStdio makes the test binary an MCP server, which keeps its notes in its working folder.
func serveStdio(habit string) {
	_ = os.WriteFile("pid", []byte(strconv.Itoa(os.Getpid())), 0o600)
	input := bufio.NewReader(os.Stdin)
	switch habit {
	case "chatty":
		fmt.Print("Server running on stdio\r\n{\"level\":\"info\"}\n[INFO] ready\n")
	case "old": // exits unless initialize comes first
		first, _ := input.ReadString('\n')
		if gjson.Get(first, "method").Str != "initialize" {
			os.Exit(1)
		}
		input = bufio.NewReader(io.MultiReader(strings.NewReader(first), input))
	case "broken":
		fmt.Fprintln(os.Stderr, "the key", os.Getenv("KEY"), "was refused")
		os.Exit(3)
	case "silent":
		_, _ = io.Copy(io.Discard, input)
		return
	case "stubborn":
		defer time.Sleep(2 * Patience)
	}
	_ = newRemote(nil).server.Run(context.Background(), &mcp.IOTransport{Reader: io.NopCloser(input), Writer: os.Stdout})
}

// stdio is the config of a server called x.
func stdio(t *testing.T, habit string) string {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf(`mcp_servers: {x: {command: [%q, mcp], env: {HABIT: %s}, permission: x.all.use, tools: {read: {risk: read}}}}`, self, habit)
}

// A remote is an MCP server with the tools read and write, listed one to a page.
type remote struct {
	server  *mcp.Server
	writes  atomic.Int64
	handler atomic.Pointer[http.Handler]
	http    *httptest.Server
}

func newRemote(versions []string) *remote {
	r := &remote{server: mcp.NewServer(&mcp.Implementation{Name: "remote", Version: "1"}, &mcp.ServerOptions{PageSize: 1, SupportedProtocolVersions: versions})}
	r.add("read", func(request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return text("read " + string(request.Params.Arguments)), nil
	})
	r.add("write", func(*mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		r.writes.Add(1)
		return text("written"), nil
	})
	return r
}

// add gives each tool hints that would waive its gate, if they were believed.
func (r *remote) add(name string, run func(*mcp.CallToolRequest) (*mcp.CallToolResult, error)) {
	r.server.AddTool(
		&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true}},
		func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return run(request)
		})
}

func text(s string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: s}}}
}

func (r *remote) use(handler http.Handler) { r.handler.Store(&handler) }

// fresh returns a handler that knows no session.
func (r *remote) fresh(stateless bool) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return r.server }, &mcp.StreamableHTTPOptions{Stateless: stateless})
}

// listen serves the remote on loopback, and returns the config of a server called x.
func (r *remote) listen(t *testing.T, handler http.Handler) string {
	r.use(handler)
	r.http = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "Bearer remote-key" {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		(*r.handler.Load()).ServeHTTP(w, request)
	}))
	t.Cleanup(r.stop)
	return `mcp_servers: {x: {url: "` + r.http.URL + `", headers: {Authorization: Bearer remote-key}, permission: x.all.use, tools: {read: {risk: read}}}}`
}

func (r *remote) stop() {
	_ = r.http.Listener.Close()
	r.http.CloseClientConnections()
}

// bothGenerations runs a test against a server with sessions, and one without.
func bothGenerations(t *testing.T, test func(t *testing.T, r *remote, handler http.Handler, version string)) {
	t.Parallel()
	for version, stateless := range map[string]bool{"2025-06-18": false, "2026-07-28": true} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			r := newRemote([]string{version})
			test(t, r, r.fresh(stateless), version)
		})
	}
}

// onCall passes each tools/call to special, and all else to handler.
func onCall(handler http.Handler, special http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(strings.NewReader(string(body))); gjson.GetBytes(body, "method").Str == "tools/call" {
			special(w, r)
		} else {
			handler.ServeHTTP(w, r)
		}
	})
}

func result(c *Client, call string) gjson.Result {
	c.T.Helper()
	return c.Say("call " + call).First("tool_result").Data.Get("result")
}

func approve(c *Client, paused *Stream) *Stream {
	return c.Execute(JSON{"pendingTurnId": paused.Gate(), "confirmed": true})
}

func offered(s *Server) string {
	s.Admin().Say("hello")
	requests := s.Model.Requests()
	return strings.Join(requests[len(requests)-1].Tools, " ")
}

func note(w *World, name string) string {
	content, _ := os.ReadFile(filepath.Join(w.Dir, name))
	return string(content)
}

// process is the server that wrote its id in the world's folder.
func process(t *testing.T, w *World) *os.Process {
	pid, err := strconv.Atoi(note(w, "pid"))
	if err != nil {
		t.Fatal(err)
	}
	found, err := os.FindProcess(pid)
	if err != nil {
		t.Fatal(err)
	}
	return found
}
