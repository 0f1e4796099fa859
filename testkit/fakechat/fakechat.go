// Package fakechat plays Slack, Feishu and Telegram on loopback, with their
// signatures, rate limits and length limits. A call that the real service would
// refuse fails the test.
package fakechat

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"
)

// Platforms are the services that can be played.
var Platforms = []string{"slack", "feishu", "telegram"}

// Said is a message to the bot, or near it. People and chats have ids in digits, which suit every platform.
type Said struct {
	ID, From, Text string
	// Group is empty for a DM. Thread is the id of the message that this one answers.
	Group, Thread string

	Mention, Bot bool
	Sticker      bool
}

// Message is one that the bot sent.
type Message struct {
	ID string
	// Person is set in a DM, and Group otherwise. Thread is the message that it is under, or quotes.
	Person, Group, Thread string
	// Text is what a reader sees, and Code the code blocks in it.
	Text  string
	Code  []string
	Pings bool
	Edits int
	// Approve and Deny are what the buttons carry, if there are any.
	Approve, Deny string
}

// Forgery is what is wrong with a webhook request.
type Forgery int

// Telegram has no timestamps: there a stale request has no secret at all.
const (
	Genuine Forgery = iota
	WrongSecret
	Stale
)

// Verdict is what the service does with a post or an edit.
type Verdict int

// TooFast is a 429, and Refuse a no for good.
const (
	Accept Verdict = iota
	TooFast
	Refuse
)

// dialect is what is particular to one platform.
type dialect interface {
	routes(*http.ServeMux)
	// credentials are the config's keys.
	credentials() map[string]string
	// events are what one message is delivered as.
	events(Said) []any
	click(person string, m Message, value string) any
	request(event any, forgery Forgery) (body []byte, header http.Header)
	// push offers an event once on the connection that needs no public URL.
	push(ctx context.Context, event any) (acknowledged bool)
}

// Service is a running platform, with one bot on it.
type Service struct {
	Platform string
	Webhook  bool
	URL      string
	// Credentials are the config's keys. They are new for each service, since an SDK may cache tokens by them.
	Credentials map[string]string

	t       testing.TB
	dialect dialect
	ids     atomic.Int64
	offers  chan offer
	sockets atomic.Int64

	mu       sync.Mutex
	parley   string
	messages []Message
	limits   map[string]*rate.Limiter
	judge    func(Message) Verdict
}

// New starts a platform.
func New(t testing.TB, platform string, webhook bool) *Service {
	s := &Service{Platform: platform, Webhook: webhook, t: t, offers: make(chan offer), limits: map[string]*rate.Limiter{}}
	s.dialect = map[string]func(*Service) dialect{"slack": newSlack, "feishu": newFeishu, "telegram": newTelegram}[platform](s)
	mux := http.NewServeMux()
	s.dialect.routes(mux)
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL, s.Credentials = server.URL, s.dialect.credentials()
	return s
}

// Config is YAML for a channel that is named after the platform.
func (s *Service) Config() string {
	channel := map[string]string{"base_url": s.URL}
	for key, value := range s.Credentials {
		channel[key] = value
	}
	if s.Webhook {
		channel["mode"] = "webhook"
	}
	return string(encode(object{"channels": object{s.Platform: channel}}))
}

// PointAt says where Parley listens.
func (s *Service) PointAt(url string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.parley = url
}

// Judge has each post and edit shown to a function, as the message would be after it. The function may block.
func (s *Service) Judge(judge func(Message) Verdict) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.judge = judge
}

// Messages returns the bot's messages as they are now, oldest first.
func (s *Service) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]Message(nil), s.messages...)
}

func (s *Service) find(id string) (Message, bool) {
	for _, m := range s.Messages() {
		if m.ID == id {
			return m, true
		}
	}
	return Message{}, false
}

// limit is a number of calls in a time, of which a few may come at once.
type limit struct {
	name         string
	calls, burst int
	per          time.Duration
}

// write stores a new message, which it gives an id, or an edited one.
func (s *Service) write(m *Message, limits ...limit) Verdict {
	s.mu.Lock()
	judge, within := s.judge, true
	for _, l := range limits {
		if s.limits[l.name] == nil {
			s.limits[l.name] = rate.NewLimiter(rate.Every(l.per/time.Duration(l.calls)), l.burst)
		}
		if !s.limits[l.name].Allow() {
			within = false
			s.t.Errorf("%s: more than %d calls in %s (%s)", s.Platform, l.calls, l.per, l.name)
		}
	}
	s.mu.Unlock()
	if !within {
		return TooFast
	}
	if m.ID != "" {
		m.Edits++
	}
	if judge != nil {
		if verdict := judge(*m); verdict != Accept {
			return verdict
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.messages {
		if s.messages[i].ID == m.ID {
			s.messages[i] = *m
			return Accept
		}
	}
	m.ID = s.newID()
	s.messages = append(s.messages, *m)
	return Accept
}

func (s *Service) newID() string { return fmt.Sprint(1000 + s.ids.Add(1)) }

// broken fails the test for a call that breaks the platform's rules, and returns the reason.
func (s *Service) broken(reason string) string {
	s.t.Errorf("%s refused a call: %s", s.Platform, reason)
	return reason
}

type object = map[string]any

func encode(value any) []byte {
	encoded, _ := json.Marshal(value) // plain data
	return encoded
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(encode(body))
}
