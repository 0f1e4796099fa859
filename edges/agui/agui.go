// Package agui serves turns to AG-UI 1.0 clients. A gate is an interrupt.
package agui

import (
	"encoding/json"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/tidwall/gjson"

	"github.com/parley/parley/actors"
	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
	"github.com/parley/parley/edges/frontend"
)

// maxAnswers bounds the runs that one response follows.
const maxAnswers = 16

type edge struct{ *api.Core }

// Mount adds the route to a router that authenticates.
func Mount(router chi.Router, core *api.Core) {
	router.Post("/api/agui/{agentCode}", core.Handle(edge{core}.run))
}

// input is what Parley uses of a RunAgentInput.
type input struct {
	ThreadID string          `json:"threadId"`
	RunID    string          `json:"runId"`
	Context  json.RawMessage `json:"context"`
	Resume   json.RawMessage `json:"resume"`

	answers  []answer
	said     string // the user's last message
	saidLast bool   // nothing follows it
}

type answer struct {
	InterruptID string `json:"interruptId"`
	Status      string `json:"status"`
	Payload     struct {
		Approved   *bool           `json:"approved"`
		EditedArgs json.RawMessage `json:"editedArgs"`
		Reason     string          `json:"reason"`
	} `json:"payload"`
}

func (a *answer) abandons() bool { return a.Status == "cancelled" }

func (a *answer) decision() actors.Decision {
	if a.abandons() {
		return actors.Decision{PendingTurnID: a.InterruptID, Confirmed: new(false)}
	}
	return actors.Decision{PendingTurnID: a.InterruptID, Confirmed: a.Payload.Approved, Input: a.Payload.EditedArgs, Reason: a.Payload.Reason}
}

func (e edge) read(r *http.Request) (*input, error) {
	in := &input{}
	err := frontend.ReadHistory(r, &e.Limits, in, func(message gjson.Result) error {
		if in.saidLast = message.Get("role").Str == "user"; in.saidLast {
			in.said = message.Raw
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	resume := gjson.ParseBytes(in.Resume)
	switch {
	case in.ThreadID == "":
		return nil, chat.ErrInvalid.Withf("threadId is required")
	case resume.Type != gjson.Null && (!resume.IsArray() || resume.Get("#").Int() > maxAnswers):
		return nil, chat.ErrInvalid.Withf("resume must be an array of at most %d answers", maxAnswers)
	}
	for _, entry := range resume.Array() {
		var a answer
		if err := api.Unmarshal([]byte(entry.Raw), &a); err != nil {
			return nil, err
		}
		if !a.abandons() && (a.Status != "resolved" || a.Payload.Approved == nil) {
			return nil, chat.ErrInvalid.Withf(`an interrupt is answered with status "resolved" and payload {"approved": true or false}, or with status "cancelled"`)
		}
		in.answers = append(in.answers, a)
	}
	if in.said == "" && in.answers == nil {
		return nil, chat.ErrInvalid.Withf("messages holds no message from the user, and resume no answer")
	}
	if gjson.GetBytes(in.Context, "#").Int() == 0 {
		in.Context = nil
	}
	return in, nil
}

func (e edge) run(w http.ResponseWriter, r *http.Request) error {
	in, err := e.read(r)
	if err != nil {
		return err
	}
	// A client with an open interrupt can send a new message only together with its answer.
	var message *frontend.Message
	if in.answers == nil || in.saidLast {
		if message, err = frontend.ParseMessage(in.said); err != nil {
			return err
		}
		if message.ID == "" && in.answers != nil {
			return chat.ErrInvalid.Withf("the last message needs an id, which tells a new one from the one that was interrupted")
		}
	}
	thread, err := frontend.NewThread(e.Core, r, in.ThreadID)
	if err != nil {
		return err
	}
	defer thread.Close()
	out := &events{threadID: in.ThreadID, runID: in.RunID}
	for _, answer := range in.answers {
		run, err := thread.Decide(answer.decision())
		if err != nil {
			return err
		}
		if message != nil && message.ID == run.ClientMsgID {
			message = nil
		}
		out.answered = &answer
	}
	if message != nil {
		if err := thread.Say(chat.SourceAGUI, message, in.Context, nil); err != nil {
			return err
		}
		out.answered = nil
	}
	thread.Serve(w, out)
	return nil
}
