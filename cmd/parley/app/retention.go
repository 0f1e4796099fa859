package app

import (
	"context"
	"slices"
	"time"
)

// forgottenAfter is when a delivery whose destination has left the config is dropped.
const forgottenAfter = 72 * time.Hour

func (a *App) wireRetention(context.Context) error {
	a.env.Retention = a.config.Retention.Messages.Duration()
	a.keepPruning("messages", a.env.Retention, a.store.PruneMessages)
	a.keepPruning("audit", a.config.Retention.Audit.Duration(), a.store.PruneAudit)
	a.keepPruning("outbox", forgottenAfter, func(ctx context.Context, before time.Time) (int, error) {
		return a.store.PruneParcels(ctx, before, a.outbox.Destinations())
	})
	return nil
}

// keepPruning prunes at the start and then at intervals, on the one node that owns shard 0.
func (a *App) keepPruning(what string, period time.Duration, prune func(context.Context, time.Time) (int, error)) {
	if period == 0 {
		return
	}
	// The lag outlasts a retry that found its run just inside the period, and is about to reopen it.
	lag := min(period, time.Minute)
	every := min(period/20, 6*time.Hour)
	a.background = append(a.background, func(ctx context.Context) {
		var due time.Time
		for tick := time.Tick(min(every, time.Minute)); ctx.Err() == nil; {
			if now := time.Now(); now.After(due) && slices.Contains(a.host.Owned(), 0) {
				rows, err := prune(ctx, now.Add(-period-lag))
				if err == nil { // the store logs its faults
					due = now.Add(every)
				}
				if rows > 0 {
					a.log.Info("pruned", "what", what, "rows", rows)
				}
			}
			select {
			case <-tick:
			case <-ctx.Done():
			}
		}
	})
}
