// Package aisdk serves turns as the Vercel AI SDK's UI message stream. A gate is a tool approval.
package aisdk

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/tidwall/gjson"

	"github.com/parley/parley/actors"
	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
	"github.com/parley/parley/edges/frontend"
)

type edge struct{ *api.Core }

// Mount adds the routes to a router that authenticates.
func Mount(router chi.Router, core *api.Core) {
	e := edge{core}
	router.Post("/api/aisdk/{agentCode}", e.Handle(e.send))
	router.Get("/api/aisdk/{agentCode}/{chatId}/stream", e.Handle(e.resume))
}

// request is what Parley uses of a chat transport's body.
type request struct {
	ID      string `json:"id"`
	Trigger string `json:"trigger"`
	// MessageID names the message that was edited, or whose approval was answered.
	MessageID string `json:"messageId"`
	// Message stands for the history in a transport that posts only its last message.
	Message     json.RawMessage `json:"message"`
	PageContext json.RawMessage `json:"pageContext"`
	Metadata    json.RawMessage `json:"metadata"`

	last    gjson.Result
	answers map[string]string // by message id, the approval that is answered in it
	room    int               // bytes left for answers
}

func (q *request) visit(message gjson.Result) error {
	q.last = message
	approval := message.Get(`parts.#(state=="approval-responded").approval`)
	if !approval.Exists() || message.Get("role").Str != "assistant" {
		return nil
	}
	id := message.Get("id").Str
	if q.room -= len(id) + len(approval.Raw); q.room < 0 {
		return chat.ErrTooLarge.Withf("the answered approvals in the history are larger than limits.request_bytes")
	}
	q.answers[strings.Clone(id)] = strings.Clone(approval.Raw) // without the clones, the whole message is kept
	return nil
}

func (e edge) send(w http.ResponseWriter, r *http.Request) error {
	q := &request{answers: map[string]string{}, room: e.Limits.RequestBytes}
	err := frontend.ReadHistory(r, &e.Limits, q, q.visit)
	if err == nil && !q.last.Exists() {
		err = q.visit(gjson.ParseBytes(q.Message))
	}
	if err != nil {
		return err
	}
	if q.ID == "" {
		return chat.ErrInvalid.Withf("id, the chat's id, is required")
	}
	thread, err := frontend.NewThread(e.Core, r, q.ID)
	if err != nil {
		return err
	}
	defer thread.Close()
	// An answer in an earlier message counts only when the client points at it, so a stale one decides nothing.
	answer := q.answers[cmp.Or(q.MessageID, q.last.Get("id").Str)]
	out := &chunks{}
	switch fromUser := q.last.Get("role").Str == "user"; {
	case answer != "" && (q.MessageID != "" || !fromUser):
		out.answered, err = decide(thread, answer)
	case fromUser:
		err = q.say(thread)
	default:
		err = chat.ErrInvalid.Withf("the last message is neither the user's nor an answered approval; to retry a turn, call regenerate()")
	}
	if err == nil {
		serve(w, thread, out)
	}
	return err
}

func (q *request) say(thread *frontend.Thread) error {
	message, err := frontend.ParseMessage(q.last.Raw)
	if err != nil {
		return err
	}
	message.MayBeEdited = q.MessageID == message.ID || q.Trigger == "regenerate-message"
	return thread.Say(chat.SourceAISDK, message, q.PageContext, q.Metadata)
}

type approval struct {
	ID       string `json:"id"`
	Approved *bool  `json:"approved"`
	Reason   string `json:"reason"`
}

func decide(thread *frontend.Thread, answer string) (*approval, error) {
	a := &approval{}
	if err := api.Unmarshal([]byte(answer), a); err != nil {
		return nil, err
	}
	if a.Approved == nil {
		return nil, chat.ErrInvalid.Withf("approval.approved is required: true or false")
	}
	_, err := thread.Decide(actors.Decision{PendingTurnID: a.ID, Confirmed: a.Approved, Reason: a.Reason})
	return a, err
}

func (e edge) resume(w http.ResponseWriter, r *http.Request) error {
	thread, err := frontend.NewThread(e.Core, r, api.Path(r, "chatId"))
	if err != nil {
		return err
	}
	defer thread.Close()
	switch found, err := thread.Rejoin(); {
	case err != nil:
		return err
	case found:
		serve(w, thread, &chunks{})
	default:
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(http.StatusNoContent)
	}
	return nil
}

func serve(w http.ResponseWriter, thread *frontend.Thread, out *chunks) {
	w.Header().Set("X-Vercel-Ai-Ui-Message-Stream", "v1")
	thread.Serve(w, out)
}
