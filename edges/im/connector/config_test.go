package connector_test

import (
	"fmt"
	"testing"

	"github.com/parley/parley/cmd/parley/config"
	. "github.com/parley/parley/testkit"
)

func TestAFaultyChannelIsNamed(t *testing.T) {
	const bot = "bot_token: '1:hush'"
	w := NewWorld(t)
	for channel, want := range map[string]string{
		"irc: {}":                  "channels.irc.platform must be one of feishu, lark, slack, telegram",
		"a/b: {platform: slack}":   "channels.a/b must be named in letters",
		"slack: {bot_token: hush}": "channels.slack.app_token is required by slack with mode: connect",
		"lark: {mode: webhook, app_id: a, app_secret: hush}":                                  "channels.lark.encrypt_key is required",
		"telegram: {bot_token: hush}":                                                         "must be as BotFather gave it",
		`telegram: {bot_token: "1:hush\n"}`:                                                   "holds a space, a line break",
		"telegram: {" + bot + ", webhook_secret: hush}":                                       "webhook_secret is not used by telegram with mode: connect",
		"telegram: {" + bot + ", mode: webhook, webhook_secret: hush}":                        "must be at least 32 bytes",
		"telegram: {" + bot + ", agent: poet}":                                                "channels.telegram.agent must be one of analyst",
		"telegram: {" + bot + ", tenant: acme, owner: ada}":                                   `owner is "ada", who is not under users in the tenant "acme"`,
		"telegram: {" + bot + ", rules: [{when: {always: true}}]}":                            "rules[0] needs runAs, or an owner",
		"telegram: {" + bot + ", owner: ada, rules: [{when: {regex: '('}}]}":                  "rules[0] is not valid: regex",
		"telegram: {" + bot + ", owner: ada, rules: [{when: {category: alert}}]}":             "category cannot match",
		"telegram: {" + bot + ", owner: ada, rules: [{when: {always: true}, tools: [nope]}]}": `is "nope", which matches nothing`,
	} {
		_, err := config.Load(w.Configure("channels: null", "channels: {"+channel+"}").WriteConfig())
		Contains(t, channel, fmt.Sprint(err), want)
		Lacks(t, channel, fmt.Sprint(err), "hush")
	}
}

func TestIDsNeedNoQuotes(t *testing.T) {
	cfg, err := config.Load(NewWorld(t, `
users: {ada: {identities: {telegram: 7123456789}}}
channels: {telegram: {bot_token: "1:a", owner: ada, rules: [{when: {from: -1001234567890, always: true}}]}}`).WriteConfig())
	if err != nil {
		t.Fatal(err)
	}
	Equal(t, "the identity", cfg.Users["ada"].Identities["telegram"], "7123456789")
	Contains(t, "the rule", string(cfg.Channels["telegram"].Compiled[0].When), `"from":["-1001234567890"]`)
}
