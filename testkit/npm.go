package testkit

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// NeedPackage returns the folder of a package that npm ci installs. It skips the test
// without the package, or without a Node.js as new as package.json asks for.
func NeedPackage(t testing.TB, name string) string {
	t.Helper()
	if exec.CommandContext(t.Context(), Need(t, "node"), "-e", "process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)").Run() != nil {
		t.Skip("needs Node.js 22 or newer")
	}
	_, here, _, _ := runtime.Caller(0)
	folder := filepath.Join(filepath.Dir(here), "..", "node_modules", name)
	if _, err := os.Stat(folder); err != nil {
		t.Skipf("needs %s: run npm ci", name)
	}
	return folder
}

// Script runs a program that must succeed, with the client's PARLEY_URL and PARLEY_TOKEN and more of the environment. It returns what was printed.
func (c *Client) Script(env []string, input string, command ...string) string {
	c.T.Helper()
	ctx, cancel := context.WithTimeout(c.T.Context(), 4*Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, Need(c.T, command[0]), command[1:]...)
	cmd.Env = append(append(os.Environ(), "PARLEY_URL="+c.URL, "PARLEY_TOKEN="+c.Token), env...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		c.T.Errorf("%s: %v\n%s", strings.Join(command, " "), err, output)
	}
	return string(output)
}
