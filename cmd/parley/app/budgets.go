package app

import (
	"context"

	"github.com/parley/parley/actors/agent"
)

func (a *App) wireBudgets(context.Context) error {
	budgets := a.config.Budgets
	if !budgets.Any() {
		return nil
	}
	tenants := map[string]agent.Allowance{}
	for name, own := range budgets.Tenants {
		tenants[name] = agent.Allowance(*own)
	}
	a.runner.Budgets = &agent.Budgets{Default: agent.Allowance{Total: budgets.PerTenant, PerUser: budgets.PerUser}, Tenants: tenants, Spent: a.store.Spent}
	return nil
}
