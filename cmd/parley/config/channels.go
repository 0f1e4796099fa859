package config

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/im"
)

// The ways in which a channel gets its events.
const (
	ModeConnect = "connect"
	ModeWebhook = "webhook"
)

// Channel is an entry under `channels`.
type Channel struct {
	Platform string    `yaml:"platform"`
	Mode     string    `yaml:"mode"`
	Tenant   string    `yaml:"tenant"`
	Owner    string    `yaml:"owner"`
	Agent    string    `yaml:"agent"`
	Identity string    `yaml:"identity"`
	Rules    []im.Rule `yaml:"rules"`
	BaseURL  string    `yaml:"base_url"`

	BotToken      string `yaml:"bot_token"`
	AppToken      string `yaml:"app_token"`
	SigningSecret string `yaml:"signing_secret"`
	AppID         string `yaml:"app_id"`
	AppSecret     string `yaml:"app_secret"`
	EncryptKey    string `yaml:"encrypt_key"`
	WebhookSecret string `yaml:"webhook_secret"`

	// Compiled is Rules, ready to match.
	Compiled []chat.Rule `yaml:"-"`
}

// credentials are the keys that each platform needs in each mode.
var credentials = map[string]map[string][]string{
	"slack":    {ModeConnect: {"bot_token", "app_token"}, ModeWebhook: {"bot_token", "signing_secret"}},
	"feishu":   {ModeConnect: {"app_id", "app_secret"}, ModeWebhook: {"app_id", "app_secret", "encrypt_key"}},
	"lark":     {ModeConnect: {"app_id", "app_secret"}, ModeWebhook: {"app_id", "app_secret", "encrypt_key"}},
	"telegram": {ModeConnect: {"bot_token"}, ModeWebhook: {"bot_token", "webhook_secret"}},
}

var (
	channelName   = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	credential    = regexp.MustCompile(`^[!-~]+$`)
	telegramToken = regexp.MustCompile(`^\d+:[\w-]+$`)
	telegramWord  = regexp.MustCompile(`^[\w-]{0,256}$`)
)

func (c *Config) checkChannels(section place) {
	each(section, c.Channels, func(*Channel, place) {})
	for _, name := range slices.Sorted(maps.Keys(c.Channels)) {
		channel, at := c.Channels[name], section.in(name)
		if !channelName.MatchString(name) {
			at.fail("must be named in letters, digits, - and _, since the name is part of a URL")
		}
		channel.Platform, channel.Mode = cmp.Or(channel.Platform, name), cmp.Or(channel.Mode, ModeConnect)
		channel.Tenant, channel.Identity = cmp.Or(channel.Tenant, chat.DefaultTenant), cmp.Or(channel.Identity, channel.Platform)
		at.in("platform").oneOf(channel.Platform, slices.Sorted(maps.Keys(credentials))...)
		at.in("mode").oneOf(channel.Mode, ModeConnect, ModeWebhook)
		if channel.BaseURL != "" {
			at.in("base_url").url(channel.BaseURL)
		}
		channel.checkCredentials(at)
		channel.Agent = c.channelAgent(channel, cmp.Or(channel.Agent, c.DefaultAgent), at.in("agent"))
		if channel.Owner != "" {
			c.channelUser(channel, channel.Owner, at.in("owner"))
		}
		for i, rule := range channel.Rules {
			c.checkChannelRule(channel, rule, at.in("rules").item(i))
		}
	}
}

func (ch *Channel) checkCredentials(at place) {
	needed := credentials[ch.Platform][ch.Mode]
	if needed == nil {
		return
	}
	given := map[string]string{
		"bot_token": ch.BotToken, "app_token": ch.AppToken, "signing_secret": ch.SigningSecret,
		"app_id": ch.AppID, "app_secret": ch.AppSecret, "encrypt_key": ch.EncryptKey, "webhook_secret": ch.WebhookSecret,
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		switch value, used := given[key], slices.Contains(needed, key); {
		case !used && value != "":
			at.in(key).fail("is not used by %s with mode: %s", ch.Platform, ch.Mode)
		case !used:
		case value == "":
			at.in(key).fail("is required by %s with mode: %s", ch.Platform, ch.Mode)
		case !credential.MatchString(value):
			at.in(key).fail("holds a space, a line break or a character outside ASCII")
		case key == "bot_token" && ch.Platform == "telegram" && !telegramToken.MatchString(value):
			at.in(key).fail("must be as BotFather gave it: digits, a colon and a secret")
		case key == "webhook_secret" && !telegramWord.MatchString(value):
			at.in(key).fail("must be at most 256 letters, digits, - and _")
		case key == "webhook_secret":
			at.in(key).secret(value)
		}
	}
}

func (c *Config) checkChannelRule(channel *Channel, rule im.Rule, at place) {
	rule.AgentCode = c.channelAgent(channel, cmp.Or(rule.AgentCode, channel.Agent), at.in("agentCode"))
	if rule.RunAs != "" {
		c.channelUser(channel, rule.RunAs, at.in("runAs"))
	} else if channel.Owner == "" {
		at.fail("needs runAs, or an owner on its channel: a rule runs with a user's rights")
	}
	if rule.When.Category != "" {
		at.in("when").in("category").fail("cannot match, since chat platforms have no categories; use from, keyword or regex")
	}
	for i, pattern := range rule.Tools {
		if !c.mayMatchTool(pattern) {
			at.in("tools").item(i).fail("is %q, which matches nothing under tools or mcp_servers", pattern)
		}
	}
	compiled, err := rule.Compile(chat.Principal{Tenant: channel.Tenant, ID: cmp.Or(rule.RunAs, channel.Owner)})
	if err != nil {
		at.fail("is not valid: %v", err)
	}
	channel.Compiled = append(channel.Compiled, compiled)
}

func (c *Config) channelAgent(channel *Channel, code string, at place) string {
	code = pick(at, code, c.Agents)
	if agent := c.Agents[code]; agent != nil && len(agent.Tenants) > 0 && !slices.Contains(agent.Tenants, channel.Tenant) {
		at.fail("is %q, which is not open to the tenant %q", code, channel.Tenant)
	}
	return code
}

func (c *Config) channelUser(channel *Channel, id string, at place) {
	if user := c.Users[id]; user == nil || user.Tenant != channel.Tenant {
		at.fail("is %q, who is not under users in the tenant %q", id, channel.Tenant)
	}
}
