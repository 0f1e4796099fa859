package durability

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/chaos"
)

// Only the paths and the read time-out differ from nginx's defaults.
const nginxConfig = `daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
	access_log off;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	server { listen %s; location / { proxy_pass %s; %s } }
}`

// behindNginx returns ada's client for a proxy in front of the server.
func behindNginx(t *testing.T, s *Server, directives string) *Client {
	t.Helper()
	program, dir, address := Need(t, "nginx", "/usr/sbin/nginx"), t.TempDir(), chaos.LastingAddress(t)
	path := filepath.Join(dir, "nginx.conf")
	if err := os.WriteFile(path, fmt.Appendf(nil, nginxConfig, address, s.URL, directives), 0o600); err != nil {
		t.Fatal(err)
	}
	nginx := exec.CommandContext(t.Context(), program, "-p", dir, "-c", path, "-e", "stderr")
	nginx.Stderr, nginx.Cancel = t.Output(), func() error { return nginx.Process.Signal(syscall.SIGTERM) }
	if err := nginx.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = nginx.Wait() })
	ada := s.As("ada")
	ada.URL = "http://" + address
	Eventually(t, "nginx answers", func() bool {
		response, err := ada.Try(http.MethodGet, "/readyz", nil)
		return err == nil && response.Body.Close() == nil
	})
	return ada
}

// NGINX_TOOL_SECONDS=90 is the full size, with every default. A shorter tool scales the heartbeat and nginx's time-out with it.
func TestAStreamBehindNginx(t *testing.T) {
	t.Parallel()
	const full = 90 * time.Second
	takes := time.Duration(chaos.Setting(t, "NGINX_TOOL_SECONDS", 4)) * time.Second
	w, directives := NewWorld(t, "tools: {note.add: {timeout: 1h}}"), ""
	if takes < full {
		w.Configure(fmt.Sprintf("limits: {heartbeat: %dms}", takes.Milliseconds()/20))
		directives = fmt.Sprintf("proxy_read_timeout %dms;", takes.Milliseconds()*2/3)
	}
	ada := behindNginx(t, w.Start(), directives)

	more := w.Model.Hold("one ")
	stream := ada.Chat(JSON{"message": "count"}).UntilText("one ")
	more <- "two"
	stream.UntilText("one two")
	close(more)
	stream.Finish().Want("chunk done")

	called, release := w.Tools.Hold("note")
	slow := ada.Chat(JSON{"message": note})
	Receive(t, "the call", called)
	<-time.After(takes)
	release()
	slow.Finish().Want("tool_start tool_result chunk done")
	Equal(t, "calls", len(w.Tools.Calls("note")), 1)
}
