package app

import (
	"context"

	"github.com/parley/parley/edges/webhook"
)

func (a *App) wireWebhooks(context.Context) error {
	for i, entry := range a.config.Webhooks {
		hook, err := webhook.New(entry.URL, entry.Secret, entry.Tenant, entry.Events)
		if err != nil {
			return err
		}
		a.atClose(hook.Close)
		a.env.Announce = append(a.env.Announce, hook.Announce)
		a.outbox.Route(hook.Destination(), hook.Deliver)
		a.log.Info("sending webhooks", "entry", i, "destination", hook.Destination())
	}
	return nil
}
