package connector

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/parley/parley/actors"
	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/directory"
	"github.com/parley/parley/edges/api"
)

func TestAFaultIsNotAcknowledged(t *testing.T) {
	fromAnotherNode := chat.Public(io.ErrUnexpectedEOF)
	for err, want := range map[error]bool{io.ErrUnexpectedEOF: false, fromAnotherNode: false, chat.ErrUnavailable: false, chat.ErrInvalid: true, chat.ErrLimit: true} {
		if refusal(err) != want {
			t.Errorf("%v: want refusal to be %t", err, want)
		}
	}
}

// swamped is a conversation that exists, and whose inbox is full.
type swamped struct{ chat.Store }

func (swamped) NewID(context.Context) (int64, error) { return chat.FirstServerID, nil }

func (swamped) Alias(context.Context, string, string, int64) (int64, error) {
	return chat.FirstServerID, nil
}

func (swamped) Ask(context.Context, *chat.Request) (*chat.Reply, error) { return nil, chat.ErrLimit }

func TestChatterThatFindsNoRoomIsNotAcknowledged(t *testing.T) {
	users := directory.New(nil, nil, []chat.User{{ID: "ada", Identities: map[string]string{"slack": "U1"}}})
	turns := actors.New(actors.Parts{Router: swamped{}, Store: swamped{}, Limits: chat.DefaultLimits()})
	c := &Connector{Channel: Channel{Identity: "slack"}, Core: &api.Core{Turns: turns, Directory: users, Agents: &chat.Agents{}}}
	err := c.Message(t.Context(), Message{ID: "2", Sender: "U1", Text: "an aside", Place: Place{Chat: "C1", Thread: "1"}})
	if !errors.Is(err, chat.ErrLimit) {
		t.Errorf("got %v, want the limit", err)
	}
}
