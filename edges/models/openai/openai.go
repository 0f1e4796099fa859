// Package openai speaks Chat Completions, to OpenAI and to the servers that imitate it.
package openai

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/models"
)

// DefaultBaseURL is OpenAI's own.
const DefaultBaseURL = "https://api.openai.com/v1"

// Provider is one model on one server.
type Provider struct {
	client   *models.Client
	settings models.Settings
	url      string
	header   http.Header
}

// New returns a provider.
func New(client *models.Client, settings models.Settings) *Provider {
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}}
	if settings.APIKey != "" {
		header.Set("Authorization", "Bearer "+settings.APIKey)
	}
	return &Provider{client: client, settings: settings, header: header, url: strings.TrimRight(settings.BaseURL, "/") + "/chat/completions"}
}

// Complete implements chat.Provider.
func (p *Provider) Complete(ctx context.Context, prompt *chat.Prompt, emit func(chat.Piece)) (*chat.Completion, error) {
	request, err := json.Marshal(p.request(prompt))
	if err != nil {
		return nil, err
	}
	body, err := p.client.Post(ctx, p.url, p.header, p.settings.APIKey, request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	var reply decoder
	if err = models.ReadStream(body, emit, reply.decode); err == nil && reply.completion.Finish == "" {
		err = errors.New("the stream ended before the reply did")
	}
	if err != nil {
		return nil, models.Fault(chat.ErrModelUnavailable, err.Error(), p.settings.APIKey)
	}
	return reply.finish(), nil
}
