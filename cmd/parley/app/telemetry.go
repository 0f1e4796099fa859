package app

import (
	"context"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/telemetry"
)

func (a *App) wireTelemetry(ctx context.Context) error {
	exporter, err := telemetry.NewExporter(ctx, a.options.Version, a.runner.Recall, a.log)
	if err != nil {
		return err
	}
	observers := []chat.Observer{a.metrics.Observe, a.outbox.Observe}
	if exporter != nil {
		observers = append(observers, exporter.Observe)
		a.atClose(func() {
			flushing, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
			defer cancel()
			exporter.Close(flushing)
		})
	}
	a.env.Observe = func(run *chat.Run, entry *chat.Entry) {
		for _, observe := range observers {
			observe(run, entry)
		}
	}
	a.metrics.Gauge("running_turns", "Turns that run on this node.", a.env.Slots.Running)
	a.metrics.Gauge("active_conversations", "Conversations in memory.", a.host.Conversations)
	a.metrics.Gauge("subscriptions", "Streams and socket subscriptions.", a.hub.Count)
	a.metrics.Gauge("queued_writes", "Changes that wait for a commit.", a.store.Queued)
	a.metrics.Gauge("shards", "Shards that this node owns.", func() int { return len(a.host.Owned()) })
	return nil
}
