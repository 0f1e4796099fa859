// Package feishu connects Parley to a Feishu or Lark app, by the long connection or a webhook.
//
// It uses the SDK's core and event packages only. The SDK's ws package imports
// all of its services, some 700,000 lines, so the long connection is spoken here.
package feishu

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	larkcore "github.com/larksuite/oapi-sdk-go/v3/core"
	"github.com/tidwall/gjson"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/outbox"
	"github.com/parley/parley/edges/im/connector"
)

// The open platforms in China and elsewhere.
const (
	FeishuBaseURL = "https://open.feishu.cn"
	LarkBaseURL   = "https://open.larksuite.com"
)

const messages = "/open-apis/im/v1/messages"

// Options is an app's credentials. EncryptKey is for webhooks.
type Options struct {
	BaseURL, AppID, AppSecret, EncryptKey string
}

// Bot is a connector.Platform.
type Bot struct {
	options Options
	sdk     *larkcore.Config
	self    connector.Self[string] // the bot's open_id
}

// silent drops the SDK's log: all that it says also comes back as an error.
type silent struct{}

func (silent) Debug(context.Context, ...any) {}
func (silent) Info(context.Context, ...any)  {}
func (silent) Warn(context.Context, ...any)  {}
func (silent) Error(context.Context, ...any) {}

// New returns a bot that has called nothing yet. The SDK repeats a call only if it could not dial, or its token was refused.
func New(options Options) *Bot {
	b := &Bot{options: options, sdk: &larkcore.Config{
		BaseUrl: strings.TrimRight(options.BaseURL, "/"), AppId: options.AppID, AppSecret: options.AppSecret, AppType: larkcore.AppTypeSelfBuilt,
		EnableTokenCache: true, HttpClient: connector.HTTP, Logger: silent{}, Serializable: &larkcore.DefaultSerialization{},
	}}
	b.self.Ask = func(ctx context.Context) (*string, error) {
		reply, err := b.call(ctx, http.MethodGet, "/open-apis/bot/v3/info", nil, nil)
		id := reply.Get("bot.open_id").Str
		if err == nil && id == "" {
			err = errors.New("the app has no bot: add that capability and publish a version")
		}
		return &id, err
	}
	return b
}

// Check implements connector.Platform.
func (b *Bot) Check(ctx context.Context) error {
	_, err := b.self.Get(ctx)
	return err
}

// Pace is five calls a second in a chat, and 1,000 a minute in all.
func (*Bot) Pace() connector.Pace {
	return connector.Pace{Direct: time.Second / 4, Group: time.Second / 4, All: time.Minute / 950}
}

// Fits leaves room, in a request of 30 KB, for buttons and for what Feishu adds to a card.
func (*Bot) Fits(text connector.Text, _ bool) bool {
	encoded, _ := json.Marshal(card(connector.Outgoing{Text: text})) // a string
	return len(encoded) <= 24_000
}

// Post sends a card, which unlike a text message can be changed any number of times.
func (b *Bot) Post(ctx context.Context, in connector.Place, message connector.Outgoing) (connector.Posted, error) {
	path, query := messages, larkcore.QueryParams{}
	body := object{"msg_type": "interactive", "content": card(message), "uuid": chat.Digest(message.Key)}
	if in.Thread != "" {
		path, body["reply_in_thread"] = messages+"/"+url.PathEscape(in.Thread)+"/reply", true
	} else {
		query.Set("receive_id_type", "open_id")
		body["receive_id"] = in.Person
	}
	reply, err := b.call(ctx, http.MethodPost, path, query, body)
	return connector.Posted{ID: reply.Get("data.message_id").Str}, err
}

// Edit implements connector.Platform.
func (b *Bot) Edit(ctx context.Context, posted connector.Posted, message connector.Outgoing) error {
	_, err := b.call(ctx, http.MethodPatch, messages+"/"+url.PathEscape(posted.ID), nil, object{"content": card(message)})
	return err
}

// Codes in replies. Those of the message API are all 230xxx.
const (
	appRateLimited  = 99991400
	chatRateLimited = 230020
	botNotEnabled   = 230006
	lacksScope      = 230027
	stillSending    = 230049
	unknownPerson   = 99992351
	otherAppsID     = 99992361
	otherTenantsID  = 99992364
)

func (b *Bot) call(ctx context.Context, method, path string, query larkcore.QueryParams, body any) (gjson.Result, error) {
	response, err := larkcore.Request(ctx, &larkcore.ApiReq{
		HttpMethod: method, ApiPath: path, QueryParams: query, Body: body,
		SupportedAccessTokenTypes: []larkcore.AccessTokenType{larkcore.AccessTokenTypeTenant},
	}, b.sdk)
	if err != nil {
		return gjson.Result{}, err
	}
	reply := gjson.ParseBytes(response.RawBody)
	code := reply.Get("code").Int()
	failure := fmt.Errorf("HTTP %d, code %d: %.300s", response.StatusCode, code, reply.Get("msg").Str)
	switch {
	case response.StatusCode == http.StatusTooManyRequests || code == appRateLimited || code == chatRateLimited:
		seconds, _ := strconv.Atoi(response.Header.Get("X-Ogw-Ratelimit-Reset")) // absent for a chat's limit
		return reply, outbox.Later{Wait: time.Duration(max(1, seconds)) * time.Second}
	case code/1000 == 230 && code != botNotEnabled && code != lacksScope && code != stillSending,
		code == unknownPerson, code == otherAppsID, code == otherTenantsID:
		return reply, fmt.Errorf("%w: %w", outbox.ErrUndeliverable, failure)
	case code != 0 || response.StatusCode != http.StatusOK:
		return reply, failure
	}
	return reply, nil
}
