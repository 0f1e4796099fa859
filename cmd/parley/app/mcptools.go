package app

import (
	"context"
	"maps"
	"slices"

	"github.com/parley/parley/actors/command"
	"github.com/parley/parley/cmd/parley/config"
	"github.com/parley/parley/edges/mcp"
	"github.com/parley/parley/edges/tools/mcptool"
)

var _ command.LateSource = (*mcptool.Server)(nil)

func (a *App) wireMCPTools(context.Context) error {
	for _, spec := range mcpSpecs(a.config) {
		server := mcptool.New(spec, a.options.Version, a.log)
		a.sources, a.background = append(a.sources, server), append(a.background, server.Run)
	}
	return nil
}

func (a *App) wireMCPServer(context.Context) error {
	mcp.Mount(a.private, a.core, a.runner.Tools.Catalog, a.options.Version)
	return nil
}

func checkMCPServers(cfg *config.Config) (checks []check) {
	for _, spec := range mcpSpecs(cfg) {
		checks = append(checks, check{"MCP server " + spec.Name, func(ctx context.Context) error { return mcptool.Check(ctx, spec) }})
	}
	return checks
}

func mcpSpecs(cfg *config.Config) (specs []mcptool.Spec) {
	// A message holds its result twice over, escaped, and images that are not kept.
	messageBytes := max(32<<20, 4*cfg.Limits.ToolResultBytes)
	for _, name := range slices.Sorted(maps.Keys(cfg.MCPServers)) {
		m := cfg.MCPServers[name]
		specs = append(specs, mcptool.Spec{
			Name: name, Command: m.Command, Env: m.Env, Dir: cfg.Dir, URL: m.URL, Headers: m.Headers,
			StartTimeout: m.StartTimeout, MessageBytes: messageBytes, Policy: m.Policy, Named: slices.Sorted(maps.Keys(m.Tools)),
		})
	}
	return specs
}
