package feishu

import (
	"cmp"
	"context"
	"crypto/subtle"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	larkevent "github.com/larksuite/oapi-sdk-go/v3/event"
	"github.com/tidwall/gjson"

	"github.com/parley/parley/edges/im/connector"
)

// signedFor is how long a request is accepted. A repeat within it is dropped like any other.
const signedFor = time.Hour

// Webhook takes both events and card callbacks.
func (b *Bot) Webhook(ctx context.Context, header http.Header, body []byte, inbox connector.Inbox) (any, error) {
	event, ok := b.decrypt(gjson.GetBytes(body, "encrypt").Str)
	switch {
	case ok && event.Get("type").Str == "url_verification": // the one request that Feishu does not sign
		return object{"challenge": event.Get("challenge").Str}, nil
	case !ok || !b.signed(header, body):
		return nil, connector.ErrForged
	}
	return object{}, b.handle(ctx, event, inbox)
}

func (b *Bot) decrypt(encrypted string) (event gjson.Result, ok bool) {
	defer func() { _ = recover() }() // the SDK panics if the text has its braces in the wrong order
	plain, err := larkevent.EventDecrypt(encrypted, b.options.EncryptKey)
	return gjson.ParseBytes(plain), err == nil && b.options.EncryptKey != "" && gjson.ValidBytes(plain)
}

func (b *Bot) signed(header http.Header, body []byte) bool {
	timestamp := header.Get(larkevent.EventRequestTimestamp)
	at, _ := strconv.ParseInt(timestamp, 10, 64) // what is no number is too old
	if time.Since(time.Unix(at, 0)).Abs() > signedFor && time.Since(time.UnixMilli(at)).Abs() > signedFor {
		return false
	}
	want := larkevent.Signature(timestamp, header.Get(larkevent.EventRequestNonce), b.options.EncryptKey, string(body))
	return subtle.ConstantTimeCompare([]byte(header.Get(larkevent.EventSignature)), []byte(want)) == 1
}

func (b *Bot) handle(ctx context.Context, payload gjson.Result, inbox connector.Inbox) error {
	event := payload.Get("event")
	switch payload.Get("header.event_type").Str {
	case "card.action.trigger":
		if value := event.Get("action.value"); value.Get("approval").Exists() {
			return inbox.Click(ctx, connector.Click{
				ID: payload.Get("header.event_id").Str, Sender: event.Get("operator.open_id").Str,
				ApprovalID: value.Get("approval").Str, Confirmed: value.Get("confirmed").Type == gjson.True,
			})
		}
	case "im.message.receive_v1":
		self, err := b.self.Get(ctx)
		if err != nil {
			return err
		}
		if message := messageOf(event, *self); message.Sender != *self {
			return inbox.Message(ctx, message)
		}
	}
	return nil
}

var placeholder = regexp.MustCompile(`@_user_\d+`)

func messageOf(event gjson.Result, self string) connector.Message {
	field := func(name string) string { return event.Get("message." + name).Str }
	m := connector.Message{
		ID: field("message_id"), Place: connector.Place{Chat: field("chat_id"), Thread: cmp.Or(field("root_id"), field("message_id"))},
		Sender: event.Get("sender.sender_id.open_id").Str, Bot: event.Get("sender.sender_type").Str != "user", Reply: field("root_id") != "",
	}
	if field("chat_type") == "p2p" {
		if m.Place.Person = m.Sender; field("thread_id") == "" {
			m.Place.Thread = ""
		}
	}
	names := map[string]string{}
	for _, mention := range event.Get("message.mentions").Array() {
		key := mention.Get("key").Str
		if names[key] = "@" + mention.Get("name").Str; mention.Get("id.open_id").Str == self {
			names[key], m.Mentioned = "", true
		}
	}
	m.Text = placeholder.ReplaceAllStringFunc(textOf(field("message_type"), gjson.Parse(field("content"))), func(key string) string {
		if name, known := names[key]; known {
			return name
		}
		return key
	})
	return m
}

func textOf(kind string, content gjson.Result) string {
	switch kind {
	case "text":
		return content.Get("text").Str
	case "post":
		lines := []string{content.Get("title").Str}
		for _, paragraph := range content.Get("content").Array() {
			lines = append(lines, strings.Join(connector.Strings(paragraph, "text", "user_id"), ""))
		}
		return strings.Join(lines, "\n")
	case "interactive":
		return strings.Join(connector.Strings(content, "title", "text", "content"), "\n")
	default:
		return ""
	}
}
