package chaos

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/parley/parley/testkit"
)

// Only the paths differ from nginx's defaults.
const nginxConfig = `daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
	access_log off;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	%s
}`

// BehindNginx runs nginx with the site that listens on the given address, and returns the client, now aimed at that.
func BehindNginx(t *testing.T, c *testkit.Client, site func(address string) string) *testkit.Client {
	t.Helper()
	program, dir, address := testkit.Need(t, "nginx", "/usr/sbin/nginx"), t.TempDir(), testkit.FreeAddress(t)
	path := filepath.Join(dir, "nginx.conf")
	if err := os.WriteFile(path, fmt.Appendf(nil, nginxConfig, site(address)), 0o600); err != nil {
		t.Fatal(err)
	}
	nginx := exec.CommandContext(t.Context(), program, "-p", dir, "-c", path, "-e", "stderr")
	nginx.Stderr, nginx.Cancel = t.Output(), func() error { return nginx.Process.Signal(syscall.SIGTERM) }
	if err := nginx.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = nginx.Wait() })
	c.URL = "http://" + address
	testkit.Eventually(t, "nginx answers", func() bool {
		response, err := c.Try(http.MethodGet, "/readyz", nil)
		return err == nil && response.Body.Close() == nil
	})
	return c
}
