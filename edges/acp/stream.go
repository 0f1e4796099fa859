package acp

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/parley/parley/actors"
	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
)

type startRequest struct {
	Message        string          `json:"message"`
	AgentCode      string          `json:"agentCode"`
	ConversationID api.ID          `json:"conversationId"`
	SessionID      string          `json:"sessionId"`
	ClientMsgID    string          `json:"clientMsgId"`
	PageContext    json.RawMessage `json:"pageContext"`
	Metadata       json.RawMessage `json:"metadata"`
	OnBusy         string          `json:"onBusy"`
}

type accepted struct {
	RunID          string      `json:"runId"`
	ConversationID int64       `json:"conversationId"`
	MessageID      int64       `json:"messageId"`
	RunStatus      chat.Status `json:"runStatus"`
	Duplicate      bool        `json:"duplicate"`
}

func (e edge) start(w http.ResponseWriter, r *http.Request) error {
	var body startRequest
	if err := e.Decode(r, &body); err != nil {
		return err
	}
	turn := &actors.TurnRequest{
		From: *api.Caller(r), Source: chat.SourceACP, To: actors.Target{ConversationID: int64(body.ConversationID)},
		Text: body.Message, ClientMsgID: cmp.Or(body.ClientMsgID, r.Header.Get("Idempotency-Key")), Agent: body.AgentCode,
		OnBusy: body.OnBusy, PageContext: body.PageContext, Metadata: body.Metadata, Parent: api.Parent(r),
	}
	if body.ConversationID == 0 && body.SessionID != "" {
		turn.To = actors.Session(turn.From.ID, body.SessionID)
	}
	return e.respond(w, r, func(after *chat.Cursor, sink chat.Sink) (*actors.Receipt, error) {
		turn.After = after
		return e.Turns.RunTurn(r.Context(), turn, sink)
	})
}

func (e edge) execute(w http.ResponseWriter, r *http.Request) error {
	var decision actors.Decision
	if err := e.Decode(r, &decision); err != nil {
		return err
	}
	return e.respond(w, r, func(after *chat.Cursor, sink chat.Sink) (*actors.Receipt, error) {
		decision.After = after
		return e.Turns.ResumeTurn(r.Context(), api.Caller(r), decision, sink)
	})
}

func (e edge) follow(w http.ResponseWriter, r *http.Request) error {
	return e.respond(w, r, func(after *chat.Cursor, sink chat.Sink) (*actors.Receipt, error) {
		return e.Turns.Follow(r.Context(), api.Caller(r), api.Path(r, "runId"), after, sink)
	})
}

// respond streams the run that open returns, or only names it if the caller prefers that.
func (e edge) respond(w http.ResponseWriter, r *http.Request, open func(*chat.Cursor, chat.Sink) (*actors.Receipt, error)) error {
	if r.Method == http.MethodPost && strings.Contains(strings.ToLower(strings.Join(r.Header["Prefer"], ",")), "respond-async") {
		receipt, err := open(nil, nil)
		if err != nil {
			return err
		}
		run := receipt.Run
		api.Identify(w, run)
		w.Header().Set("Preference-Applied", "respond-async")
		w.Header().Set("Location", "/api/ai/aurabot/runs/"+run.ID)
		api.Reply(w, http.StatusAccepted, accepted{run.ID, run.Key.ID, run.MessageID, run.Status, receipt.Duplicate})
		return nil
	}
	after, err := api.LastEventID(r)
	if err != nil {
		return err
	}
	stream := e.NewStream()
	receipt, err := open(after, stream)
	if err != nil {
		return err
	}
	last := chat.Cursor{Pos: receipt.Run.FirstPos}
	if after != nil {
		last = *after
	}
	stream.Serve(w, r, receipt, func(dst []byte, event *chat.Event) []byte {
		switch event.Name {
		case chat.EventMessage, chat.EventTurnStarted, chat.EventApprovalDecided:
			return dst
		}
		last = cmp.Or(event.Cursor, last) // an event that is not stored leaves the client where it was
		dst = append(append(dst, "event: "...), event.Name...)
		dst = append(append(dst, "\ndata: "...), event.JSON()...)
		return append(last.Append(append(dst, "\nid: "...)), "\n\n"...)
	})
	return nil
}
