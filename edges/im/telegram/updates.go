package telegram

import (
	"cmp"
	"context"
	"crypto/subtle"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"
	"github.com/tidwall/gjson"

	"github.com/parley/parley/edges/im/connector"
)

const (
	pollSeconds   = 30
	maxBatchBytes = 16 << 20
)

// Listen polls by itself: the SDK's loop confirms an update once it is handed over, before it is stored.
func (b *Bot) Listen(ctx context.Context, inbox connector.Inbox) error {
	for offset := int64(0); ; {
		updates, err := b.poll(ctx, offset)
		if err != nil {
			return b.redact(err)
		}
		// That poll confirmed all before the offset. Keeping it would skip updates once their ids start afresh.
		offset = 0
		for _, update := range updates {
			if err := b.handle(ctx, update, inbox); err != nil {
				return err
			}
			offset = update.Get("update_id").Int() + 1
		}
	}
}

func (b *Bot) poll(ctx context.Context, offset int64) ([]gjson.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, pollSeconds*time.Second+connector.CallTimeout)
	defer cancel()
	query := url.Values{"offset": {fmt.Sprint(offset)}, "timeout": {fmt.Sprint(pollSeconds)}, "allowed_updates": {`["message","callback_query"]`}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, b.options.BaseURL+"/bot"+b.options.BotToken+"/getUpdates?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	response, err := connector.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBatchBytes))
	if err != nil {
		return nil, err
	}
	if !gjson.ValidBytes(body) || !gjson.GetBytes(body, "ok").Bool() {
		return nil, fmt.Errorf("getUpdates: %s: %s", response.Status, gjson.GetBytes(body, "description").Str)
	}
	return gjson.GetBytes(body, "result").Array(), nil
}

// Webhook implements connector.Platform. Telegram signs nothing: it repeats a secret.
func (b *Bot) Webhook(ctx context.Context, header http.Header, body []byte, inbox connector.Inbox) (any, error) {
	if secret := b.options.WebhookSecret; secret == "" || subtle.ConstantTimeCompare([]byte(header.Get("X-Telegram-Bot-Api-Secret-Token")), []byte(secret)) != 1 {
		return nil, connector.ErrForged
	}
	return nil, b.handle(ctx, gjson.ParseBytes(body), inbox)
}

// handle reads only the fields that it needs, so that a new kind of attachment loses no message.
func (b *Bot) handle(ctx context.Context, update gjson.Result, inbox connector.Inbox) error {
	if query := update.Get("callback_query"); query.Exists() {
		return b.click(ctx, query, inbox)
	}
	self, err := b.self.Get(ctx)
	if err != nil {
		return fmt.Errorf("bot_token: %w", err)
	}
	if message, ok := messageOf(update.Get("message"), self); ok {
		return inbox.Message(ctx, message)
	}
	return nil
}

func (b *Bot) click(ctx context.Context, query gjson.Result, inbox connector.Inbox) error {
	click := connector.Click{ID: query.Get("id").Str, Sender: query.Get("from.id").Raw}
	click.ApprovalID, click.Confirmed = strings.CutPrefix(strings.TrimPrefix(query.Get("data").Str, deny), approve)
	if err := inbox.Click(ctx, click); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_, _ = b.api.AnswerCallbackQuery(ctx, &bot.AnswerCallbackQueryParams{CallbackQueryID: click.ID}) // only stops the button's spinner
	return nil
}

// media are what a person may send in place of text, as against notices such as a pin.
var media = []string{
	"animation", "audio", "checklist", "contact", "dice", "document", "location", "photo", "poll", "rich_message", "sticker", "story", "video", "video_note", "voice",
}

func messageOf(message gjson.Result, self *models.User) (m connector.Message, ok bool) {
	from, quoted := message.Get("from"), message.Get("reply_to_message")
	text := cmp.Or(message.Get("text").Str, message.Get("caption").Str)
	if from.Get("id").Int() == self.ID || text == "" && !slices.ContainsFunc(media, func(kind string) bool { return message.Get(kind).Exists() }) {
		return m, false
	}
	m = connector.Message{
		ID: message.Get("message_id").Raw, Place: connector.Place{Chat: message.Get("chat.id").Raw},
		Sender: from.Get("id").Raw, SenderName: from.Get("first_name").Str, Alias: "@" + from.Get("username").Str, Bot: from.Get("is_bot").Bool(),
		// Every message in a topic quotes the notice that opened it.
		Reply: quoted.Exists() && !quoted.Get("forum_topic_created").Exists(),
	}
	if behind := message.Get("sender_chat"); behind.Exists() { // a channel, or an anonymous administrator
		m.Sender, m.SenderName, m.Alias, m.Bot = behind.Get("id").Raw, behind.Get("title").Str, "@"+behind.Get("username").Str, true
	}
	if message.Get("is_topic_message").Bool() {
		m.Place.Thread = message.Get("message_thread_id").Raw
	}
	if message.Get("chat.type").Str == "private" {
		m.Place.Person = m.Sender
	} else {
		m.Place.ReplyTo = m.ID
	}
	m.Text, m.Mentioned = withoutMention(text, append(message.Get("entities").Array(), message.Get("caption_entities").Array()...), "@"+self.Username)
	m.Mentioned = m.Mentioned || m.Reply && quoted.Get("from.id").Int() == self.ID
	return m, true
}

// withoutMention takes out the first mention of the bot, or command to it.
func withoutMention(text string, entities []gjson.Result, name string) (rest string, mentioned bool) {
	encoded := utf16.Encode([]rune(text))
	for _, entity := range entities {
		kind, from := entity.Get("type").Str, int(entity.Get("offset").Int())
		to := from + int(entity.Get("length").Int())
		if kind != "mention" && kind != "bot_command" || from < 0 || to < from || to > len(encoded) {
			continue
		}
		if strings.HasSuffix(strings.ToLower(string(utf16.Decode(encoded[from:to]))), strings.ToLower(name)) {
			return string(utf16.Decode(slices.Delete(encoded, from, to))), true
		}
	}
	return text, false
}
