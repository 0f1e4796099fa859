package actors

import (
	"context"

	"github.com/parley/parley/actors/chat"
)

// Open returns the target conversation, which it creates if need be.
func (t *Turns) Open(ctx context.Context, by *chat.Principal, target Target) (*chat.Snapshot, error) {
	id, err := t.parts.Store.NewID(ctx)
	if err != nil {
		return nil, err
	}
	var snapshot *chat.Snapshot
	err = t.reach(ctx, by, target, id, func(request *chat.Request) (err error) {
		snapshot, err = t.snapshot(ctx, request)
		return err
	})
	return snapshot, err
}

// Look returns a conversation as it stands, to a member.
func (t *Turns) Look(ctx context.Context, by *chat.Principal, conversationID int64, look chat.Look) (*chat.Snapshot, error) {
	request := requestTo(conversationID, by)
	request.Look = &look
	return t.snapshot(ctx, request)
}

// Edit renames or deletes a conversation, or changes its members or rules.
// The snapshot is nil if by is no longer a member.
func (t *Turns) Edit(ctx context.Context, by *chat.Principal, conversationID int64, edit chat.Edit) (*chat.Snapshot, error) {
	request := requestTo(conversationID, by)
	request.Edit = &edit
	return t.snapshot(ctx, request)
}

// MarkRead records that a member has read up to seq. The mark never moves back.
func (t *Turns) MarkRead(ctx context.Context, by *chat.Principal, conversationID, seq int64) error {
	request := requestTo(conversationID, by)
	request.Read = &seq
	_, err := t.snapshot(ctx, request)
	return err
}

// Typing tells the other subscribers that a member is typing.
func (t *Turns) Typing(ctx context.Context, by *chat.Principal, conversationID int64) error {
	request := requestTo(conversationID, by)
	request.Typing = true
	_, err := t.snapshot(ctx, request)
	return err
}

// History returns messages to a member, oldest first.
func (t *Turns) History(ctx context.Context, by *chat.Principal, conversationID int64, query chat.MessageQuery) ([]*chat.Message, error) {
	snapshot, err := t.snapshot(ctx, requestTo(conversationID, by))
	if err != nil {
		return nil, err
	}
	entries, err := t.parts.Store.Messages(ctx, snapshot.Conversation.Ref, query)
	messages := make([]*chat.Message, len(entries))
	for i, entry := range entries {
		messages[i] = entry.AsMessage()
	}
	return messages, err
}

func requestTo(conversationID int64, by *chat.Principal) *chat.Request {
	return &chat.Request{Key: chat.Key{Tenant: by.Tenant, ID: conversationID}, From: *by}
}

func (t *Turns) snapshot(ctx context.Context, request *chat.Request) (*chat.Snapshot, error) {
	reply, err := t.parts.Router.Ask(ctx, request)
	if err != nil {
		return nil, err
	}
	return reply.Snapshot, nil
}
