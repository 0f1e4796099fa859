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

// An inquiry is all the requests that it takes to get one reply.
type inquiry struct {
	*turn
	tools    []*chat.ToolOffer
	call     *chat.ModelCall
	warnings []string
	spoke    bool
}

// ask tries the model and then its fallbacks, for as long as no text has been shown.
func (q *inquiry) ask(ctx context.Context) (*chat.Completion, error) {
	var passing error
	for model := q.Agent.Model; ; model = model.Fallback {
		completion, err := q.askModel(ctx, model)
		switch {
		case err == nil || ctx.Err() != nil:
			return completion, err
		case q.spoke:
			cut := *chat.Public(err)
			cut.Retryable = true
			return nil, &cut
		case errors.Is(err, chat.ErrModelFiltered):
			return nil, err // another model is no way round the operator's filter
		case chat.Public(err).Retryable:
			passing = err
		case passing != nil:
			err = passing // a broken fallback does not make an outage final
		}
		if model.Fallback == nil {
			return nil, err
		}
	}
}

func (q *inquiry) askModel(ctx context.Context, model *chat.Model) (*chat.Completion, error) {
	call := q.call
	call.Name, call.ID, call.Provider, call.Forgot = model.Name, model.ID, model.ProviderName, false
	whole := BuildPrompt(q.Session.Run, q.Agent.Instructions, q.Agent.HistoryMessages, q.entries, q.Tools.WireName, call)
	whole.Tools = q.tools
	call.Room = roomIn(windowOf(model), whole)
	if narrower, ok := q.windows[model]; ok {
		call.Room = roomIn(narrower, whole)
	}
	prompt := fit(whole, call)
	if _, guessed := q.windows[model]; prompt.overflows && !guessed {
		return nil, overflow(model, whole)
	}
	for failures := 0; ; {
		q.warnings = prompt.warnings
		completion, err := q.attempt(ctx, model, prompt.Prompt)
		if err == nil || ctx.Err() != nil {
			return completion, err
		}
		q.Log.Warn("a model call failed", "run", q.Session.Run.ID, "model", model.Name, "error", err)
		switch {
		case q.spoke:
			return nil, err
		case errors.Is(err, chat.ErrContextTooLong):
			if !q.narrow(model, whole, &prompt) {
				return nil, err
			}
		case prompt.Question() > 0 && (errors.Is(err, chat.ErrModelFiltered) || errors.Is(err, chat.ErrModelRejected) && model.Fallback == nil):
			// Something in the history may be the cause, and would be so for every later turn.
			call.Forgot = true
			prompt = fit(whole, call)
		default:
			if failures++; !pause(ctx, err, failures) {
				return nil, err
			}
		}
	}
}

// narrow halves the messages of a prompt that the server found too long, for the rest of the turn. It reports whether they got shorter.
func (q *inquiry) narrow(model *chat.Model, whole *chat.Prompt, prompt *fitted) bool {
	if prompt.overflows {
		return false
	}
	before, room := messagesTokens(prompt.Messages), q.call.Room
	q.call.Room = max(before/2, 1)
	shorter := fit(whole, q.call)
	if messagesTokens(shorter.Messages) >= before {
		q.call.Room = room
		return false
	}
	if q.windows == nil {
		q.windows = map[*chat.Model]int{}
	}
	*prompt, q.windows[model] = shorter, preambleTokens(whole)+q.call.Room
	return true
}

func overflow(model *chat.Model, prompt *chat.Prompt) error {
	if preambleTokens(prompt) >= windowOf(model) {
		return chat.ErrContextTooLong.Withf("the agent's instructions and tools do not fit in the model's context_tokens")
	}
	return chat.ErrContextTooLong
}

// pause waits before the next attempt, and reports whether there is to be one.
func pause(ctx context.Context, err error, failures int) bool {
	wait := firstBackoff<<(failures-1) + rand.N(firstBackoff)
	if failure, ok := errors.AsType[*chat.ModelError](err); ok && failure.RetryAfter > 0 {
		wait = failure.RetryAfter
	}
	if !chat.Public(err).Retryable || failures >= attemptsPerModel || wait > longestWait {
		return false
	}
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}
