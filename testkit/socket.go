package testkit

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"testing"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"
)

// IM is the prefix of the conversation routes, and WS the socket's path.
const (
	IM = "/api/im/conversations"
	WS = "/api/im/ws"
)

// Group creates a group that the client owns, and returns its id.
func (c *Client) Group(members ...string) string {
	c.T.Helper()
	return c.Post(IM, JSON{"type": "group", "memberIds": members}).Get("conversationId").Raw
}

// Tell posts a message over REST, and returns the acknowledgement.
func (c *Client) Tell(conversationID, content string) gjson.Result {
	c.T.Helper()
	return c.Post(IM+"/"+conversationID+"/messages", JSON{"content": content})
}

// Socket is an open WebSocket. It reads only when asked to.
type Socket struct {
	// Events is the pushes that have been read so far, without the replies to Ask.
	Events
	// Err is why the socket ended, once Next has reported false.
	Err  error
	Conn *websocket.Conn

	t     testing.TB
	asked int
}

// Dial opens a socket with the client's headers. The status is the handshake's, or 0 if there was none.
func (c *Client) Dial(subprotocols ...string) (socket *Socket, status int, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	options := &websocket.DialOptions{HTTPHeader: c.Header, Subprotocols: subprotocols, HTTPClient: c.http}
	conn, response, err := websocket.Dial(ctx, c.URL+WS, options) //nolint:bodyclose // the library closes it
	if response != nil {
		status = response.StatusCode
	}
	if err != nil {
		return nil, status, err
	}
	conn.SetReadLimit(64 << 20)
	socket = &Socket{Conn: conn, t: c.T}
	c.T.Cleanup(socket.Close)
	return socket, status, nil
}

// Socket opens a socket, which must succeed, and returns once the server serves it.
func (c *Client) Socket() *Socket {
	c.T.Helper()
	socket, status, err := c.Dial()
	if err != nil || status != http.StatusSwitchingProtocols {
		c.T.Fatalf("open a socket: status %d: %v", status, err)
	}
	return socket.Sync()
}

// Watch opens a socket that is subscribed to the conversation.
func (c *Client) Watch(conversationID string) *Socket {
	c.T.Helper()
	socket := c.Socket()
	socket.Subscribe(JSON{"conversationId": conversationID})
	return socket
}

// Write sends a frame, as it is if it is a string and otherwise as JSON.
func (s *Socket) Write(frame any) {
	s.t.Helper()
	text, isText := frame.(string)
	payload, err := []byte(text), error(nil)
	if !isText {
		payload, err = json.Marshal(frame)
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	if err == nil {
		err = s.Conn.Write(ctx, websocket.MessageText, payload)
	}
	if err != nil {
		s.t.Fatal("write a frame: ", err)
	}
}

func (s *Socket) read() (event Event, requestID string, ok bool) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	_, text, err := s.Conn.Read(ctx)
	if s.Err = err; err != nil {
		return Event{}, "", false
	}
	if !json.Valid(text) {
		s.t.Errorf("a frame is not JSON: %.500s", text)
	}
	frame := gjson.ParseBytes(text)
	return Event{Name: frame.Get("type").Str, ID: frame.Get("id").Str, Data: frame.Get("data")}, frame.Get("requestId").String(), true
}

// Next reads one frame, and reports false once the socket has ended.
func (s *Socket) Next() (Event, bool) {
	event, _, ok := s.read()
	if ok {
		s.Events = append(s.Events, event)
	}
	return event, ok
}

// Ask sends a frame and returns its reply, which may be a refusal.
func (s *Socket) Ask(kind string, data any) Event {
	s.t.Helper()
	s.asked++
	id := "ask-" + strconv.Itoa(s.asked)
	s.Write(JSON{"type": kind, "requestId": id, "data": data})
	for {
		switch event, requestID, ok := s.read(); {
		case !ok:
			s.t.Fatalf("the socket ended without a reply to %s: %v", kind, s.Err)
		case requestID == id:
			return event
		default:
			s.Events = append(s.Events, event)
		}
	}
}

// Must is Ask for a reply of one type.
func (s *Socket) Must(kind string, data any, reply string) Event {
	s.t.Helper()
	event := s.Ask(kind, data)
	if event.Name != reply {
		s.t.Fatalf("the reply to %s is %s, want %s: %s", kind, event.Name, reply, event.Data.Raw)
	}
	return event
}

// Subscribe returns the subscribed frame.
func (s *Socket) Subscribe(data JSON) Event {
	s.t.Helper()
	return s.Must("subscribe", data, "subscribed")
}

// Send returns the send_ack frame.
func (s *Socket) Send(conversationID, content string) Event {
	s.t.Helper()
	return s.Must("send", JSON{"conversationId": conversationID, "content": content}, "send_ack")
}

// Sync reads everything that the server had queued for the socket when it got a ping.
func (s *Socket) Sync() *Socket {
	s.t.Helper()
	s.Must("ping", nil, "pong")
	return s
}

// Until reads up to the next frame of the type.
func (s *Socket) Until(name string) Event {
	s.t.Helper()
	for {
		if event, ok := s.Next(); !ok {
			s.t.Fatalf("the socket ended without %s (%v): %s", name, s.Err, s.Names())
		} else if event.Name == name {
			return event
		}
	}
}

// UntilText reads until the text so far is text.
func (s *Socket) UntilText(text string) *Socket {
	s.t.Helper()
	for s.Text() != text {
		s.Until("chunk")
	}
	return s
}

// Want fails the test unless the pushes so far have these Names.
func (s *Socket) Want(names string) *Socket {
	s.t.Helper()
	if s.Names() != names {
		s.t.Fatalf("frames are %q, want %q: %.4000v", s.Names(), names, s.Events)
	}
	return s
}

// Cursor is the id of the last push that had one.
func (s *Socket) Cursor() (cursor string) {
	for _, event := range s.Events {
		if event.ID != "" {
			cursor = event.ID
		}
	}
	return cursor
}

// Closed reads to the end and returns the close code, or -1 if there was no close frame.
func (s *Socket) Closed() int {
	for _, ok := s.Next(); ok; _, ok = s.Next() {
		continue
	}
	return int(websocket.CloseStatus(s.Err))
}

// Close drops the connection.
func (s *Socket) Close() { _ = s.Conn.CloseNow() }
