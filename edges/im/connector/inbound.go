package connector

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/parley/parley/actors"
	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/im"
)

// toldFor is how long it is remembered that a sender knows how to get linked.
const toldFor = 365 * 24 * time.Hour

var errUnlinked = &chat.Error{Status: http.StatusForbidden, Code: "unlinked"}

// principal returns the directory user that a sender is.
func (c *Connector) principal(sender string) (chat.Principal, error) {
	userID, linked := c.Directory.Linked(c.Tenant, c.Identity, sender)
	if !linked {
		return chat.Principal{}, errUnlinked.Withf("your account is not linked to a Parley user. Ask an administrator to add the identity %q: %q to your user", c.Identity, sender)
	}
	return c.Directory.Principal(c.Tenant, userID)
}

// outsider is an id that no user or token can have, since theirs never begin with a space.
func (c *Connector) outsider(name string) string { return " " + c.Name + ":" + name }

// refusal tells a no, which the sender should hear, from a fault, after which the platform should deliver again.
func refusal(err error) bool {
	known, ok := errors.AsType[*chat.Error](err)
	return ok && known.Status < http.StatusInternalServerError
}

// Message implements Inbox.
func (c *Connector) Message(ctx context.Context, m Message) error {
	direct := m.Place.Person != ""
	// A bot that answers in our threads would keep its rule going for ever.
	if m.Sender == "" || m.Bot && (direct || m.Reply) {
		return nil
	}
	if m.Text = strings.ToValidUTF8(strings.TrimSpace(m.Text), "\uFFFD"); m.Text == "" && m.Mentioned && !direct {
		m.Text = "@AI"
	}
	sender, senderErr := chat.Principal{}, error(errUnlinked)
	if !m.Bot {
		sender, senderErr = c.principal(m.Sender)
	}
	request := c.adapt(m, sender.ID)
	asked := !request.NoTurn && request.Rule == nil
	unlinked := errors.Is(senderErr, errUnlinked)
	switch {
	case asked && unlinked:
		return c.tell(ctx, "unlinked/"+m.Sender, toldFor, m.Place, "I cannot answer: "+senderErr.Error()+".")
	case asked && senderErr != nil:
		return c.refuse(ctx, m, senderErr)
	case asked && m.Text == "":
		return c.refuse(ctx, m, chat.ErrInvalid.Withf("I can read only text"))
	case unlinked && request.Rule != nil:
		name := fmt.Sprintf("%.50s (not a user)", cmp.Or(m.SenderName, m.Sender))
		sender = chat.Principal{Tenant: c.Tenant, ID: c.outsider(m.Sender), Name: name, Service: m.Bot}
	case senderErr != nil:
		return nil //nolint:nilerr // a stranger's chatter is dropped, so it never reaches a turn that has someone's rights
	}
	if m.Text == "" {
		return nil
	}
	request.From = sender
	err := c.store(ctx, m, request)
	switch {
	case !refusal(err):
		return err
	case errors.Is(err, chat.ErrConflict): // a known message that was edited since
		return nil
	case asked:
		return c.refuse(ctx, m, err)
	case errors.Is(err, chat.ErrLimit): // nobody is to be told, so the platform must keep the message and deliver it again
		return err
	default:
		c.Log.Warn("a chat message that asked nothing was refused", "channel", c.Name, "message", m.ID, "error", err)
		return nil
	}
}

func (c *Connector) refuse(ctx context.Context, m Message, reason error) error {
	return c.tell(ctx, "refused/"+m.Place.Chat+"/"+m.ID, keepFor, m.Place, "I cannot answer: "+chat.Public(reason).Message+".")
}

// adapt returns what the message asks for, and in which conversation.
func (c *Connector) adapt(m Message, userID string) *actors.TurnRequest {
	in := &chat.Conversation{Key: chat.Key{Tenant: c.Tenant}, Type: chat.TypeGroup, Agents: []string{c.Agent}}
	// Nobody owns a thread, so nobody reads it who has not spoken in it or lent their rights to it.
	create := &chat.Create{Type: chat.TypeGroup, Name: c.Name + " " + m.Place.Chat, Owner: c.outsider(""), Agents: in.Agents, Join: true}
	name := fmt.Sprintf("channel:%q:%q:thread:%q", c.Name, m.Place.Chat, m.Place.Thread)
	if m.Place.Person != "" {
		in.Type, create = chat.TypeBot, &chat.Create{Type: chat.TypeBot, Name: c.Name, Owner: userID, Agents: in.Agents}
		// An identity that passes to another user must not take its history along.
		name = fmt.Sprintf("channel:%q:%q:user:%q", c.Name, m.Place.Chat, userID)
	} else if !m.Private {
		in.Rules = c.Rules
	}
	said := im.Message{Text: m.Text, SenderID: userID, PlatformID: m.Sender, Bot: m.Bot}
	if m.Bot {
		said.SenderID = m.Alias
	}
	if m.Mentioned {
		said.Mentions = []string{"ai"}
	}
	request := im.Adapt(c.Agents, in, said)
	request.To, request.ClientMsgID = actors.Target{Name: name, Create: create}, m.ID
	request.Origin, _ = json.Marshal(origin{Channel: c.Name, Place: m.Place}) // strings
	return request
}

func (c *Connector) store(ctx context.Context, m Message, request *actors.TurnRequest) error {
	// Each thread is a conversation of its own, so a storm of alerts has to be quieted over the whole chat.
	if rule := request.Rule; rule != nil && rule.Cooldown > 0 {
		until := time.Now().Add(rule.Cooldown)
		_, first, err := c.Notes.HoldNote(ctx, c.Name+"/quiet/"+m.Place.Chat+"/"+rule.ID, m.ID, until, until)
		if err != nil {
			return err
		}
		if !first {
			request.NoTurn, request.Rule = true, nil
		}
	}
	// Chatter is kept, for the model to read, only where the bot has been called in.
	if request.NoTurn {
		if id, err := c.Turns.Find(ctx, c.Tenant, request.To); id == 0 {
			return err
		}
	}
	_, err := c.Turns.RunTurn(ctx, request, nil)
	return err
}
