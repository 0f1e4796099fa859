package agent

import (
	"fmt"
	"slices"

	"github.com/parley/parley/actors/chat"
)

const (
	// replyTokens is kept free for the reply of a model with no output_tokens.
	replyTokens = 4096
	// An earlier turn is dropped before its results get shorter than this.
	oldResultTokens = 200
	// shortestResult leaves room for a few words beside the note that says it was cut.
	shortestResult = 64
	cutNote        = "\n[Cut to fit the context: %d more bytes are not shown.]"

	warnShortened = "Tool results were shortened to fit the model's context."
	warnDropped   = "The oldest messages were left out to fit the model's context."
	warnForgot    = "The model server refused the earlier messages, so the model answered without them."
)

// windowOf is how many tokens a model's prompt may have.
func windowOf(model *chat.Model) int {
	if model.OutputTokens > 0 {
		return model.ContextTokens - model.OutputTokens
	}
	return model.ContextTokens - min(replyTokens, model.ContextTokens/4)
}

// roomIn returns the tokens that a window leaves for the prompt's messages, or 0 if they fit as they are.
func roomIn(window int, prompt *chat.Prompt) int {
	if prompt.Bytes()+messageTokens*(len(prompt.Messages)+len(prompt.Tools)) <= window {
		return 0
	}
	if room := window - preambleTokens(prompt); messagesTokens(prompt.Messages) > room {
		return max(room, 1)
	}
	return 0
}

// A fitted prompt is as much of one as a model call reads.
type fitted struct {
	*chat.Prompt
	warnings []string
	// overflows says that even the turn's own messages, shortened, take more than the room.
	overflows bool
}

// fit cuts a prompt as the call says. It depends on nothing else, so the run record can repeat it.
func fit(whole *chat.Prompt, call *chat.ModelCall) fitted {
	f := fitted{Prompt: whole}
	if call.Forgot {
		f.Prompt = &chat.Prompt{System: whole.System, Tools: whole.Tools, Messages: whole.Messages[whole.Question():]}
		f.warnings = []string{warnForgot}
	}
	if call.Room > 0 {
		f.Prompt = &chat.Prompt{System: whole.System, Tools: whole.Tools, Messages: slices.Clone(f.Messages)}
		f.shrink(call.Room)
	}
	return f
}

// shrink shortens tool results, and then drops whole turns, oldest first. The turn's
// own results are what it is about, so history never squeezes them below half the room.
func (f *fitted) shrink(room int) {
	question, costs := f.Question(), make([]int, len(f.Messages))
	least := func(i int) int {
		if f.Messages[i].Role == chat.RoleTool {
			return min(costs[i], oldResultTokens)
		}
		return costs[i]
	}
	spare, ownResults := room, 0
	for i := range f.Messages {
		if costs[i] = tokensOf(&f.Messages[i]); i > question && f.Messages[i].Role == chat.RoleTool {
			ownResults += costs[i]
		} else {
			spare -= least(i)
		}
	}
	first, wanted := 0, min(ownResults, max(room/2, (len(costs)-question)*shortestResult))
	for ; first < question && (spare < wanted || f.Messages[first].Role != chat.RoleUser); first++ {
		spare += least(first)
	}
	spare -= f.share(question, len(costs), costs, spare)
	f.overflows = spare < 0
	for i := first; i < question; i++ {
		if f.Messages[i].Role == chat.RoleTool {
			spare += least(i)
		}
	}
	f.share(first, question, costs, spare)
	if f.Messages = f.Messages[first:]; first > 0 {
		f.warnings = append(f.warnings, warnDropped)
	}
}

// share divides room among the results in a range: short ones stay whole, and long ones get equal parts. It returns what they take.
func (f *fitted) share(from, to int, costs []int, room int) (taken int) {
	var results []int
	for i := from; i < to; i++ {
		if f.Messages[i].Role == chat.RoleTool {
			results = append(results, i)
		}
	}
	slices.SortStableFunc(results, func(a, b int) int { return costs[a] - costs[b] })
	for done, i := range results {
		part := min(costs[i], max(shortestResult, (room-taken)/(len(results)-done)))
		if taken += part; part < costs[i] {
			text := f.Messages[i].Text
			kept := prefix(text, part-messageTokens-tokens(fmt.Sprintf(cutNote, len(text))))
			if f.Messages[i].Text = kept + fmt.Sprintf(cutNote, len(text)-len(kept)); !slices.Contains(f.warnings, warnShortened) {
				f.warnings = append(f.warnings, warnShortened)
			}
		}
	}
	return taken
}
