package config

import (
	"maps"
	"math"
	"slices"
	"strconv"
)

// Budgets limits spending a day. What is not set has no limit.
type Budgets struct {
	PerUser   USD                      `yaml:"per_user"`
	PerTenant USD                      `yaml:"per_tenant"`
	Tenants   map[string]*TenantBudget `yaml:"tenants"`
}

// TenantBudget overrides the defaults for one tenant and its users.
type TenantBudget struct {
	Total   USD            `yaml:"total"`
	PerUser USD            `yaml:"per_user"`
	Users   map[string]USD `yaml:"users"`
}

// USD is an amount, or "unlimited".
type USD string

// Limit is nil for an amount that is not set, and infinite for "unlimited".
func (u USD) Limit() *float64 {
	if u == "unlimited" {
		return new(math.Inf(1))
	}
	if amount, err := strconv.ParseFloat(string(u), 64); err == nil && isAmount(amount) {
		return &amount
	}
	return nil
}

func (u USD) check(at place) {
	if u != "" && u.Limit() == nil {
		at.fail("must be a number of US dollars, such as 2.50, or unlimited")
	}
}

// Any reports whether there is a budget.
func (b *Budgets) Any() bool { return b.PerUser != "" || b.PerTenant != "" || len(b.Tenants) > 0 }

func (c *Config) checkBudgets(at place) {
	c.Budgets.PerUser.check(at.in("per_user"))
	c.Budgets.PerTenant.check(at.in("per_tenant"))
	each(at.in("tenants"), c.Budgets.Tenants, func(b *TenantBudget, at place) {
		b.Total.check(at.in("total"))
		b.PerUser.check(at.in("per_user"))
		for _, id := range slices.Sorted(maps.Keys(b.Users)) {
			b.Users[id].check(at.in("users").in(id))
		}
	})
	for _, name := range slices.Sorted(maps.Keys(c.Models)) {
		if c.Budgets.Any() && c.Models[name].Price == nil {
			at.fail("cannot count the model %q, which has no price; a free one has {input: 0, output: 0}", name)
		}
	}
}
