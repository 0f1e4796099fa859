// Package agent is the loop of a turn: ask the model, run its tools, repeat.
//
// It keeps nothing that is not in the run's entries, so a new turn, a resumed
// one and a recovered one all take the same path.
package agent

import (
	"context"
	"errors"
	"log/slog"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/command"
)

// Journal is the turn's line to its conversation.
type Journal interface {
	// Stream adds to the draft, which the next Streamed entry stores.
	Stream(text, thinking string)
	// Record returns once the entries are stored, and filled in.
	Record(context.Context, ...*chat.Entry) error
	// Audience is how many subscribers each piece of text costs.
	Audience() int
}

// Job is one stretch of a run, from its start or a pause to its end or the next pause.
type Job struct {
	Run *chat.Run
	// Entries are the run's own and its history, in order.
	Entries []*chat.Entry
	Journal Journal
	Meter   *Meter
}

// Runner runs turns.
type Runner struct {
	Agents  *chat.Agents
	Tools   *command.Pipeline
	Budgets *Budgets   // nil if there are none
	Nodes   func() int // in the cluster
	Limits  chat.Limits
	Log     *slog.Logger

	pacer pacer
}

type turn struct {
	*Runner
	command.Session
	journal Journal
	meter   *Meter
	entries []*chat.Entry
	input   *chat.Input
	rounds  int
	said    string // the model's latest text
	warned  []string
	// windows holds, for each model that refused a prompt as too long, the size to try instead.
	windows map[*chat.Model]int
}

// Run returns the entry that pauses or ends the run. An error means that the
// run was not ended: ctx is done, or storage failed.
func (r *Runner) Run(ctx context.Context, job Job) (*chat.Entry, error) {
	t := &turn{Runner: r, journal: job.Journal, meter: job.Meter, entries: job.Entries}
	t.Session = command.Session{Run: job.Run, Agent: r.Agents.ByCode[job.Run.Agent], Agents: r.Agents, Record: t.record}
	for _, entry := range job.Entries {
		if entry.RunID == job.Run.ID {
			t.apply(entry)
		}
	}
	timed, cancel := context.WithTimeoutCause(ctx, r.Limits.TurnTime-job.Run.Worked, chat.ErrTurnTimeout)
	defer cancel()
	r.Tools.AwaitOffers(timed, t.Agent)
	last, err := t.loop(timed)
	if err != nil && errors.Is(context.Cause(timed), chat.ErrTurnTimeout) {
		return Failure(chat.ErrTurnTimeout), nil
	}
	return last, err
}

// Failure is the entry that ends a run with an error.
func Failure(cause *chat.Error) *chat.Entry {
	return &chat.Entry{End: &chat.End{Status: chat.Failed, Error: cause}}
}

func (t *turn) loop(ctx context.Context) (last *chat.Entry, err error) {
	for last == nil && err == nil {
		switch {
		case t.Waiting():
			var gate *chat.Approval
			if gate, err = t.Tools.Advance(ctx, &t.Session); gate != nil {
				last = &chat.Entry{Gate: gate, End: &chat.End{Status: chat.Pending, Content: t.said}}
			}
		case t.input.Call != nil:
			last, err = t.direct(ctx)
		case t.Agent == nil:
			last = Failure(chat.ErrUnknownAgent.Withf("the agent %q is no longer configured", t.Session.Run.Agent))
		case t.rounds >= t.Limits.ModelRounds:
			last = Failure(chat.ErrRounds)
		default:
			last, err = t.round(ctx)
		}
	}
	return last, err
}

// direct stands in for the model when a client names the tool itself.
func (t *turn) direct(ctx context.Context) (*chat.Entry, error) {
	switch call := *t.input.Call; {
	case t.Last == nil:
		return nil, t.record(ctx, &chat.Entry{Calls: []chat.Call{call}})
	case t.Last.Success:
		return &chat.Entry{Text: call.Name + " succeeded.", End: &chat.End{Status: chat.Success}}, nil
	default:
		return Failure(&chat.Error{Code: "tool_failed", Message: call.Name + " did not succeed"}), nil
	}
}

func (t *turn) record(ctx context.Context, entries ...*chat.Entry) error {
	if err := t.journal.Record(ctx, entries...); err != nil {
		return err
	}
	for _, entry := range entries {
		t.apply(entry)
	}
	t.entries = append(t.entries, entries...)
	return nil
}

func (t *turn) apply(entry *chat.Entry) {
	t.Apply(entry)
	if entry.Input != nil {
		t.input = entry.Input
	}
	if len(entry.Calls) > 0 {
		t.rounds, t.said, t.warned = t.rounds+1, entry.Text, append(t.warned, entry.Warnings...)
	}
}
