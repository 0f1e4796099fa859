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
		users := map[string]*float64{}
		for id, amount := range own.Users {
			users[id] = amount.Limit()
		}
		tenants[name] = agent.Allowance{Total: own.Total.Limit(), PerUser: own.PerUser.Limit(), Users: users}
	}
	usual := agent.Allowance{Total: budgets.PerTenant.Limit(), PerUser: budgets.PerUser.Limit()}
	a.runner.Budgets = &agent.Budgets{Default: usual, Tenants: tenants, Spent: a.store.Spent}
	return nil
}
