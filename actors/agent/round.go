package agent

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/parley/parley/actors/chat"
)

// The one retry policy for models. Providers never retry.
const (
	attemptsPerModel = 3
	firstBackoff     = 250 * time.Millisecond
	longestWait      = time.Minute // a longer Retry-After goes to the fallback instead
)

var errReplyTooLong = errors.New("the reply passed limits.reply_bytes")

// round asks the model once. It returns the run's last entry, or nil after storing the model's tool calls.
func (t *turn) round(ctx context.Context) (*chat.Entry, error) {
	user, err := t.Tools.Directory.Admit(t.Session.Run.User)
	if err != nil {
		return Failure(chat.Public(err)), nil
	}
	prompt := BuildPrompt(t.Session.Run, t.Agent.Instructions, t.Agent.HistoryMessages, t.entries, t.Tools.WireName)
	prompt.Tools = t.Tools.Allowed(&t.Session, &user)

	call := &chat.ModelCall{Start: chat.Now()}
	completion, err := t.ask(ctx, prompt, call)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		entry := Failure(chat.Public(err))
		entry.Model, call.Error = call, entry.End.Error.Code
		return entry, nil
	}
	entry := &chat.Entry{Streamed: true, Model: call}
	switch {
	case completion.Finish == chat.FinishLength:
		entry.Warnings = []string{"The reply was cut at the length limit."}
	case completion.Finish == chat.FinishFiltered:
		entry.Warnings = []string{"The reply was cut by the provider's content filter."}
	case len(completion.Calls) > 0:
		for _, raw := range completion.Calls {
			entry.Calls = append(entry.Calls, t.Tools.NewCall(raw))
		}
		return nil, t.record(ctx, entry)
	}
	entry.End = &chat.End{Status: chat.Success}
	return entry, nil
}

// ask tries the model and then its fallbacks, for as long as no text has been shown.
func (t *turn) ask(ctx context.Context, prompt *chat.Prompt, call *chat.ModelCall) (*chat.Completion, error) {
	model := t.Agent.Model
	for attempt := 1; ; attempt++ {
		call.Name, call.ID, call.Provider = model.Name, model.ID, model.ProviderName
		completion, spoke, err := t.attempt(ctx, model, prompt)
		if err == nil {
			call.Usage, call.Finish, call.State = model.Price.Cost(completion.Usage), completion.Finish, completion.State
			return completion, nil
		}
		if ctx.Err() != nil {
			return nil, err
		}
		t.Log.Warn("a model call failed", "run", t.Session.Run.ID, "model", model.Name, "attempt", attempt, "error", err)
		wait := firstBackoff<<(attempt-1) + rand.N(firstBackoff)
		if failure, ok := errors.AsType[*chat.ModelError](err); ok && failure.RetryAfter > 0 {
			wait = failure.RetryAfter
		}
		switch {
		case spoke:
			cut := *chat.Public(err)
			cut.Retryable = true
			return nil, &cut
		case chat.Public(err).Retryable && attempt < attemptsPerModel && wait <= longestWait:
			select {
			case <-time.After(wait):
			case <-ctx.Done():
			}
		case model.Fallback != nil:
			model, attempt = model.Fallback, 0
		default:
			return nil, err
		}
	}
}

func (t *turn) attempt(ctx context.Context, model *chat.Model, prompt *chat.Prompt) (completion *chat.Completion, spoke bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(t.Limits.ModelSilence, func() { cancel(chat.ErrModelSilent) })
	defer silence.Stop()
	t.pacer.streams.Add(1)
	defer t.pacer.streams.Add(-1)

	size := 0
	completion, err = model.Provider.Complete(ctx, prompt, func(piece chat.Piece) {
		silence.Reset(t.Limits.ModelSilence)
		if size += len(piece.Text) + len(piece.Thinking); size > t.Limits.ReplyBytes {
			cancel(errReplyTooLong)
			return
		}
		if piece.Text != "" || piece.Thinking != "" {
			spoke = spoke || piece.Text != ""
			t.journal.Stream(piece.Text, piece.Thinking)
		}
		if piece.Drained && size > 0 {
			t.pacer.rest(t.journal.Audience())
		}
	})
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errReplyTooLong):
		return &chat.Completion{Finish: chat.FinishLength}, spoke, nil
	case err != nil && cause != nil:
		return nil, spoke, cause
	default:
		return completion, spoke, err
	}
}
