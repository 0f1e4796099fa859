package config

import (
	"cmp"
	"strings"
	"time"

	"github.com/parley/parley/actors/chat"
)

// MCPServer is an entry under `mcp_servers`.
type MCPServer struct {
	Command      []string          `yaml:"command"`
	Env          map[string]string `yaml:"env"`
	URL          string            `yaml:"url"`
	Headers      map[string]string `yaml:"headers"`
	StartTimeout time.Duration     `yaml:"start_timeout"`
	// Rules are the defaults of the server's tools.
	Rules ToolRules             `yaml:",inline"`
	Tools map[string]*ToolRules `yaml:"tools"`
}

// Policy is the policy of the tool that the server calls by that name.
func (m *MCPServer) Policy(tool string) chat.Policy {
	return cmp.Or(m.Tools[tool], &ToolRules{}).over(m.Rules).Policy()
}

func (r ToolRules) over(defaults ToolRules) ToolRules {
	return ToolRules{
		Permission: cmp.Or(r.Permission, defaults.Permission), Risk: cmp.Or(r.Risk, defaults.Risk),
		Approval: cmp.Or(r.Approval, defaults.Approval), Approvers: cmp.Or(r.Approvers, defaults.Approvers),
		ApprovalTTL: cmp.Or(r.ApprovalTTL, defaults.ApprovalTTL), Idempotent: cmp.Or(r.Idempotent, defaults.Idempotent),
		Timeout: cmp.Or(r.Timeout, defaults.Timeout),
	}
}

func (m *MCPServer) check(at place) {
	switch {
	case (len(m.Command) == 0) == (m.URL == ""):
		at.fail("needs either a command or a url")
	case m.URL != "":
		at.in("url").url(m.URL)
		at.in("headers").headers(m.Headers)
		if len(m.Env) > 0 {
			at.in("env").fail("goes with a command, not a url")
		}
	default:
		at.in("command").item(0).require(m.Command[0])
		if len(m.Headers) > 0 {
			at.in("headers").fail("goes with a url, not a command")
		}
	}
	for name := range m.Env {
		if name == "" || strings.Contains(name, "=") {
			at.in("env").in(name).fail("is not the name of a variable")
		}
	}
	if m.StartTimeout = cmp.Or(m.StartTimeout, 30*time.Second); m.StartTimeout < 0 {
		at.in("start_timeout").fail("cannot be negative")
	}
	m.Rules.check(at)
	each(at.in("tools"), m.Tools, func(rules *ToolRules, at place) {
		// What a tool inherits has been checked above.
		rules.over(ToolRules{Permission: "any.valid.permission"}).check(at)
	})
}
