package agent

import "github.com/parley/parley/actors/chat"

// No tokenizer fits every model, so tokens are estimated, on the high side, from
// what each byte begins. No text comes to more than a token a byte.
const (
	perToken      = 16
	messageTokens = 8 // a role and its delimiters
)

var weights = func() (table [256]uint8) {
	for c := range table {
		switch {
		case c == ' ':
			table[c] = 3
		case c >= 'a' && c <= 'z':
			table[c] = 5
		case c >= '0' && c <= '9':
			table[c] = 16 // many tokenizers split numbers into digits
		case c < 0x80:
			table[c] = 10
		case c < 0xC0: // the rest of a character
		case c < 0xE0: // Cyrillic, Greek, Arabic
			table[c] = 16
		case c < 0xF0: // Chinese, Japanese, Korean, Indic scripts
			table[c] = 24
		default: // emoji
			table[c] = 48
		}
	}
	return table
}()

func tokens[T ~string | ~[]byte](text T) int {
	sum := 0
	for i := range len(text) {
		sum += int(weights[text[i]])
	}
	return (sum + perToken - 1) / perToken
}

// prefix is the longest start of text that comes to no more than limit tokens.
func prefix(text string, limit int) string {
	left := limit * perToken
	for i := range len(text) {
		if left -= int(weights[text[i]]); left < 0 {
			return text[:i]
		}
	}
	return text
}

func tokensOf(m *chat.PromptMessage) int {
	reasoning := tokens(m.Thinking)
	if m.From != nil {
		reasoning = max(reasoning, len(m.From.State)/4) // which may hold the same, or hide it
	}
	sum := messageTokens + tokens(m.Text) + reasoning
	for _, call := range m.Calls {
		sum += 2*messageTokens + tokens(call.Name) + tokens(call.Input) + len(call.State)/4
	}
	return sum
}

func messagesTokens(messages []chat.PromptMessage) (sum int) {
	for i := range messages {
		sum += tokensOf(&messages[i])
	}
	return sum
}

// preambleTokens counts what cannot be shortened: the instructions and the tools.
func preambleTokens(prompt *chat.Prompt) int {
	sum := tokens(prompt.System)
	for _, offer := range prompt.Tools {
		sum += messageTokens + tokens(offer.Name) + tokens(offer.Description) + tokens(offer.Schema)
	}
	return sum
}

func promptTokens(prompt *chat.Prompt) int {
	return preambleTokens(prompt) + messagesTokens(prompt.Messages)
}
