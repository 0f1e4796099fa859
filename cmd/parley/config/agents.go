package config

import (
	"cmp"
	"maps"
	"slices"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/command"
)

const defaultHistoryMessages = 50

// Agent is an entry under `agents`.
type Agent struct {
	Name            string   `yaml:"name"`
	Model           string   `yaml:"model"`
	Instructions    string   `yaml:"instructions"`
	Tools           []string `yaml:"tools"`
	Permission      string   `yaml:"permission"`
	Tenants         []string `yaml:"tenants"`
	HistoryMessages *int     `yaml:"history_messages"`
	OnBusy          string   `yaml:"on_busy"`
}

func (c *Config) checkAgents(root place) {
	each(root.in("agents"), c.Agents, c.checkAgent)
	switch {
	case len(c.Agents) == 0:
		root.in("agents").fail("needs at least one agent")
	case c.DefaultAgent == "" && len(c.Agents) > 1:
		root.in("default_agent").fail("is required when there are several agents")
	default:
		c.DefaultAgent = pick(root.in("default_agent"), c.DefaultAgent, c.Agents)
	}
}

func (c *Config) checkAgent(a *Agent, at place) {
	a.Model = pick(at.in("model"), a.Model, c.Models)
	a.OnBusy, a.HistoryMessages = cmp.Or(a.OnBusy, chat.OnBusyQueue), cmp.Or(a.HistoryMessages, new(defaultHistoryMessages))
	at.in("on_busy").oneOf(a.OnBusy, chat.OnBusyQueue, chat.OnBusyReject, chat.OnBusyInterrupt)
	if *a.HistoryMessages < 0 {
		at.in("history_messages").fail("cannot be negative")
	}
	if a.Permission != "" {
		at.in("permission").permission(a.Permission)
	}
	for i, pattern := range a.Tools {
		if !c.mayMatchTool(pattern) {
			at.in("tools").item(i).fail("is %q, which matches nothing under tools or mcp_servers", pattern)
		}
	}
}

// mayMatchTool gives an MCP server, whose tools are not known yet, the benefit of the doubt.
func (c *Config) mayMatchTool(pattern string) bool {
	for name := range c.Tools {
		if chat.MatchTool([]string{pattern}, name) {
			return true
		}
	}
	for name := range c.MCPServers {
		if command.MayMatch([]string{pattern}, name+".") {
			return true
		}
	}
	return pattern == "*"
}

// pick checks that name is one of the entries. If there is only one, it need not be named.
func pick[T any](at place, name string, entries map[string]*T) string {
	names := slices.Sorted(maps.Keys(entries))
	if name == "" && len(names) == 1 {
		return names[0]
	}
	if len(names) > 0 {
		at.oneOf(name, names...)
	}
	return name
}
