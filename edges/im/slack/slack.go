// Package slack connects Parley to a Slack app, by Socket Mode or the Events API.
package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/slack-go/slack"

	"github.com/parley/parley/actors/outbox"
	"github.com/parley/parley/edges/im/connector"
)

// DefaultBaseURL is Slack's Web API.
const DefaultBaseURL = "https://slack.com/api"

// The action ids of a gate's buttons.
const (
	approve = "approve"
	deny    = "deny"
)

// Options is an app's credentials. AppToken is for Socket Mode, and SigningSecret for webhooks.
type Options struct {
	BaseURL, BotToken, AppToken, SigningSecret string
}

// Bot is a connector.Platform.
type Bot struct {
	options Options
	api     *slack.Client
	self    connector.Self[slack.AuthTestResponse]
}

// New returns a bot that has called nothing yet. The SDK retries no call unless it is told to.
func New(options Options) *Bot {
	b := &Bot{options: options, api: slack.New(options.BotToken,
		slack.OptionAPIURL(strings.TrimRight(options.BaseURL, "/")+"/"), slack.OptionAppLevelToken(options.AppToken), slack.OptionHTTPClient(connector.HTTP))}
	b.self.Ask = b.api.AuthTestContext
	return b
}

// Check implements connector.Platform.
func (b *Bot) Check(ctx context.Context) error {
	if _, err := b.self.Get(ctx); err != nil {
		return fmt.Errorf("bot_token: %w", err)
	}
	if b.options.AppToken != "" {
		if _, _, err := b.api.StartSocketModeContext(ctx); err != nil {
			return fmt.Errorf("app_token: %w", err)
		}
	}
	return nil
}

// Pace is one message a second in a channel, and 50 edits a minute in the workspace.
func (*Bot) Pace() connector.Pace {
	return connector.Pace{Direct: time.Second, Group: time.Second, Edits: time.Minute / 48}
}

// Fits keeps to the 4,000 characters of a post. What may be edited keeps to the 3,000 of a
// card's section, in bytes, which chat.update counts.
func (*Bot) Fits(text connector.Text, editable bool) bool {
	marked := mrkdwn(text)
	if editable {
		return len(marked) <= 3000
	}
	return len(utf16.Encode([]rune(marked))) <= 4000
}

// Post implements connector.Platform.
func (b *Bot) Post(ctx context.Context, in connector.Place, message connector.Outgoing) (connector.Posted, error) {
	options := append(content(message), slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl())
	if in.Thread != "" {
		options = append(options, slack.MsgOptionTS(in.Thread))
	}
	channel, ts, err := b.api.PostMessageContext(ctx, cmp.Or(in.Chat, in.Person), options...)
	return connector.Posted{Chat: channel, ID: ts}, classify(err)
}

// Edit implements connector.Platform.
func (b *Bot) Edit(ctx context.Context, posted connector.Posted, message connector.Outgoing) error {
	_, _, _, err := b.api.UpdateMessageContext(ctx, posted.Chat, posted.ID, content(message)...)
	return classify(err)
}

func content(message connector.Outgoing) []slack.MsgOption {
	text := mrkdwn(message.Text)
	var blocks []slack.Block // sent even if empty, or an edit would keep the buttons
	if id := message.ApprovalID; id != "" {
		label := func(text string) *slack.TextBlockObject {
			return slack.NewTextBlockObject(slack.PlainTextType, text, false, false)
		}
		blocks = []slack.Block{
			slack.NewSectionBlock(&slack.TextBlockObject{Type: slack.MarkdownType, Text: text, Verbatim: true}, nil, nil),
			slack.NewActionBlock("gate",
				slack.NewButtonBlockElement(approve, id, label("Approve")).WithStyle(slack.StylePrimary),
				slack.NewButtonBlockElement(deny, id, label("Deny")).WithStyle(slack.StyleDanger)),
		}
	}
	return []slack.MsgOption{slack.MsgOptionText(text, false), slack.MsgOptionParse(false), slack.MsgOptionBlocks(blocks...)}
}

// passing are the errors that time, or an operator who mends the app, may end.
var passing = []string{
	"ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout", "team_added_to_org",
	"invalid_auth", "not_authed", "token_expired", "token_revoked", "account_inactive", "missing_scope",
}

func classify(err error) error {
	if limited, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return outbox.Later{Wait: max(time.Second, limited.RetryAfter)}
	}
	if refused, ok := errors.AsType[slack.SlackErrorResponse](err); ok && !slices.Contains(passing, refused.Err) {
		return fmt.Errorf("%w: %w", outbox.ErrUndeliverable, err)
	}
	return err
}

var (
	// Every mention and command in Slack begins with "<".
	escape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	marks  = connector.Marks{Bold: "*", Italic: "_", Strike: "~"}
)

func mrkdwn(text connector.Text) string {
	var marked strings.Builder
	for _, span := range text {
		escaped := escape(span.Text)
		switch {
		case span.Style == connector.Block:
			marked.WriteString(connector.Fenced("", escaped))
		case span.Style == connector.Code:
			marked.WriteString("`" + escaped + "`")
		case span.URL != "":
			marked.WriteString(marks.Around("<"+escape(span.URL)+"|"+strings.ReplaceAll(escaped, "\n", " ")+">", span.Style))
		default:
			marked.WriteString(marks.Around(escaped, span.Style))
		}
	}
	return strings.Trim(marked.String(), "\n")
}
