package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/cmd/parley/config"
	"github.com/parley/parley/edges/im/connector"
	"github.com/parley/parley/edges/im/feishu"
	"github.com/parley/parley/edges/im/slack"
	"github.com/parley/parley/edges/im/telegram"
)

func (a *App) wireChannels(context.Context) error {
	connectors := map[string]*connector.Connector{}
	for name, channel := range a.config.Channels {
		platform, err := platformOf(channel)
		if err != nil {
			return fmt.Errorf("channel %s: %w", name, err)
		}
		c := connector.New(connector.Channel{
			Name: name, Tenant: channel.Tenant, Agent: channel.Agent, Identity: channel.Identity,
			Rules: channel.Compiled, Webhook: channel.Mode == config.ModeWebhook, Platform: platform,
		}, a.core, a.store, a.outbox)
		connectors[name] = c
		others := a.env.Observe
		a.env.Observe = func(run *chat.Run, entry *chat.Entry) {
			others(run, entry)
			c.Observe(run, entry)
		}
		a.env.Announce, a.background = append(a.env.Announce, c.Announce), append(a.background, c.Work)
		if !c.Webhook {
			a.intake = append(a.intake, c.Listen)
		}
	}
	connector.Mount(a.public, a.core, connectors)
	return nil
}

func platformOf(c *config.Channel) (connector.Platform, error) {
	switch c.Platform {
	case "slack":
		return slack.New(slack.Options{BaseURL: cmp.Or(c.BaseURL, slack.DefaultBaseURL), BotToken: c.BotToken, AppToken: c.AppToken, SigningSecret: c.SigningSecret}), nil
	case "telegram":
		return telegram.New(telegram.Options{BaseURL: cmp.Or(c.BaseURL, telegram.DefaultBaseURL), BotToken: c.BotToken, WebhookSecret: c.WebhookSecret})
	default:
		usual := map[string]string{"feishu": feishu.FeishuBaseURL, "lark": feishu.LarkBaseURL}[c.Platform]
		return feishu.New(feishu.Options{BaseURL: cmp.Or(c.BaseURL, usual), AppID: c.AppID, AppSecret: c.AppSecret, EncryptKey: c.EncryptKey}), nil
	}
}

func checkChannels(cfg *config.Config) (checks []check) {
	for _, name := range slices.Sorted(maps.Keys(cfg.Channels)) {
		checks = append(checks, check{"channel " + name, func(ctx context.Context) error {
			platform, err := platformOf(cfg.Channels[name])
			if err != nil {
				return err
			}
			return platform.Check(ctx)
		}})
	}
	return checks
}
