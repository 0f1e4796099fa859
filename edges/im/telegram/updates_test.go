package telegram

import (
	"reflect"
	"slices"
	"testing"

	"github.com/go-telegram/bot/models"
	"github.com/tidwall/gjson"

	"github.com/parley/parley/edges/im/connector"
)

func TestUpdatesAreRead(t *testing.T) {
	in := func(m connector.Message) connector.Message {
		m.ID, m.Place.Chat, m.Place.ReplyTo = "5", "-9", "5"
		if m.Sender == "" {
			m.Sender, m.Alias = "1", "@ada"
		}
		return m
	}
	for fields, want := range map[string]connector.Message{
		`"text":"👍 @our_bot hi","entities":[{"type":"mention","offset":3,"length":8}]`:        in(connector.Message{Text: "👍  hi", Mentioned: true}),
		`"text":"/ask@our_bot hi","entities":[{"type":"bot_command","offset":0,"length":12}]`: in(connector.Message{Text: " hi", Mentioned: true}),
		`"text":"@our_bot2 hi","entities":[{"type":"mention","offset":0,"length":9}]`:         in(connector.Message{Text: "@our_bot2 hi"}),
		`"text":"hi","entities":[{"type":"mention","offset":1,"length":9}]`:                   in(connector.Message{Text: "hi"}),
		`"caption":"hi","photo":[],"reply_to_message":{"from":{"id":42}}`:                     in(connector.Message{Text: "hi", Reply: true, Mentioned: true}),
		`"text":"hi","is_topic_message":true,"message_thread_id":3,"reply_to_message":{"from":{"id":42},"forum_topic_created":{}}`: in(
			connector.Message{Text: "hi", Place: connector.Place{Thread: "3"}}),
		`"text":"hi","sender_chat":{"id":-7,"username":"news"}`: in(connector.Message{Text: "hi", Sender: "-7", Alias: "@news", Bot: true}),
		`"pinned_message":{}`: {},
	} {
		message := gjson.Parse(`{"message_id":5,"chat":{"id":-9,"type":"supergroup"},"from":{"id":1,"username":"ada"},` + fields + `}`)
		if got, _ := messageOf(message, &models.User{ID: 42, Username: "Our_bot"}); got != want {
			t.Errorf("%s\n got %+v\nwant %+v", fields, got, want)
		}
	}
}

func TestEntitiesCountUTF16Units(t *testing.T) {
	text, entities := render(connector.Markdown("👍 **[a](https://x.example)** @bob `@bob`"))
	want := []models.MessageEntity{
		{Type: "bold", Offset: 3, Length: 1}, {Type: "text_link", Offset: 3, Length: 1, URL: "https://x.example"}, {Type: "code", Offset: 11, Length: 4},
	}
	if text != "👍 a @\u2060bob @bob" || !reflect.DeepEqual(entities, want) {
		t.Errorf("got %q with %+v", text, entities)
	}
}

// Telegram refuses a whole message for one link that it finds invalid.
func TestLinksThatTelegramRefusesAreWrittenOut(t *testing.T) {
	for source, want := range map[string]string{
		"[board](http://grafana:3000/d/1).":  "board (http://grafana:3000/d/1).",
		"[a](http://localhost)":              "a (http://localhost)",
		"[a *b*](http://wiki/@bob)":          "a b (http://wiki/@\u2060bob)",
		"![](http://wiki/i.png)":             "http://wiki/i.png",
		"[a](https:///path)":                 "a (https:///path)",
		"[a](https://x.example:99999)":       "a (https://x.example:99999)",
		"[write](mailto:ada@mail.example) b": "write (mailto:ada@mail.example) b",
	} {
		text, entities := render(connector.Markdown(source))
		linked := slices.ContainsFunc(entities, func(entity models.MessageEntity) bool { return entity.URL != "" })
		if text != want || linked {
			t.Errorf("%s: got %q with %+v, want %q", source, text, entities, want)
		}
	}
}
