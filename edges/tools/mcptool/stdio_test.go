package mcptool_test

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/cmd/parley/app"
	"github.com/parley/parley/cmd/parley/config"
	. "github.com/parley/parley/testkit"
)

func TestProgramsWithBadHabitsWork(t *testing.T) {
	t.Parallel()
	for habit, version := range map[string]string{"chatty": "2026-07-28", "old": "2025-11-25"} {
		s := Start(t, stdio(t, habit))
		Equal(t, habit, result(s.Admin(), "x.read {}").Raw, `{"data":"read {}"}`)
		Eventually(t, "it is logged", func() bool { return strings.Contains(s.Log(), "protocol="+version) })
	}
}

func TestAGrandchildThatIgnoresItsInputDiesWithParley(t *testing.T) {
	t.Parallel()
	ps, sh := Need(t, "ps"), Need(t, "sh")
	self, _ := os.Executable()
	w := NewWorld(t, stdio(t, "stubborn"), fmt.Sprintf(`mcp_servers: {x: {command: [%q, -c, '"$0" mcp; true', %q]}}`, sh, self))
	for how, end := range map[string]func(*Process){"kill -9": (*Process).Kill, "SIGTERM": func(p *Process) { p.Stop() }} {
		p := w.Launch("").Ready()
		Contains(t, "the offer", offered(p.Server), "x_read")
		pid := strconv.Itoa(process(t, w).Pid)
		alive := func() bool {
			state, _ := exec.Command(ps, "-o", "stat=", "-p", pid).Output()
			return len(state) > 0 && !strings.Contains(string(state), "Z")
		}
		Equal(t, "alive at first", alive(), true)
		end(p)
		Eventually(t, "the server is gone after "+how, func() bool { return !alive() })
	}
}

func TestCheckNamesEachCause(t *testing.T) {
	t.Parallel()
	r := newRemote(nil)
	remote := r.listen(t, r.fresh(true))
	for cause, overlays := range map[string][]string{
		"<nil>":                    {stdio(t, "plain")},
		`settings for "raed", but`: {remote, "mcp_servers: {x: {tools: {raed: {risk: read}}}}"},
		"Unauthorized":             {remote, "mcp_servers: {x: {headers: {Authorization: Bearer old-secret}}}"},
		"connection refused":       {remote, `mcp_servers: {x: {url: "http://` + FreeAddress(t) + `/mcp?key=old-secret"}}`},
		"no such file":             {stdio(t, "plain"), "mcp_servers: {x: {command: [./missing]}}"},
		"within 50ms":              {stdio(t, "silent"), "mcp_servers: {x: {start_timeout: 50ms}}"},
		"exit status 3, and its last words were: the key [hidden] was refused": {stdio(t, "broken"), "mcp_servers: {x: {env: {KEY: old-secret}}}"},
	} {
		cfg, err := config.Load(NewWorld(t, overlays...).WriteConfig())
		if err != nil {
			t.Fatal(err)
		}
		found := "nothing"
		for _, finding := range app.Check(t.Context(), cfg) {
			if finding.What == "MCP server x" {
				found = fmt.Sprint(finding.Err)
			}
		}
		Contains(t, "the finding", found, cause)
		Lacks(t, "the finding", found, "old-secret")
	}
}

func TestAServersSettingsAreItsToolsDefaults(t *testing.T) {
	t.Parallel()
	cfg, err := config.Load(NewWorld(t, `mcp_servers: {x: {command: [x], permission: x.all.use, risk: read, idempotent: true, timeout: 5s,
  tools: {drop: {risk: destructive, idempotent: false, permission: x.table.drop}}}}`).WriteConfig())
	if err != nil {
		t.Fatal(err)
	}
	policy := chat.Policy{Permission: "x.all.use", Risk: chat.RiskRead, Idempotent: true, Timeout: 5 * time.Second, ApprovalTTL: 24 * time.Hour}
	Equal(t, "any tool", cfg.MCPServers["x"].Policy("list"), policy)
	policy.Permission, policy.Risk, policy.Idempotent, policy.Gated = "x.table.drop", chat.RiskDestructive, false, true
	Equal(t, "drop", cfg.MCPServers["x"].Policy("drop"), policy)

	for entry, cause := range map[string]string{
		`{permission: x.all.use}`: "x needs either a command or a url",
		`{command: [x]}`:          "x.permission must be",
		`{command: [x], permission: x.all.use, headers: {A: b}}`:          "x.headers goes with a url",
		`{command: [x], permission: x.all.use, tools: {a: {risk: safe}}}`: "x.tools.a.risk must be one of",
	} {
		_, err := config.Load(NewWorld(t, "mcp_servers: {x: "+entry+"}").WriteConfig())
		Contains(t, entry, fmt.Sprint(err), cause)
	}
}
