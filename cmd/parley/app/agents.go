package app

import (
	"cmp"
	"context"

	"github.com/parley/parley/actors/chat"
)

func (a *App) wireAgents(ctx context.Context) error {
	models, closeModels := buildModels(a.config, a.options.Providers)
	a.atClose(closeModels)
	a.agents = &chat.Agents{ByCode: map[string]*chat.Agent{}, Default: a.config.DefaultAgent}
	for code, agent := range a.config.Agents {
		a.agents.ByCode[code] = &chat.Agent{
			Code: code, Name: cmp.Or(agent.Name, code), Model: models[agent.Model],
			Instructions: agent.Instructions, Digest: chat.Digest(agent.Instructions), Tools: agent.Tools,
			Permission: agent.Permission, Tenants: agent.Tenants, HistoryMessages: *agent.HistoryMessages, OnBusy: agent.OnBusy,
		}
		if err := a.store.SaveInstructions(ctx, agent.Instructions); err != nil {
			return err
		}
	}
	return nil
}
