package slack

import (
	"testing"

	"github.com/slack-go/slack"
	"github.com/tidwall/gjson"

	"github.com/parley/parley/edges/im/connector"
)

func TestEventsAreRead(t *testing.T) {
	thread := connector.Place{Chat: "C1", Thread: "1.0"}
	for fields, want := range map[string]connector.Message{
		`"user":"U1","text":"<@UBOT> see <https://a.example/?x=1&amp;y|this>, <http://b.example|b.example> &lt;b&gt; <#C2|ops> <@U2>"`: {
			ID: "1.0", Place: thread, Sender: "U1", Alias: "U1", Mentioned: true, Text: " see this (https://a.example/?x=1&y), b.example <b> ops @U2",
		},
		`"user":"U9","bot_id":"B9","bot_profile":{"name":"Monitor"},"text":"Alert","blocks":[{"text":{"text":"Alert"}}],` +
			`"attachments":[{"title":"Disk","fields":[{"title":"Host","value":"db1"}]}]`: {
			ID: "1.0", Place: thread, Sender: "B9", Alias: "U9", SenderName: "Monitor", Bot: true, Text: "Alert\nDisk\nHost\ndb1",
		},
		`"user":"U1","text":"hi","channel_type":"mpim"`:    {ID: "1.0", Place: thread, Sender: "U1", Alias: "U1", Private: true, Text: "hi"},
		`"user":"UBOT","text":"our own"`:                   {},
		`"bot_id":"BBOT","text":"our own"`:                 {},
		`"user":"U1","subtype":"message_changed"`:          {},
		`"user":"U1","subtype":"channel_join","text":"hi"`: {},
	} {
		event := gjson.Parse(`{"type":"message","channel":"C1","ts":"1.0",` + fields + `}`)
		if got, _ := messageOf(event, &slack.AuthTestResponse{UserID: "UBOT", BotID: "BBOT"}); got != want {
			t.Errorf("%s\n got %+v\nwant %+v", fields, got, want)
		}
	}
}

func TestMarkup(t *testing.T) {
	got := mrkdwn(connector.Markdown("**a\nb** _c_ ~~d~~ `e<f` [g>](https://x.example/?a&b)\n```go\nh\n```"))
	if want := "*a*\n*b* _c_ ~d~ `e&lt;f` <https://x.example/?a&amp;b|g&gt;>\n\n```\nh\n```"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
