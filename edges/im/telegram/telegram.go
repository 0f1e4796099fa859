// Package telegram connects Parley to a Telegram bot, by long polling or a webhook.
package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/parley/parley/actors/outbox"
	"github.com/parley/parley/edges/im/connector"
)

// DefaultBaseURL is Telegram's Bot API.
const DefaultBaseURL = "https://api.telegram.org"

// What comes before the approval's id in a button's data.
const (
	approve = "approve:"
	deny    = "deny:"
)

// Options is a bot's credentials. WebhookSecret is empty for long polling.
type Options struct {
	BaseURL, BotToken, WebhookSecret string
}

// Bot is a connector.Platform.
type Bot struct {
	options Options
	api     *bot.Bot
	self    connector.Self[models.User]
}

// New returns a bot that has called nothing yet.
func New(options Options) (*Bot, error) {
	options.BaseURL = strings.TrimRight(options.BaseURL, "/")
	api, err := bot.New(options.BotToken, bot.WithServerURL(options.BaseURL), bot.WithSkipGetMe(),
		bot.WithHTTPClient(0, connector.HTTP), bot.WithErrorsHandler(func(error) {}))
	b := &Bot{options: options, api: api}
	b.self.Ask = func(ctx context.Context) (*models.User, error) {
		user, err := api.GetMe(ctx)
		return user, b.redact(err)
	}
	return b, err
}

// Check also finds a webhook that is set and should not be, or the reverse.
func (b *Bot) Check(ctx context.Context) error {
	hook, err := b.api.GetWebhookInfo(ctx)
	switch polls := b.options.WebhookSecret == ""; {
	case err != nil:
		return fmt.Errorf("bot_token: %w", b.redact(err))
	case polls && hook.URL != "":
		return errors.New("the bot has a webhook, which rules out long polling: call deleteWebhook, or set mode: webhook")
	case !polls && hook.URL == "":
		return errors.New("the bot has no webhook yet: call setWebhook")
	}
	return nil
}

// Pace is one message a second in a chat, 20 a minute in a group and 30 a second in all.
func (*Bot) Pace() connector.Pace {
	return connector.Pace{Direct: time.Second, Group: time.Minute / 19, All: time.Second / 28}
}

// Fits keeps to 4,096 UTF-16 units, and to the 100 entities after which Telegram drops them.
func (*Bot) Fits(text connector.Text, _ bool) bool {
	plain, entities := render(text)
	return units(plain) <= 4096 && len(entities) <= 100
}

var noPreview = &models.LinkPreviewOptions{IsDisabled: new(true)}

// Post implements connector.Platform.
func (b *Bot) Post(ctx context.Context, in connector.Place, message connector.Outgoing) (connector.Posted, error) {
	chat := cmp.Or(in.Chat, in.Person)
	params := &bot.SendMessageParams{ChatID: chat, MessageThreadID: number(in.Thread), LinkPreviewOptions: noPreview}
	params.Text, params.Entities = render(message.Text)
	if in.ReplyTo != "" {
		params.ReplyParameters = &models.ReplyParameters{MessageID: number(in.ReplyTo), AllowSendingWithoutReply: true}
	}
	if id := message.ApprovalID; id != "" {
		params.ReplyMarkup = &models.InlineKeyboardMarkup{InlineKeyboard: [][]models.InlineKeyboardButton{{
			{Text: "Approve", CallbackData: approve + id}, {Text: "Deny", CallbackData: deny + id},
		}}}
	}
	sent, err := b.api.SendMessage(ctx, params)
	if err != nil {
		return connector.Posted{}, b.classify(err)
	}
	return connector.Posted{Chat: chat, ID: strconv.Itoa(sent.ID)}, nil
}

// Edit implements connector.Platform. It takes the buttons away.
func (b *Bot) Edit(ctx context.Context, posted connector.Posted, message connector.Outgoing) error {
	params := &bot.EditMessageTextParams{ChatID: posted.Chat, MessageID: number(posted.ID), LinkPreviewOptions: noPreview}
	params.Text, params.Entities = render(message.Text)
	_, err := b.api.EditMessageText(ctx, params)
	if errors.Is(err, bot.ErrorBadRequest) && strings.Contains(err.Error(), "message is not modified") {
		return nil
	}
	return b.classify(err)
}

// number is 0 for an id that is not set.
func number(id string) int {
	n, _ := strconv.Atoi(id)
	return n
}

func (b *Bot) classify(err error) error {
	if limited, ok := errors.AsType[*bot.TooManyRequestsError](err); ok {
		return outbox.Later{Wait: time.Duration(max(1, limited.RetryAfter)) * time.Second}
	}
	if errors.Is(err, bot.ErrorBadRequest) || errors.Is(err, bot.ErrorForbidden) || bot.IsMigrateError(err) {
		return fmt.Errorf("%w: %w", outbox.ErrUndeliverable, b.redact(err))
	}
	return b.redact(err)
}

// redact hides the token, which is in every URL and so in what a proxy's error page quotes.
func (b *Bot) redact(err error) error {
	if err == nil {
		return nil
	}
	_, secret, _ := strings.Cut(b.options.BotToken, ":")
	return fmt.Errorf("%.300s", strings.ReplaceAll(err.Error(), cmp.Or(secret, b.options.BotToken), "***"))
}

// mention finds what Telegram turns into a mention by itself, outside code: not the @ of an e-mail address.
var mention = regexp.MustCompile(`\B@\b`)

var entityTypes = []struct {
	style connector.Style
	name  models.MessageEntityType
}{
	{connector.Bold, models.MessageEntityTypeBold},
	{connector.Italic, models.MessageEntityTypeItalic},
	{connector.Strike, models.MessageEntityTypeStrikethrough},
	{connector.Code, models.MessageEntityTypeCode},
	{connector.Block, models.MessageEntityTypePre},
}

// render gives the looks as entities, so there is no markup to escape or to get wrong.
func render(text connector.Text) (string, []models.MessageEntity) {
	var (
		plain    strings.Builder
		entities []models.MessageEntity
		offset   int
	)
	for i, span := range text {
		if address := span.URL; address != "" && !linkable(address) {
			if span.URL = ""; span.Text != address && (i+1 == len(text) || text[i+1].URL != address) {
				span.Text += " (" + address + ")"
			}
		}
		if span.Style&(connector.Code|connector.Block) == 0 {
			span.Text = mention.ReplaceAllString(span.Text, "@"+connector.Joiner)
			if strings.HasSuffix(span.Text, "@") { // the name may be in the next span
				span.Text += connector.Joiner
			}
		}
		length := units(span.Text)
		for _, kind := range entityTypes {
			if span.Style&kind.style != 0 {
				entities = append(entities, models.MessageEntity{Type: kind.name, Offset: offset, Length: length, Language: span.Language})
			}
		}
		if span.URL != "" {
			entities = append(entities, models.MessageEntity{Type: models.MessageEntityTypeTextLink, Offset: offset, Length: length, URL: span.URL})
		}
		plain.WriteString(span.Text)
		offset += length
	}
	return plain.String(), entities
}

// linkable is false for an address, such as an intranet's, for which Telegram would refuse the whole message.
func linkable(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	port, err := strconv.ParseUint(cmp.Or(parsed.Port(), "80"), 10, 16)
	return err == nil && port > 0 && strings.Contains(strings.Trim(parsed.Hostname(), "."), ".")
}

func units(text string) (n int) {
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}
