package actors

import (
	"context"
	"errors"
	"strconv"

	"github.com/parley/parley/actors/chat"
)

// Target says which conversation is meant. The zero value is a new bot conversation.
type Target struct {
	ConversationID int64
	// Name stands for a conversation in the tenant, which its first use creates.
	Name string
	// Create is what to make on first use, if not the sender's own bot conversation.
	Create *chat.Create

	session string
}

// Session is the conversation that a user calls by a string of their own.
func Session(userID, sessionID string) Target {
	target := named("session", userID, sessionID)
	target.session = sessionID
	return target
}

// DM is a user's standing conversation with an agent.
func DM(userID, agentCode string) Target {
	target := named("dm", userID, agentCode)
	target.Create = &chat.Create{Type: chat.TypeBot, Owner: userID, Agents: []string{agentCode}}
	return target
}

func named(kind, userID, name string) Target {
	return Target{Name: kind + ":" + strconv.Quote(userID) + ":" + name}
}

type aliasKey struct{ tenant, name string }

// reach calls send with a request addressed to the target. A conversation that it creates is numbered id.
func (t *Turns) reach(ctx context.Context, from *chat.Principal, target Target, id int64, send func(*chat.Request) error) error {
	if target.ConversationID < 0 || target.ConversationID > chat.MaxID {
		return chat.ErrInvalid.Withf("conversationId must be from 1 to 2^53-1")
	}
	create := chat.Create{Type: chat.TypeBot, Owner: from.ID}
	if target.Create != nil {
		create = *target.Create
	}
	create.Ref = id
	request := &chat.Request{Key: chat.Key{Tenant: from.Tenant, ID: target.ConversationID}, From: *from, Create: &create}
	switch {
	case target.ConversationID >= chat.FirstServerID:
		request.Create = nil
		return send(request)
	case target.ConversationID > 0:
		return send(request)
	case target.Name == "":
		request.Key.ID = id
		return send(request)
	}
	alias := aliasKey{from.Tenant, target.Name}
	if known, ok := t.aliases.Get(alias); ok {
		cached := *request
		cached.Key.ID = known
		// Deleting a conversation frees its name.
		if err := send(&cached); !errors.Is(err, chat.ErrDeleted) {
			return err
		}
	}
	var err error
	if request.Key.ID, err = t.parts.Store.Alias(ctx, alias.tenant, alias.name, id); err != nil {
		return err
	}
	t.aliases.Add(alias, request.Key.ID)
	return send(request)
}

// Find returns the id of a named conversation, or 0 if the name has not been used.
func (t *Turns) Find(ctx context.Context, tenant string, target Target) (int64, error) {
	return t.parts.Store.Alias(ctx, tenant, target.Name, 0)
}

// agentOf returns the agent that the target was made for, or "" if it does not exist yet.
func (t *Turns) agentOf(ctx context.Context, from *chat.Principal, target Target) (string, error) {
	id, err := target.ConversationID, error(nil)
	if id == 0 && target.Name != "" {
		id, err = t.Find(ctx, from.Tenant, target)
	}
	if id == 0 {
		return "", err
	}
	switch snapshot, err := t.snapshot(ctx, requestTo(id, from)); {
	case errors.Is(err, chat.ErrNotFound) || errors.Is(err, chat.ErrForbidden):
		return "", nil // the message itself will create it, join it or be refused
	case err != nil || len(snapshot.Conversation.Agents) == 0:
		return "", err
	default:
		return snapshot.Conversation.Agents[0], nil
	}
}
