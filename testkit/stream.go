package testkit

import (
	"bufio"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// Event is one server-sent event.
type Event struct {
	Name, ID string
	Data     gjson.Result
}

// Str returns a field of the data.
func (e Event) Str(path string) string { return e.Data.Get(path).String() }

// Events is a sequence of events.
type Events []Event

// Text is the chunks joined, less what a reset discards.
func (events Events) Text() string {
	var text []rune
	for _, event := range events {
		switch event.Name {
		case "chunk":
			text = append(text, []rune(event.Str("content"))...)
		case "reset":
			text = text[:len(text)-int(event.Data.Get("discard").Int())]
		}
	}
	return string(text)
}

// Names is the names with spaces between, and a run of chunks as one.
func (events Events) Names() string {
	var names []string
	for i, event := range events {
		if i == 0 || event.Name != "chunk" || events[i-1].Name != "chunk" {
			names = append(names, event.Name)
		}
	}
	return strings.Join(names, " ")
}

// First returns the first event with the name, or an empty one.
func (events Events) First(name string) Event {
	for _, event := range events {
		if event.Name == name {
			return event
		}
	}
	return Event{}
}

// Last returns the last event.
func (events Events) Last() Event { return events[len(events)-1] }

// Stream is an open event stream.
type Stream struct {
	// Events is what has been read so far.
	Events
	Header                http.Header
	RunID, ConversationID string

	t        testing.TB
	response *http.Response
	lines    *bufio.Scanner
}

// Open starts a stream, which must succeed.
func (c *Client) Open(method, path string, body any) *Stream {
	c.T.Helper()
	response, err := c.Try(method, path, body) //nolint:bodyclose // closed when the test ends
	if err != nil {
		c.T.Fatal(err)
	}
	if response.StatusCode != http.StatusOK {
		c.read(response).Want(http.StatusOK)
	}
	s := &Stream{
		t: c.T, response: response, lines: bufio.NewScanner(response.Body), Header: response.Header,
		RunID: response.Header.Get("X-Run-Id"), ConversationID: response.Header.Get("X-Conversation-Id"),
	}
	s.lines.Buffer(nil, 64<<20)
	c.T.Cleanup(s.Close)
	return s
}

// Chat starts a turn.
func (c *Client) Chat(body any) *Stream {
	c.T.Helper()
	return c.Open(http.MethodPost, ACP+"/chat/stream", body)
}

// Say runs a turn in a new conversation to its end.
func (c *Client) Say(message string) *Stream {
	c.T.Helper()
	return c.Chat(JSON{"message": message}).Finish()
}

// Execute answers a gate.
func (c *Client) Execute(body any) *Stream {
	c.T.Helper()
	return c.Open(http.MethodPost, ACP+"/execute", body)
}

// Follow opens a run's stream.
func (c *Client) Follow(runID string) *Stream {
	c.T.Helper()
	return c.Open(http.MethodGet, ACP+"/runs/"+runID+"/stream", nil)
}

// Next reads one event, and reports false at the end of the stream.
func (s *Stream) Next() (event Event, ok bool) {
	defer time.AfterFunc(Patience, s.Close).Stop()
	for s.lines.Scan() {
		switch field, value, _ := strings.Cut(s.lines.Text(), ": "); {
		case field == "event":
			event.Name = value
		case field == "id":
			event.ID = value
		case field == "data":
			event.Data, ok = gjson.Parse(value), true
		case field == "" && ok:
			s.Events = append(s.Events, event)
			return event, true
		}
	}
	return Event{}, false
}

// Until reads up to the next event with the name.
func (s *Stream) Until(name string) Event {
	s.t.Helper()
	for {
		if event, ok := s.Next(); !ok {
			s.t.Fatalf("the stream ended without %s: %v", name, s.Events)
		} else if event.Name == name {
			return event
		}
	}
}

// UntilText reads until the text so far is text.
func (s *Stream) UntilText(text string) *Stream {
	s.t.Helper()
	for s.Text() != text {
		s.Until("chunk")
	}
	return s
}

// Finish reads to the end, which must be exactly one done or error.
func (s *Stream) Finish() *Stream {
	s.t.Helper()
	for _, ok := s.Next(); ok; _, ok = s.Next() {
		continue
	}
	for i, event := range s.Events {
		if ends := event.Name == "done" || event.Name == "error"; ends != (i == len(s.Events)-1) {
			s.t.Fatalf("a stream must end with one done or error, not: %s (%v)", s.Names(), s.lines.Err())
		}
	}
	if len(s.Events) == 0 {
		s.t.Fatalf("the stream was empty (%v)", s.lines.Err())
	}
	return s
}

// Want fails the test unless the events so far have these Names.
func (s *Stream) Want(names string) *Stream {
	s.t.Helper()
	if s.Names() != names {
		s.t.Fatalf("events are %q, want %q: %v", s.Names(), names, s.Events)
	}
	return s
}

// Gate is the pendingTurnId of the stream's confirm_required.
func (s *Stream) Gate() string { return s.First("confirm_required").Str("pendingTurnId") }

// Close hangs up.
func (s *Stream) Close() { _ = s.response.Body.Close() }
