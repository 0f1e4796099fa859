package config

import (
	"maps"
	"math"
	"slices"
)

// Budgets limits spending, in USD a day. What is not set has no limit.
type Budgets struct {
	PerUser   *float64                 `yaml:"per_user"`
	PerTenant *float64                 `yaml:"per_tenant"`
	Tenants   map[string]*TenantBudget `yaml:"tenants"`
}

// TenantBudget overrides the defaults for one tenant and its users.
type TenantBudget struct {
	Total   *float64            `yaml:"total"`
	PerUser *float64            `yaml:"per_user"`
	Users   map[string]*float64 `yaml:"users"`
}

// Any reports whether there is a budget.
func (b *Budgets) Any() bool { return b.PerUser != nil || b.PerTenant != nil || len(b.Tenants) > 0 }

func (c *Config) checkBudgets(at place) {
	at.in("per_user").usd(c.Budgets.PerUser)
	at.in("per_tenant").usd(c.Budgets.PerTenant)
	each(at.in("tenants"), c.Budgets.Tenants, func(b *TenantBudget, at place) {
		at.in("total").usd(b.Total)
		at.in("per_user").usd(b.PerUser)
		for _, id := range slices.Sorted(maps.Keys(b.Users)) {
			at.in("users").in(id).usd(b.Users[id])
		}
	})
	for _, name := range slices.Sorted(maps.Keys(c.Models)) {
		if c.Budgets.Any() && c.Models[name].Price == nil {
			at.fail("cannot count the model %q, which has no price; a free one has {input: 0, output: 0}", name)
		}
	}
}

func (p place) usd(amount *float64) {
	if amount != nil && (*amount < 0 || math.IsNaN(*amount)) {
		p.fail("must be an amount in USD, zero or more, or .inf for no limit")
	}
}
