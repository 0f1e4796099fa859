package ws

import (
	"encoding/json"
	"errors"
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

	conversation int64 // zero if it has none
	fault        error // why it is refused unread
	cost         int   // its share of the socket's pending
	by           chat.Principal
	held         *feed // keeps events back until the acknowledgement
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

func (r *request) reply(kind string, data any) *reply { return &reply{kind, r.RequestID, data} }

func refusal(requestID json.RawMessage, err error) *reply {
	public := chat.Public(err)
	return &reply{"rejected", requestID, map[string]any{"code": public.Code, "message": public.Message, "retryable": public.Retryable}}
}

func (s *socket) handle(text []byte) {
	defer s.survive()
	if s.isClosing() {
		return
	}
	r := &request{}
	r.fault = api.Unmarshal(text, r)
	if limit := s.edge.Limits.KeyBytes; len(r.RequestID) > limit+len(`""`) {
		r.RequestID, r.fault = nil, chat.ErrInvalid.Withf("requestId is at most %d bytes (limits.key_bytes)", limit)
	}
	if r.fault == nil {
		r.conversation, r.fault = s.conversationOf(r)
	}
	s.enqueue(r, len(text))
}

func (s *socket) survive() {
	if reason := recover(); reason != nil {
		s.edge.Log.Error("a frame's handler panicked", "panic", reason, "stack", string(debug.Stack()))
		s.hangUp(chat.ErrInternal)
	}
}

// conversationOf asks only storage, and never the conversation's owner. A gate or run that is unknown is left for its handler to refuse.
func (s *socket) conversationOf(r *request) (id int64, err error) {
	switch r.Type {
	case "subscribe", "unsubscribe", "send", "typing", "read":
		var named struct {
			ConversationID api.ID `json:"conversationId"`
		}
		if err = r.decode(&named); err == nil && named.ConversationID == 0 {
			err = chat.ErrInvalid.Withf("conversationId is required")
		}
		return int64(named.ConversationID), err
	case "confirm":
		var (
			decision actors.Decision
			gate     *chat.Approval
		)
		if err = r.decode(&decision); err != nil {
			return 0, err
		}
		if gate, err = s.edge.Store.Approval(s.edge.ctx, s.who.user.Tenant, decision.PendingTurnID); err == nil {
			id = gate.Key.ID
		}
	case "cancel":
		var run *chat.Run
		runID, invalid := r.runID()
		if invalid != nil {
			return 0, invalid
		}
		if run, err = s.edge.Store.Run(s.edge.ctx, s.who.user.Tenant, runID); err == nil {
			id = run.Key.ID
		}
	}
	if errors.Is(err, chat.ErrNotFound) {
		return 0, nil
	}
	return id, err
}

func (s *socket) carryOut(r *request) {
	defer s.survive()
	var err error
	if r.by, err = s.who.current(s.edge.Directory, time.Now()); err != nil {
		s.hangUp(err)
	}
	if s.isClosing() {
		return
	}
	if err = r.fault; err == nil {
		err = s.dispatch(r)
	}
	if err != nil {
		s.push(s.refuse(r, err))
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
		s.unsubscribe(r)
	case "send":
		s.acknowledge(r, s.send)
	case "confirm":
		s.acknowledge(r, s.confirm)
	case "cancel":
		s.acknowledge(r, s.cancel)
	case "typing":
		return s.edge.Turns.Typing(s.edge.ctx, &r.by, r.conversation)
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
	s.setAcking(r, true)
	if f := s.feedOf(r.conversation); f != nil {
		r.held = f.hold()
	}
	if data, err := act(r); err != nil {
		s.push(s.refuse(r, err))
	} else {
		s.push(r.reply(r.Type+"_ack", data))
	}
	if r.held != nil {
		r.held.letGo()
	}
	s.setAcking(r, false)
	s.flush(false)
}

func (s *socket) send(r *request) (any, error) {
	var draft im.Draft
	if err := r.decode(&draft); err != nil {
		return nil, err
	}
	if r.held == nil {
		f, err := s.openFeed(&r.by, r.conversation, nil, nil)
		if err != nil {
			return nil, err
		}
		r.held = f.hold()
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

func (r *request) runID() (string, error) {
	var body struct {
		RunID string `json:"runId"`
	}
	err := r.decode(&body)
	if err == nil && !chat.ValidName(body.RunID) {
		err = chat.ErrInvalid.Withf("runId is required: the id of a run")
	}
	return body.RunID, err
}

func (s *socket) cancel(r *request) (any, error) {
	runID, _ := r.runID() // conversationOf has checked it
	run, err := s.edge.Turns.Cancel(s.edge.ctx, &r.by, runID)
	if err != nil {
		return nil, err
	}
	return map[string]any{"conversationId": run.Key.ID, "runId": run.ID, "runStatus": run.Status}, nil
}

func (s *socket) read(r *request) error {
	var mark im.Mark
	if err := r.decode(&mark); err != nil {
		return err
	}
	return mark.Save(s.edge.ctx, s.edge.Core, &r.by, r.conversation)
}
