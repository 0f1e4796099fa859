package fakechat

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
)

const patience = 30 * time.Second

// Say delivers a message until it is acknowledged, and returns it with its id.
func (s *Service) Say(said Said) Said {
	s.t.Helper()
	if said.ID == "" {
		said.ID = s.newID()
	}
	for _, event := range s.dialect.events(said) {
		s.deliver(event)
	}
	return said
}

// Click presses a button, as the person, whether or not they could see it.
func (s *Service) Click(person string, m Message, value string) {
	s.t.Helper()
	s.deliver(s.dialect.click(person, m, value))
}

// Forge sends a message to the webhook once, and returns the status.
func (s *Service) Forge(said Said, forgery Forgery) int {
	said.ID = s.newID()
	status, _ := s.Call(s.dialect.events(said)[0], forgery)
	return status
}

// Call sends an event to the webhook once.
func (s *Service) Call(event any, forgery Forgery) (status int, reply string) {
	s.mu.Lock()
	url := s.parley + "/channels/" + s.Platform + "/events"
	s.mu.Unlock()
	body, header := s.dialect.request(event, forgery)
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	request.Header, request.Close = header, true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // the caller looks at what came
	return response.StatusCode, string(text)
}

func (s *Service) deliver(event any) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	for retry := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-retry {
		if s.Webhook {
			if status, _ := s.Call(event, Genuine); status == http.StatusOK {
				return
			}
		} else if s.dialect.push(ctx, event) {
			return
		}
	}
	s.t.Fatalf("%s's event was never acknowledged", s.Platform)
}

// offer hands an event to whichever socket is open, and gives it the three seconds that platforms do.
func (s *Service) offer(ctx context.Context, event any) bool {
	acknowledged := make(chan bool, 1)
	select {
	case s.offers <- offer{event, acknowledged}:
	case <-ctx.Done():
		return false
	}
	select {
	case ok := <-acknowledged:
		return ok
	case <-time.After(3 * time.Second):
		return false
	}
}

// offer is an event on its way over a socket.
type offer struct {
	event        any
	acknowledged chan<- bool
}

// wire is how a platform's socket carries events.
type wire struct {
	// send writes an event under an id.
	send func(ctx context.Context, conn *websocket.Conn, id string, event any)
	// receive reads a client's message, which may answer an id.
	receive func(ctx context.Context, conn *websocket.Conn, message []byte) (id string, ok bool)
}

// Sockets is the number of clients that are connected.
func (s *Service) Sockets() int { return int(s.sockets.Load()) }

func (s *Service) socketURL() string { return "ws" + strings.TrimPrefix(s.URL, "http") + "/socket" }

// serveSocket sends the offers to a client until it leaves.
func (s *Service) serveSocket(w http.ResponseWriter, r *http.Request, wire wire) {
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{OriginPatterns: []string{"api.slack.com"}})
	if err != nil {
		return
	}
	s.sockets.Add(1)
	defer s.sockets.Add(-1)
	ctx, left := context.WithCancel(s.t.Context())
	var (
		waiting sync.Map
		reading sync.WaitGroup
	)
	defer reading.Wait()
	defer func() { _ = conn.CloseNow() }()
	reading.Go(func() {
		defer left()
		for {
			_, message, err := conn.Read(ctx)
			if err != nil {
				return
			}
			id, ok := wire.receive(ctx, conn, message)
			if o, found := waiting.LoadAndDelete(id); found {
				o.(offer).acknowledged <- ok
			}
		}
	})
	for ping := time.Tick(10 * time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-ping:
			_ = conn.Ping(ctx)
		case o := <-s.offers:
			id := s.newID()
			waiting.Store(id, o)
			wire.send(ctx, conn, id, o.event)
		}
	}
}
