package app

import (
	"context"
	"maps"
	"slices"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/cmd/parley/config"
	"github.com/parley/parley/edges/tools/httptool"
)

func (a *App) wireHTTPTools(context.Context) error {
	client := httptool.NewClient()
	a.atClose(client.Close)
	var tools chat.FixedTools
	for name, t := range a.config.Tools {
		policy := t.Rules.Policy()
		tools = append(tools, &chat.Tool{
			Name: name, Description: t.Description, Schema: t.Schema, Policy: policy,
			Invoke: client.Invoker(httptool.Endpoint{URL: t.URL, Method: t.Method, Headers: t.Headers, Repeatable: policy.Repeatable()}),
		})
	}
	a.sources = append(a.sources, tools)
	return nil
}

func checkHTTPTools(cfg *config.Config) (checks []check) {
	for _, name := range slices.Sorted(maps.Keys(cfg.Tools)) {
		checks = append(checks, check{"tool " + name, func(ctx context.Context) error { return httptool.Reach(ctx, cfg.Tools[name].URL) }})
	}
	return checks
}
