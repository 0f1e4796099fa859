package mcptool_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/parley/parley/testkit"
)

func nodeModules(t *testing.T) string {
	Need(t, "npx")
	return filepath.Dir(NeedPackage(t, "@modelcontextprotocol"))
}

// official returns a world in which npx starts an official server, called x, from node_modules.
func official(t *testing.T, arguments, tools string) *World {
	t.Parallel()
	watch, _ := filepath.Abs("testdata/watch.cjs")
	w := NewWorld(t, fmt.Sprintf(`
mcp_servers:
  x:
    command: [npx, --offline, --no, --, %s]
    env: {NODE_OPTIONS: %q, GIVEN: to-the-child, npm_config_update_notifier: "false"}
    start_timeout: 2m
    permission: x.all.use
    tools: %s`, arguments, `--require "`+watch+`"`, tools))
	if err := errors.Join(os.Symlink(nodeModules(t), filepath.Join(w.Dir, "node_modules")), os.Mkdir(filepath.Join(w.Dir, "docs"), 0o700)); err != nil {
		t.Fatal(err)
	}
	return w
}

func TestTheOfficialFileServer(t *testing.T) {
	w := official(t, "mcp-server-filesystem, docs", "{read_text_file: {risk: read}, read_media_file: {risk: read}}")
	if err := errors.Join(
		os.WriteFile(filepath.Join(w.Dir, "docs/a.txt"), []byte("你好"), 0o600), os.WriteFile(filepath.Join(w.Dir, "docs/a.png"), make([]byte, 4000), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	s := w.Start()
	read := s.Admin().Say(`call x.read_text_file {"path":"a.txt"}`).Want("tool_start tool_result result_contract chunk done")
	Equal(t, "the contract", read.First("result_contract").Str("data.content"), "你好")
	image := result(s.Admin(), `x.read_media_file {"path":"a.png"}`).Raw
	Contains(t, "an image", image, "[4000 bytes of image/png, not shown]")
	Lacks(t, "an image", image, "AAAA")
	Contains(t, "a missing file", result(s.Admin(), `x.read_text_file {"path":"b.txt"}`).Get("error").Str, "ENOENT")
	Contains(t, "a bad input", result(s.Admin(), `x.read_text_file {}`).Get("error").Str, "does not match the schema")
	Lacks(t, "the log", s.Log(), "left out")

	paused := s.Admin().Say(`call x.write_file {"path":"b.txt","content":"new"}`).Want("confirm_required done")
	Equal(t, "the file at the gate", note(w, "docs/b.txt"), "")
	s.Stop()
	edited := JSON{"pendingTurnId": paused.Gate(), "confirmed": true, "input": JSON{"path": "b.txt", "content": "newer"}}
	w.Start().Admin().Execute(edited).Finish().Want("tool_start tool_result result_contract chunk done")
	Equal(t, "the file", note(w, "docs/b.txt"), "newer")
}

func TestTheOfficialEverythingServerKilledInMidCall(t *testing.T) {
	w := official(t, "mcp-server-everything, stdio", "{echo: {risk: read}, get-env: {risk: read}, get-tiny-image: {risk: read}}")
	p := w.Launch("", "PARLEY_SECRET=only-for-parley").Ready()
	defer p.Stop()
	root := p.Admin()
	env := result(root, "x.get-env {}")
	Equal(t, "the given variable", env.Get("GIVEN").Str, "to-the-child")
	Equal(t, "Parley's variable is there", env.Get("PARLEY_SECRET").Exists(), false)
	Contains(t, "an image", result(root, "x.get-tiny-image {}").Raw, "bytes of image/png, not shown]")
	Lacks(t, "the log", p.Log(), "left out")

	const slow = "trigger-long-running-operation"
	running := approve(root, root.Say("call x."+slow+` {"duration":50,"steps":1}`))
	Eventually(t, "the call has arrived", func() bool { return strings.Contains(note(w, "received"), slow) })
	if err := process(t, w).Kill(); err != nil {
		t.Fatal(err)
	}
	Equal(t, "outcomeUnknown", running.Finish().Want("tool_start tool_result warning chunk done").Last().Str("outcomeUnknown"), "true")
	Equal(t, "after the restart", result(root, `x.echo {"message":"back"}`).Get("data").Str, "Echo: back")
	Equal(t, "times sent", strings.Count(note(w, "received"), slow), 1)
}

func TestTheOfficialEverythingServerOverHTTP(t *testing.T) {
	t.Parallel()
	nodeModules(t)
	node := exec.CommandContext(t.Context(), "node", "testdata/everything.js")
	stdout, _ := node.StdoutPipe()
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = node.Wait() })
	var url string
	if _, err := fmt.Fscanln(stdout, &url); err != nil {
		t.Fatal(err)
	}
	root := Start(t, `mcp_servers: {x: {url: "`+url+`", permission: x.all.use, tools: {get-structured-content: {risk: read}}}}`).Admin()
	weather := root.Say(`call x.get-structured-content {"location":"Chicago"}`).Want("tool_start tool_result result_contract chunk done")
	Equal(t, "a temperature is there", weather.First("result_contract").Data.Get("data.temperature").Exists(), true)
	sum := approve(root, root.Say(`call x.get-sum {"a":2,"b":3}`)).Finish()
	Contains(t, "the sum", sum.First("tool_result").Str("result.data"), "is 5")
}
