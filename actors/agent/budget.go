package agent

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/parley/parley/actors/chat"
)

// Allowance is one tenant's limits, in USD a day. Nil or infinity is no limit.
type Allowance struct {
	Total, PerUser *float64
	Users          map[string]*float64
}

// Budgets stops model calls once a day's money is spent. It asks storage each time, so it holds across nodes.
type Budgets struct {
	Default Allowance
	Tenants map[string]Allowance
	// Spent sums a UTC day for one user, or for the tenant if userID is empty.
	Spent func(ctx context.Context, tenant, userID, day string) (usd float64, err error)
}

func (b *Budgets) check(ctx context.Context, user *chat.Principal) error {
	if b == nil {
		return nil
	}
	own := b.Tenants[user.Tenant]
	if err := b.within(ctx, cmp.Or(own.Users[user.ID], own.PerUser, b.Default.PerUser), "user", user.Tenant, user.ID); err != nil {
		return err
	}
	return b.within(ctx, cmp.Or(own.Total, b.Default.Total), "tenant", user.Tenant, "")
}

func (b *Budgets) within(ctx context.Context, limit *float64, whose, tenant, userID string) error {
	if limit == nil || math.IsInf(*limit, 1) {
		return nil
	}
	spent, err := b.Spent(ctx, tenant, userID, chat.Now().Format(time.DateOnly))
	const rounding = 1e-12 // of a sum of floats
	if err == nil && spent+rounding >= *limit {
		return chat.ErrBudget.Withf("the %s's daily budget of %g USD is spent; it renews at 00:00 UTC", whose, *limit)
	}
	return err
}
