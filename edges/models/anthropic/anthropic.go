// Package anthropic speaks the Messages API.
package anthropic

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"regexp"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/models"
)

// DefaultBaseURL is Anthropic's own.
const DefaultBaseURL = "https://api.anthropic.com"

// A thinking block's signature covers all that came before it. So one is refused after the instructions,
// the tools or the history have changed, and one is missed where another model began the turn.
var thinkingRefused = regexp.MustCompile("`(redacted_)?thinking` block|Expected `thinking`")

// Provider is one model on one server.
type Provider struct {
	endpoint              *models.Endpoint
	head, headNotThinking []byte
}

// New returns a provider. The settings must have OutputTokens, which the API requires.
func New(client *models.Client, settings models.Settings) *Provider {
	header := http.Header{"Anthropic-Version": {"2023-06-01"}}
	if settings.APIKey != "" {
		header.Set("X-Api-Key", settings.APIKey)
	}
	p := &Provider{endpoint: client.Endpoint(settings, settings.URL("v1", "messages"), header)}
	p.head = settings.Head(map[string]any{"max_tokens": settings.OutputTokens})
	settings.Body = maps.Clone(settings.Body)
	delete(settings.Body, "thinking")
	p.headNotThinking = settings.Head(map[string]any{"max_tokens": settings.OutputTokens})
	return p
}

// Complete implements chat.Provider.
func (p *Provider) Complete(ctx context.Context, prompt *chat.Prompt, emit func(chat.Piece)) (*chat.Completion, error) {
	completion, err := p.endpoint.Call(ctx, request(p.head, prompt, true), NewDecoder(), emit)
	if refusal, ok := errors.AsType[*chat.ModelError](err); ok && completion == nil && thinkingRefused.MatchString(refusal.Cause) {
		return p.endpoint.Call(ctx, request(p.headNotThinking, prompt, false), NewDecoder(), emit)
	}
	return completion, err
}
