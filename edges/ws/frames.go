package ws

import (
	"encoding/json"
	"runtime/debug"
	"time"

	"github.com/parley/parley/actors"
	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
	"github.com/parley/parley/edges/im"
)

// request is a client's frame.
type request struct {
	Type      string          `json:"type"`
	RequestID json.RawMessage `json:"requestId"`
	Data      json.RawMessage `json:"data"`

	by chat.Principal
}

func (r *request) decode(into any) error {
	switch {
	case r.Data == nil || string(r.Data) == "null":
		return nil
	case r.Data[0] != '{':
		return chat.ErrInvalid.Withf("data must be an object")
	}
	return api.Unmarshal(r.Data, into)
}

// about decodes a frame that must name a conversation, and returns its id.
func (r *request) about(into any) (int64, error) {
	var named struct {
		ConversationID api.ID `json:"conversationId"`
	}
	if err := r.decode(&named); err != nil {
		return 0, err
	}
	if named.ConversationID == 0 {
		return 0, chat.ErrInvalid.Withf("conversationId is required")
	}
	if into == nil {
		return int64(named.ConversationID), nil
	}
	return int64(named.ConversationID), r.decode(into)
}

func (r *request) reply(kind string, data any) *reply { return &reply{kind, r.RequestID, data} }

func refusal(requestID json.RawMessage, err error) *reply {
	public := chat.Public(err)
	return &reply{"rejected", requestID, map[string]any{"code": public.Code, "message": public.Message, "retryable": public.Retryable}}
}

func (s *socket) handle(text []byte) {
	defer func() {
		if reason := recover(); reason != nil {
			s.edge.Log.Error("a frame's handler panicked", "panic", reason, "stack", string(debug.Stack()))
			s.hangUp(chat.ErrInternal)
		}
	}()
	var (
		r   request
		err error
	)
	if r.by, err = s.who.current(s.edge.Directory, time.Now()); err != nil {
		s.hangUp(err)
	}
	if s.isClosing() {
		return
	}
	err = api.Unmarshal(text, &r)
	if limit := s.edge.Limits.KeyBytes; len(r.RequestID) > limit+len(`""`) {
		r.RequestID, err = nil, chat.ErrInvalid.Withf("requestId is at most %d bytes (limits.key_bytes)", limit)
	}
	if err == nil {
		err = s.dispatch(&r)
	}
	if err != nil {
		s.push(s.refuse(&r, err))
	}
}

func (s *socket) refuse(r *request, err error) *reply {
	if chat.Public(err) == chat.ErrInternal && s.edge.ctx.Err() == nil {
		s.edge.Log.Error("a frame failed", "type", r.Type, "error", err)
	}
	return refusal(r.RequestID, err)
}

func (s *socket) dispatch(r *request) error {
	switch r.Type {
	case "subscribe":
		return s.subscribe(r)
	case "unsubscribe":
		return s.unsubscribe(r)
	case "send":
		s.acknowledge(r, s.send)
	case "confirm":
		s.acknowledge(r, s.confirm)
	case "cancel":
		s.acknowledge(r, s.cancel)
	case "typing":
		return s.typing(r)
	case "read":
		return s.read(r)
	case "ping":
		s.push(r.reply("pong", struct{}{}))
	default:
		return chat.ErrInvalid.Withf("type is %.40q; it must be subscribe, unsubscribe, send, confirm, cancel, typing, read or ping", r.Type)
	}
	return nil
}

// acknowledge answers a request ahead of the events that it causes.
func (s *socket) acknowledge(r *request, act func(*request) (any, error)) {
	place := &promise{}
	s.push(place)
	if data, err := act(r); err != nil {
		place.kept.Store(s.refuse(r, err))
	} else {
		place.kept.Store(r.reply(r.Type+"_ack", data))
	}
	s.flush(false)
}

func (s *socket) send(r *request) (any, error) {
	var draft im.Draft
	id, err := r.about(&draft)
	if err != nil {
		return nil, err
	}
	if s.feedOf(id) == nil {
		f, err := s.openFeed(&r.by, id, nil, nil)
		if err != nil {
			return nil, err
		}
		f.begin()
	}
	return im.Send(s.edge.ctx, s.edge.Core, &r.by, &draft)
}

func (s *socket) confirm(r *request) (any, error) {
	var decision actors.Decision
	if err := r.decode(&decision); err != nil {
		return nil, err
	}
	receipt, err := s.edge.Turns.ResumeTurn(s.edge.ctx, &r.by, decision, nil)
	if err != nil {
		return nil, err
	}
	return map[string]any{
		"pendingTurnId": decision.PendingTurnID, "confirmed": *decision.Confirmed, "duplicate": receipt.Duplicate,
		"conversationId": receipt.ConversationID, "runId": receipt.Approval.RunID,
	}, nil
}

func (s *socket) cancel(r *request) (any, error) {
	var body struct {
		RunID string `json:"runId"`
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if !chat.ValidName(body.RunID) {
		return nil, chat.ErrInvalid.Withf("runId is required: the id of a run")
	}
	run, err := s.edge.Turns.Cancel(s.edge.ctx, &r.by, body.RunID)
	if err != nil {
		return nil, err
	}
	return map[string]any{"conversationId": run.Key.ID, "runId": run.ID, "runStatus": run.Status}, nil
}

func (s *socket) typing(r *request) error {
	id, err := r.about(nil)
	if err != nil {
		return err
	}
	return s.edge.Turns.Typing(s.edge.ctx, &r.by, id)
}

func (s *socket) read(r *request) error {
	var mark im.Mark
	id, err := r.about(&mark)
	if err != nil {
		return err
	}
	return mark.Save(s.edge.ctx, s.edge.Core, &r.by, id)
}
