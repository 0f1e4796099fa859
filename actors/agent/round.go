package agent

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/parley/parley/actors/chat"
)

var errReplyTooLong = errors.New("the reply passed limits.reply_bytes")

// round asks the model once. It returns the run's last entry, or nil after storing the model's tool calls.
func (t *turn) round(ctx context.Context) (*chat.Entry, error) {
	user, err := t.Tools.Directory.Admit(t.Session.Run.User)
	if err == nil {
		err = t.Budgets.check(ctx, &user)
	}
	entry := &chat.Entry{}
	var completion *chat.Completion
	if err == nil {
		q := inquiry{turn: t, tools: t.Tools.Allowed(&t.Session, &user), call: &chat.ModelCall{Start: chat.Now()}}
		completion, err = q.ask(ctx)
		entry.Model = q.call
		entry.Warnings = slices.DeleteFunc(q.warnings, func(warning string) bool { return err != nil || slices.Contains(t.warned, warning) })
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		if entry.End = Failure(chat.Public(err)).End; entry.Model != nil {
			entry.Model.Error = entry.End.Error.Code
		}
		return entry, nil
	}
	entry.Streamed, entry.Model.Finish = true, completion.Finish
	switch {
	case completion.Finish == chat.FinishLength:
		entry.Warnings = append(entry.Warnings, "The reply was cut at the length limit.")
	case completion.Finish == chat.FinishFiltered:
		entry.Warnings = append(entry.Warnings, "The reply was cut by the provider's content filter.")
	case len(completion.Calls) > 0:
		for _, raw := range completion.Calls {
			entry.Calls = append(entry.Calls, t.Tools.NewCall(raw))
		}
		entry.Model.State = completion.State
		return nil, t.record(ctx, entry)
	}
	entry.End = &chat.End{Status: chat.Success}
	return entry, nil
}

// attempt makes one request, and streams its text.
func (q *inquiry) attempt(outer context.Context, model *chat.Model, prompt *chat.Prompt) (*chat.Completion, error) {
	ctx, cancel := context.WithCancelCause(outer)
	defer cancel(nil)
	silence := time.AfterFunc(q.Limits.ModelSilence, func() { cancel(chat.ErrModelSilent) })
	defer silence.Stop()
	phase := q.pacer.join()
	defer q.pacer.leave()

	size := 0
	q.meter.start(q.call, model.Price, prompt)
	completion, err := model.Provider.Complete(ctx, prompt, func(piece chat.Piece) {
		silence.Reset(q.Limits.ModelSilence)
		q.meter.count(piece)
		if size += len(piece.Text) + len(piece.Thinking); size > q.Limits.ReplyBytes {
			cancel(errReplyTooLong)
			return
		}
		if piece.Text != "" || piece.Thinking != "" {
			q.spoke = q.spoke || piece.Text != ""
			q.journal.Stream(piece.Text, piece.Thinking)
		}
		if piece.Drained && size > 0 {
			q.pacer.rest(phase, q.Nodes(), q.journal.Audience())
		}
	})
	if completion == nil && outer.Err() != nil {
		completion = &chat.Completion{} // the server may have begun all the same
	}
	q.meter.settle(q.call, completion)
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errReplyTooLong):
		return &chat.Completion{Finish: chat.FinishLength}, nil
	case err != nil && cause != nil:
		return nil, cause
	default:
		return completion, err
	}
}
