package fakechat

import (
	"bytes"
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

type feishu struct {
	*Service
	appID, secret, key, token string
	heard                     sync.Map // message id → Said
	sent                      sync.Map // uuid → message id
}

func newFeishu(s *Service) dialect {
	return &feishu{Service: s, appID: "cli_" + rand.Text(), secret: rand.Text(), key: rand.Text(), token: "t-" + rand.Text()}
}

func (f *feishu) credentials() map[string]string {
	credentials := map[string]string{"app_id": f.appID, "app_secret": f.secret}
	if f.Webhook {
		credentials["encrypt_key"] = f.key
	}
	return credentials
}

func feishuFailure(code int, reason string) object { return object{"code": code, "msg": reason} }

func (f *feishu) routes(mux *http.ServeMux) {
	route := func(pattern string, answer func(*http.Request, gjson.Result) object) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body) // a short one is refused below
			var fields object
			switch needsToken := strings.Contains(pattern, "/im/") || strings.Contains(pattern, "/bot/"); {
			case needsToken && r.Header.Get("Authorization") != "Bearer "+f.token:
				fields = feishuFailure(99991663, f.broken("invalid access token"))
			case len(body) > 30_000:
				fields = feishuFailure(230025, f.broken("the length of the message content reaches its limit"))
			default:
				fields = answer(r, gjson.ParseBytes(body))
			}
			w.Header().Set("X-Ogw-Ratelimit-Reset", "1")
			reply(w, cmp.Or(map[any]int{0: http.StatusOK, 99991400: http.StatusTooManyRequests}[fields["code"]], http.StatusBadRequest), fields)
		})
	}
	route("POST /open-apis/auth/v3/tenant_access_token/internal", func(_ *http.Request, body gjson.Result) object {
		if body.Get("app_id").Str != f.appID || body.Get("app_secret").Str != f.secret {
			return feishuFailure(10014, "app secret invalid")
		}
		return object{"code": 0, "tenant_access_token": f.token, "expire": 7200}
	})
	route("POST /callback/ws/endpoint", func(_ *http.Request, body gjson.Result) object {
		if body.Get("AppID").Str != f.appID || body.Get("AppSecret").Str != f.secret {
			return feishuFailure(514, f.broken("auth failed"))
		}
		return object{"code": 0, "data": object{"URL": f.socketURL() + "?device_id=1&service_id=7", "ClientConfig": object{"PingInterval": 5}}}
	})
	route("GET /open-apis/bot/v3/info", func(*http.Request, gjson.Result) object {
		return object{"code": 0, "bot": object{"open_id": "ou_bot"}}
	})
	route("POST /open-apis/im/v1/messages", func(r *http.Request, body gjson.Result) object {
		if r.URL.Query().Get("receive_id_type") != "open_id" || body.Get("receive_id").Str == "" {
			return feishuFailure(230001, f.broken("invalid receive_id"))
		}
		return f.post(Message{Person: body.Get("receive_id").Str}, body)
	})
	route("POST /open-apis/im/v1/messages/{id}/reply", f.answer)
	route("PATCH /open-apis/im/v1/messages/{id}", func(r *http.Request, body gjson.Result) object {
		m, found := f.find(r.PathValue("id"))
		if !found {
			return feishuFailure(230001, f.broken("no such message"))
		}
		return f.store(&m, body, limit{m.ID, 5, 5, time.Second})
	})
	mux.HandleFunc("GET /socket", func(w http.ResponseWriter, r *http.Request) { f.serveSocket(w, r, wire{f.sendFrames, f.receiveFrame}) })
}

func (f *feishu) answer(r *http.Request, body gjson.Result) object {
	heard, found := f.heard.Load(r.PathValue("id"))
	if !found || !body.Get("reply_in_thread").Bool() {
		return feishuFailure(230001, f.broken("not a reply in the thread of a known message"))
	}
	said := heard.(Said)
	m := Message{Group: said.Group, Thread: said.ID}
	if said.Group == "" {
		m.Person = said.From
	}
	return f.post(m, body)
}

func (f *feishu) post(m Message, body gjson.Result) object {
	uuid := body.Get("uuid").Str
	if len(uuid) > 50 || body.Get("msg_type").Str != "interactive" {
		return feishuFailure(230001, f.broken("invalid uuid or msg_type"))
	}
	if id, repeated := f.sent.Load(uuid); repeated {
		return object{"code": 0, "data": object{"message_id": id}}
	}
	fields := f.store(&m, body, limit{m.Group + "/" + m.Person, 5, 5, time.Second})
	if m.ID != "" && uuid != "" {
		f.sent.Store(uuid, m.ID)
	}
	return fields
}

var feishuPing = regexp.MustCompile(`(?i)<at\s`)

func (f *feishu) store(m *Message, body gjson.Result, within limit) object {
	card := gjson.Parse(body.Get("content").Str)
	elements := card.Get("body.elements")
	text := elements.Get("0.content").Str
	if card.Get("schema").Str != "2.0" || !card.Get("config.update_multi").Bool() || strings.TrimSpace(text) == "" {
		return feishuFailure(230099, f.broken("failed to create card content"))
	}
	f.readFenced(m, text, false)
	m.Pings, m.Approve, m.Deny = feishuPing.MatchString(text), elements.Get("1.behaviors.0.value").Raw, elements.Get("2.behaviors.0.value").Raw
	switch f.write(m, within, limit{"app", 1000, 50, time.Minute}) {
	case TooFast:
		return feishuFailure(99991400, "request trigger frequency limit")
	case Refuse:
		return feishuFailure(230028, "the messages do not pass the audit")
	default:
		return object{"code": 0, "data": object{"message_id": m.ID}}
	}
}

func (f *feishu) event(kind string, event object) object {
	return object{"schema": "2.0", "header": object{"event_id": f.newID(), "event_type": kind, "app_id": f.appID}, "event": event}
}

func (f *feishu) events(said Said) []any {
	f.heard.Store(said.ID, said)
	message := object{"message_id": said.ID, "chat_id": "oc_" + said.Group, "chat_type": "group", "message_type": "text"}
	content, sender := object{"text": said.Text}, object{"sender_id": object{"open_id": said.From}, "sender_type": "user"}
	if said.Group == "" {
		message["chat_id"], message["chat_type"] = "oc_with_"+said.From, "p2p"
	}
	if said.Thread != "" {
		message["root_id"], message["parent_id"], message["thread_id"] = said.Thread, said.Thread, "omt_"+said.Thread
	}
	if said.Mention {
		content["text"], message["mentions"] = "@_user_1 "+said.Text, []object{{"key": "@_user_1", "name": "Parley", "id": object{"open_id": "ou_bot"}}}
	}
	if said.Sticker {
		message["message_type"], content = "sticker", object{"file_key": "k"}
	}
	if said.Bot {
		sender["sender_type"] = "bot"
	}
	message["content"] = string(encode(content))
	return []any{f.event("im.message.receive_v1", object{"sender": sender, "message": message})}
}

func (f *feishu) click(person string, m Message, value string) any {
	return f.event("card.action.trigger", object{
		"operator": object{"open_id": person}, "action": object{"tag": "button", "value": gjson.Parse(value).Value()}, "context": object{"open_message_id": m.ID},
	})
}

func (f *feishu) request(event any, forgery Forgery) ([]byte, http.Header) {
	key, plain := sha256.Sum256([]byte(f.key)), encode(event)
	padding := aes.BlockSize - len(plain)%aes.BlockSize
	sealed := append(append([]byte(rand.Text()[:aes.BlockSize]), plain...), bytes.Repeat([]byte{byte(padding)}, padding)...)
	block, _ := aes.NewCipher(key[:]) // the key has the right size
	cipher.NewCBCEncrypter(block, sealed[:aes.BlockSize]).CryptBlocks(sealed[aes.BlockSize:], sealed[aes.BlockSize:])
	body, header := encode(object{"encrypt": sealed}), http.Header{"Content-Type": {"application/json"}}
	if event.(object)["type"] == "url_verification" {
		return body, header
	}
	at, secret, nonce := time.Now(), f.key, rand.Text()
	switch forgery {
	case WrongSecret:
		secret = "another"
	case Stale:
		at = at.Add(-61 * time.Minute)
	}
	header.Set("X-Lark-Request-Timestamp", fmt.Sprint(at.Unix()))
	header.Set("X-Lark-Request-Nonce", nonce)
	header.Set("X-Lark-Signature", fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%d%s%s%s", at.Unix(), nonce, secret, body))))
	return body, header
}

func (f *feishu) push(ctx context.Context, event any) bool { return f.offer(ctx, event) }
