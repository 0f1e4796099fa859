package config

import (
	"cmp"
	"slices"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/webhook"
)

// Webhook is an entry under `webhooks`.
type Webhook struct {
	URL    string   `yaml:"url"`
	Secret string   `yaml:"secret"`
	Events []string `yaml:"events"`
	Tenant string   `yaml:"tenant"`
}

func (c *Config) checkWebhooks(section place) {
	for i := range c.Webhooks {
		hook, at := &c.Webhooks[i], section.item(i)
		hook.Tenant = cmp.Or(hook.Tenant, chat.DefaultTenant)
		at.in("url").url(hook.URL)
		if _, err := webhook.NewSigner(hook.Secret); err != nil {
			at.in("secret").fail("%v", err)
		}
		for j, event := range hook.Events {
			at.in("events").item(j).oneOf(event, webhook.Events...)
		}
		if len(hook.Events) == 0 {
			hook.Events = webhook.Events
		}
		if slices.ContainsFunc(c.Webhooks[:i], func(other Webhook) bool { return other.URL == hook.URL && other.Tenant == hook.Tenant }) {
			at.fail("has the url and tenant of an earlier entry; list their events together")
		}
	}
}
