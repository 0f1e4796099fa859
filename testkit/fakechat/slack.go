package fakechat

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"
)

type slack struct {
	*Service
	botToken, appToken, secret string
}

func newSlack(s *Service) dialect {
	return &slack{s, "xoxb-" + rand.Text(), "xapp-" + rand.Text(), rand.Text()}
}

func (s *slack) credentials() map[string]string {
	if s.Webhook {
		return map[string]string{"bot_token": s.botToken, "signing_secret": s.secret}
	}
	return map[string]string{"bot_token": s.botToken, "app_token": s.appToken}
}

func (s *slack) routes(mux *http.ServeMux) {
	method := func(name, token string, answer func(url.Values) (fields object, failure string)) {
		mux.HandleFunc("POST /"+name, func(w http.ResponseWriter, r *http.Request) {
			fields, failure := object{}, "invalid_auth"
			if cmp.Or(r.FormValue("token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) == token {
				fields, failure = answer(r.Form)
			}
			switch failure {
			case "":
				fields["ok"] = true
				reply(w, http.StatusOK, fields)
			case "ratelimited":
				w.Header().Set("Retry-After", "1")
				reply(w, http.StatusTooManyRequests, object{"ok": false, "error": failure})
			default:
				reply(w, http.StatusOK, object{"ok": false, "error": failure})
			}
		})
	}
	method("auth.test", s.botToken, func(url.Values) (object, string) { return object{"user_id": "UBOT", "bot_id": "BBOT"}, "" })
	method("apps.connections.open", s.appToken, func(url.Values) (object, string) { return object{"url": s.socketURL()}, "" })
	method("chat.postMessage", s.botToken, s.post)
	method("chat.update", s.botToken, s.update)
	mux.HandleFunc("GET /socket", func(w http.ResponseWriter, r *http.Request) {
		s.serveSocket(w, r, wire{
			send: func(ctx context.Context, conn *websocket.Conn, id string, event any) {
				kind := map[any]string{"event_callback": "events_api", "block_actions": "interactive"}[event.(object)["type"]]
				_ = conn.Write(ctx, websocket.MessageText, encode(object{"envelope_id": id, "type": kind, "payload": event}))
			},
			receive: func(_ context.Context, _ *websocket.Conn, message []byte) (string, bool) {
				return gjson.GetBytes(message, "envelope_id").Str, true
			},
		})
	})
}

func slackChannel(group, person string) string {
	if group != "" {
		return "C" + group
	}
	return "D" + person
}

func (s *slack) post(form url.Values) (object, string) {
	m := Message{Thread: form.Get("thread_ts")}
	if group, ok := strings.CutPrefix(form.Get("channel"), "C"); ok {
		m.Group = group
	} else {
		m.Person = strings.TrimPrefix(form.Get("channel"), "D")
	}
	switch {
	case utf8.RuneCountInString(form.Get("text")) > 4000:
		return nil, s.broken("msg_too_long")
	case form.Get("unfurl_links") != "false" || form.Get("unfurl_media") != "false":
		s.broken("Slack would fetch the links that a model wrote")
	}
	return s.store(m, form, limit{slackChannel(m.Group, m.Person), 1, 3, time.Second})
}

func (s *slack) update(form url.Values) (object, string) {
	m, found := s.find(form.Get("ts"))
	switch {
	case !found || form.Get("channel") != slackChannel(m.Group, m.Person):
		return nil, s.broken("message_not_found")
	case len(form.Get("text")) > 4000:
		return nil, s.broken("msg_too_long")
	}
	return s.store(m, form, limit{"chat.update", 50, 3, time.Minute})
}

var slackPing = regexp.MustCompile(`<[!@]`)

func (s *slack) store(m Message, form url.Values, within limit) (object, string) {
	text, parses := form.Get("text"), form.Get("parse") != "none" || form.Get("link_names") != ""
	if form.Has("blocks") { // an edit without them keeps the old ones
		blocks := gjson.Parse(form.Get("blocks"))
		m.Approve, m.Deny = blocks.Get("1.elements.0.[action_id,value]").Raw, blocks.Get("1.elements.1.[action_id,value]").Raw
		if section := blocks.Get("0.text"); section.Exists() {
			text, parses = section.Get("text").Str, !section.Get("verbatim").Bool()
			if utf8.RuneCountInString(text) > 3000 {
				return nil, s.broken("invalid_blocks")
			}
		}
	}
	if strings.TrimSpace(text) == "" {
		return nil, s.broken("no_text")
	}
	s.readFenced(&m, text, true)
	m.Pings = slackPing.MatchString(text) || parses && strings.Contains(text, "@")
	failure := map[Verdict]string{TooFast: "ratelimited", Refuse: "restricted_action"}[s.write(&m, within)]
	return object{"channel": slackChannel(m.Group, m.Person), "ts": m.ID}, failure
}

func (s *slack) events(said Said) []any {
	text := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(said.Text)
	if said.Mention {
		text = "<@UBOT> " + text
	}
	event := func(kind string) any {
		e := object{"type": kind, "channel": slackChannel(said.Group, said.From), "ts": said.ID, "user": said.From, "text": text}
		if said.Thread != "" {
			e["thread_ts"] = said.Thread
		}
		if said.Sticker {
			e["subtype"], e["files"] = "file_share", []object{{"id": "F1", "mimetype": "image/png"}}
		}
		if said.Bot {
			delete(e, "user")
			e["subtype"], e["bot_id"], e["text"], e["attachments"] = "bot_message", said.From, "", []object{{"text": text}}
		}
		return object{"type": "event_callback", "event_id": "Ev" + s.newID(), "event": e}
	}
	if said.Mention && said.Group != "" && !said.Bot {
		return []any{event("app_mention"), event("message")}
	}
	return []any{event("message")}
}

func (s *slack) click(person string, _ Message, value string) any {
	action := object{"type": "button", "block_id": "gate", "action_id": gjson.Get(value, "0").Str, "value": gjson.Get(value, "1").Str, "action_ts": s.newID()}
	return object{"type": "block_actions", "user": object{"id": person}, "actions": []object{action}}
}

func (s *slack) request(event any, forgery Forgery) ([]byte, http.Header) {
	body, kind, at, secret := encode(event), "application/json", time.Now(), s.secret
	if event.(object)["type"] == "block_actions" {
		body, kind = []byte(url.Values{"payload": {string(body)}}.Encode()), "application/x-www-form-urlencoded"
	}
	switch forgery {
	case WrongSecret:
		secret = "another"
	case Stale:
		at = at.Add(-6 * time.Minute)
	}
	mac := hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(mac, "v0:%d:%s", at.Unix(), body)
	return body, http.Header{
		"Content-Type": {kind}, "X-Slack-Request-Timestamp": {fmt.Sprint(at.Unix())}, "X-Slack-Signature": {fmt.Sprintf("v0=%x", mac.Sum(nil))},
	}
}

func (s *slack) push(ctx context.Context, event any) bool { return s.offer(ctx, event) }
