package agent

import (
	"context"
	"slices"

	"github.com/parley/parley/actors/chat"
)

// Recall rebuilds the prompt that the model read before it wrote the entry at
// pos, or its latest if pos is 0. It also returns all the run's own entries.
// Both are empty once the conversation is deleted.
func (r *Runner) Recall(ctx context.Context, run *chat.Run, pos int64) (*chat.Prompt, []*chat.Entry, error) {
	entries, err := r.Tools.Store.Context(ctx, run, r.History(run))
	if err != nil {
		return nil, nil, err
	}
	own := slices.DeleteFunc(slices.Clone(entries), func(e *chat.Entry) bool { return e.RunID != run.ID })
	if len(own) == 0 || run.Instructions == "" {
		return &chat.Prompt{Messages: []chat.PromptMessage{}}, own, nil
	}
	call := &chat.ModelCall{}
	for _, entry := range slices.Backward(own) {
		if (pos == 0 || pos == entry.Pos) && entry.Model != nil {
			pos, call = entry.Pos, entry.Model
		}
	}
	instructions, err := r.Tools.Store.Instructions(ctx, run.Instructions)
	entries = slices.DeleteFunc(entries, func(e *chat.Entry) bool { return pos > 0 && e.Pos >= pos })
	prompt := fit(BuildPrompt(run, instructions, r.History(run), entries, r.Tools.WireName, call), call).Prompt
	for i := range prompt.Messages {
		withhold(&prompt.Messages[i])
	}
	return prompt, own, err
}

// History is how many messages before its own a run's model reads.
func (r *Runner) History(run *chat.Run) int {
	if agent := r.Agents.ByCode[run.Agent]; agent != nil {
		return agent.HistoryMessages
	}
	return 0
}
