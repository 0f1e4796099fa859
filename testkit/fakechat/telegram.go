package fakechat

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf16"

	"github.com/tidwall/gjson"
)

const telegramBot = 42

type telegram struct {
	*Service
	token, secret string

	queueMu sync.Mutex
	queue   []update
	arrived chan struct{}
}

type update struct {
	id        int
	event     object
	confirmed chan struct{}
}

func newTelegram(s *Service) dialect {
	return &telegram{Service: s, token: strconv.Itoa(telegramBot) + ":" + rand.Text(), secret: rand.Text() + rand.Text(), arrived: make(chan struct{}, 1)}
}

func (t *telegram) credentials() map[string]string {
	if t.Webhook {
		return map[string]string{"bot_token": t.token, "webhook_secret": t.secret}
	}
	return map[string]string{"bot_token": t.token}
}

type telegramFailure struct {
	status int
	reason string
}

func (t *telegram) routes(mux *http.ServeMux) {
	methods := map[string]func(*http.Request) any{
		"getMe": func(*http.Request) any { return object{"id": telegramBot, "is_bot": true, "username": "parley_bot"} },
		"getWebhookInfo": func(*http.Request) any {
			return object{"url": map[bool]string{true: "https://parley.example.com/channels/telegram/events"}[t.Webhook]}
		},
		"answerCallbackQuery": func(*http.Request) any { return true },
		"getUpdates":          t.getUpdates, "sendMessage": t.send, "editMessageText": t.edit,
	}
	mux.HandleFunc("/{bot}/{method}", func(w http.ResponseWriter, r *http.Request) {
		var result any = telegramFailure{http.StatusUnauthorized, "Unauthorized"}
		if method := methods[r.PathValue("method")]; method != nil && r.PathValue("bot") == "bot"+t.token {
			result = method(r)
		}
		if failure, failed := result.(telegramFailure); failed {
			reply(w, failure.status, object{"ok": false, "error_code": failure.status, "description": failure.reason, "parameters": object{"retry_after": 1}})
		} else {
			reply(w, http.StatusOK, object{"ok": true, "result": result})
		}
	})
}

// getUpdates takes an offset as confirming every update below it.
func (t *telegram) getUpdates(r *http.Request) any {
	if t.Webhook {
		return telegramFailure{http.StatusConflict, t.broken("can't use getUpdates method while webhook is active")}
	}
	offset, _ := strconv.Atoi(r.FormValue("offset")) // 0 confirms nothing
	for {
		events := []object{}
		t.queueMu.Lock()
		for len(t.queue) > 0 && t.queue[0].id < offset {
			close(t.queue[0].confirmed)
			t.queue = t.queue[1:]
		}
		for _, u := range t.queue {
			events = append(events, u.event)
		}
		t.queueMu.Unlock()
		if len(events) > 0 {
			return events
		}
		select {
		case <-t.arrived:
		case <-r.Context().Done():
			return events
		case <-time.After(time.Second):
			return events
		}
	}
}

func (t *telegram) push(ctx context.Context, event any) bool {
	t.queueMu.Lock()
	u := update{id: 1000 + int(t.ids.Add(1)), event: event.(object), confirmed: make(chan struct{})}
	u.event["update_id"], t.queue = u.id, append(t.queue, u)
	t.queueMu.Unlock()
	select {
	case t.arrived <- struct{}{}:
	default:
	}
	select {
	case <-u.confirmed:
		return true
	case <-ctx.Done():
		return false
	}
}

func telegramChat(group, person string) string {
	if group != "" {
		return "-" + group
	}
	return person
}

func (t *telegram) send(r *http.Request) any {
	m := Message{Thread: gjson.Get(r.FormValue("reply_parameters"), "message_id").Raw}
	if group, ok := strings.CutPrefix(r.FormValue("chat_id"), "-"); ok {
		m.Group = group
	} else {
		m.Person = r.FormValue("chat_id")
	}
	return t.store(m, r)
}

func (t *telegram) edit(r *http.Request) any {
	m, found := t.find(r.FormValue("message_id"))
	switch {
	case !found || r.FormValue("chat_id") != telegramChat(m.Group, m.Person):
		return telegramFailure{http.StatusBadRequest, t.broken("message to edit not found")}
	case m.Text == r.FormValue("text") && m.Approve == "":
		return telegramFailure{http.StatusBadRequest, "Bad Request: message is not modified"}
	}
	return t.store(m, r)
}

var telegramPing = regexp.MustCompile(`(^|\W)@\w{4,}`)

func (t *telegram) store(m Message, r *http.Request) any {
	m.Text, m.Code, m.Pings = r.FormValue("text"), nil, false
	buttons := gjson.Get(r.FormValue("reply_markup"), "inline_keyboard.0.#.callback_data")
	m.Approve, m.Deny = buttons.Get("0").Str, buttons.Get("1").Str
	text, entities := utf16.Encode([]rune(m.Text)), gjson.Parse(r.FormValue("entities")).Array()
	if strings.TrimSpace(m.Text) == "" || len(text) > 4096 || len(entities) > 100 || len(m.Approve) > 64 || r.FormValue("parse_mode") != "" {
		return telegramFailure{http.StatusBadRequest, t.broken("the text is empty, or it, its entities or a button's data is too long")}
	}
	prose := slices.Clone(text)
	for _, entity := range entities {
		kind, from := entity.Get("type").Str, int(entity.Get("offset").Int())
		to := from + int(entity.Get("length").Int())
		if to <= from || to > len(text) {
			return telegramFailure{http.StatusBadRequest, t.broken("an entity is outside the text")}
		}
		if kind == "pre" {
			m.Code = append(m.Code, strings.TrimSuffix(string(utf16.Decode(text[from:to])), "\n"))
		}
		if kind == "pre" || kind == "code" {
			clear(prose[from:to])
		}
		m.Pings = m.Pings || strings.HasPrefix(strings.ToLower(entity.Get("url").Str), "tg:")
	}
	m.Pings = m.Pings || telegramPing.MatchString(string(utf16.Decode(prose)))
	within := limit{m.Person, 1, 3, time.Second}
	if m.Group != "" {
		within = limit{"group " + m.Group, 20, 2, time.Minute}
	}
	switch t.write(&m, within, limit{"bot", 30, 30, time.Second}) {
	case TooFast:
		return telegramFailure{http.StatusTooManyRequests, "Too Many Requests: retry after 1"}
	case Refuse:
		return telegramFailure{http.StatusForbidden, "Forbidden: bot can't initiate conversation with a user"}
	default:
		return object{"message_id": json.Number(m.ID), "chat": object{"id": json.Number(telegramChat(m.Group, m.Person))}}
	}
}

func (t *telegram) events(said Said) []any {
	message := object{
		"message_id": json.Number(said.ID), "text": said.Text, "from": object{"id": json.Number(said.From), "is_bot": said.Bot, "first_name": "Someone"},
		"chat": object{"id": json.Number(telegramChat(said.Group, said.From)), "type": cmp.Or(map[string]string{"": "private"}[said.Group], "supergroup")},
	}
	if said.Mention {
		message["text"], message["entities"] = "@Parley_bot "+said.Text, []object{{"type": "mention", "offset": 0, "length": len("@parley_bot")}}
	}
	if said.Thread != "" {
		message["reply_to_message"] = object{"message_id": json.Number(said.Thread)}
	}
	if said.Sticker {
		delete(message, "text")
		message["sticker"] = object{"file_id": "f"}
	}
	return []any{object{"update_id": json.Number(t.newID()), "message": message}}
}

func (t *telegram) click(person string, _ Message, value string) any {
	return object{"update_id": json.Number(t.newID()), "callback_query": object{"id": t.newID(), "from": object{"id": json.Number(person)}, "data": value}}
}

func (t *telegram) request(event any, forgery Forgery) ([]byte, http.Header) {
	header := http.Header{"Content-Type": {"application/json"}}
	if forgery != Stale {
		header.Set("X-Telegram-Bot-Api-Secret-Token", map[Forgery]string{Genuine: t.secret, WrongSecret: "another"}[forgery])
	}
	return encode(event), header
}
