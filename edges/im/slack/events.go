package slack

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
	"github.com/tidwall/gjson"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/im/connector"
)

// Listen holds a Socket Mode connection. Slack sends again what is not acknowledged.
func (b *Bot) Listen(ctx context.Context, inbox connector.Inbox) error {
	if _, err := b.self.Get(ctx); err != nil {
		return fmt.Errorf("bot_token: %w", err)
	}
	ctx, stop := context.WithCancelCause(ctx)
	socket, ended := socketmode.New(b.api), make(chan struct{})
	go func() {
		defer close(ended)
		stop(socket.RunContext(ctx))
	}()
	for {
		var (
			envelope string
			payload  gjson.Result
		)
		select {
		case <-ended:
			return context.Cause(ctx)
		case event := <-socket.Events:
			switch data := event.Data.(type) {
			case *slack.ConnectionErrorEvent:
				stop(data.ErrorObj) // the SDK would go on trying in silence
			case *socketmode.ErrorBadMessage:
				// The SDK refuses a whole event for one block that it does not know.
				envelope, payload = gjson.GetBytes(data.Message, "envelope_id").Str, gjson.GetBytes(data.Message, "payload")
			}
			if event.Request != nil {
				envelope, payload = event.Request.EnvelopeID, gjson.ParseBytes(event.Request.Payload)
			}
		}
		if envelope != "" && b.handle(ctx, payload, inbox) == nil {
			_ = socket.AckCtx(ctx, envelope, nil) // fails only once ctx is done
		}
	}
}

// Webhook takes both events, which are JSON, and clicks, which are a form.
func (b *Bot) Webhook(ctx context.Context, header http.Header, body []byte, inbox connector.Inbox) (any, error) {
	verifier, err := slack.NewSecretsVerifier(header, b.options.SigningSecret)
	if err == nil {
		_, err = verifier.Write(body)
	}
	if err != nil || verifier.Ensure() != nil {
		return nil, connector.ErrForged
	}
	if !bytes.HasPrefix(body, []byte("{")) {
		form, err := url.ParseQuery(string(body))
		if err != nil {
			return nil, chat.ErrInvalid.Withf("the body is neither JSON nor a form")
		}
		body = []byte(form.Get("payload"))
	}
	payload := gjson.ParseBytes(body)
	if payload.Get("type").Str == "url_verification" {
		return map[string]string{"challenge": payload.Get("challenge").Str}, nil
	}
	return nil, b.handle(ctx, payload, inbox)
}

func (b *Bot) handle(ctx context.Context, payload gjson.Result, inbox connector.Inbox) error {
	switch payload.Get("type").Str {
	case "block_actions":
		action := payload.Get("actions.0")
		if id := action.Get("action_id").Str; id == approve || id == deny {
			return inbox.Click(ctx, connector.Click{
				ID: action.Get("action_ts").Str, Sender: payload.Get("user.id").Str, ApprovalID: action.Get("value").Str, Confirmed: id == approve,
			})
		}
	case "event_callback":
		self, err := b.self.Get(ctx)
		if err != nil {
			return fmt.Errorf("bot_token: %w", err)
		}
		if message, ok := messageOf(payload.Get("event"), self); ok {
			return inbox.Message(ctx, message)
		}
	}
	return nil
}

// spoken are the subtypes of what someone has just said, as against edits, joins and the like.
var spoken = []string{"", "bot_message", "file_share", "me_message", "thread_broadcast"}

// messageOf reads a mention alike from its message event and its app_mention event.
func messageOf(event gjson.Result, self *slack.AuthTestResponse) (m connector.Message, ok bool) {
	field := func(name string) string { return event.Get(name).Str }
	user, bot, ts, thread := field("user"), field("bot_id"), field("ts"), field("thread_ts")
	if kind := field("type"); kind != "message" && kind != "app_mention" || !slices.Contains(spoken, field("subtype")) ||
		user == self.UserID || bot != "" && bot == self.BotID {
		return m, false
	}
	m = connector.Message{
		ID: ts, Place: connector.Place{Chat: field("channel"), Thread: cmp.Or(thread, ts)},
		Sender: cmp.Or(bot, user), Alias: user, SenderName: cmp.Or(field("bot_profile.name"), field("username")),
		Bot: bot != "" || user == "USLACKBOT", Reply: thread != "" && thread != ts, Private: field("channel_type") == "mpim",
	}
	if strings.HasPrefix(m.Place.Chat, "D") {
		m.Place.Person, m.Place.Thread = m.Sender, thread
	}
	text := field("text")
	if m.Bot {
		text = withAttachments(text, event)
	}
	m.Text = unescape(bracketed.ReplaceAllStringFunc(text, func(match string) string {
		target, label, _ := strings.Cut(match[1:len(match)-1], "|")
		switch {
		case target == "@"+self.UserID:
			m.Mentioned = true
			return ""
		case label == "":
			return target
		case strings.HasSuffix(target, label) || !strings.Contains(target, ":"):
			return label
		default:
			return label + " (" + target + ")"
		}
	}))
	return m, true
}

var (
	bracketed = regexp.MustCompile(`<[^<>]+>`)
	unescape  = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">").Replace
)

// withAttachments adds the text that monitors put in attachments and blocks.
func withAttachments(text string, event gjson.Result) string {
	lines := []string{text}
	for _, part := range []string{"attachments", "blocks"} {
		for _, line := range connector.Strings(event.Get(part), "pretext", "title", "text", "value") {
			if !strings.Contains(text, line) {
				lines = append(lines, line)
			}
		}
	}
	return strings.Join(lines, "\n")
}
