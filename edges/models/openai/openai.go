// Package openai speaks Chat Completions, to OpenAI and to the servers that imitate it.
package openai

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"sync/atomic"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/models"
)

// DefaultBaseURL is OpenAI's own.
const DefaultBaseURL = "https://api.openai.com/v1"

// A quirk is something that one server demands and another would refuse.
type quirk uint

const (
	noStreamOptions     quirk = 1 << iota // older Azure versions, Mistral
	maxCompletionTokens                   // OpenAI's and Azure's reasoning models
	reasoningEverywhere                   // DeepSeek, even on messages that it did not write
	signedCalls                           // Gemini, likewise
	alternatingRoles                      // the chat templates of Mistral and Gemma
	noSystemRole
	shortCallIDs
	// noState holds for one request only: the server refused its own reasoning back.
	noState
)

// A URL says little about what is behind it, so quirks are learnt from refusals.
var complaints = []struct {
	quirk   quirk
	wording *regexp.Regexp
}{
	{noStreamOptions, regexp.MustCompile(`stream_options`)},
	{maxCompletionTokens, regexp.MustCompile(`(?i)use .?max_completion_tokens`)},
	{reasoningEverywhere, regexp.MustCompile(`(?i)missing .?reasoning_content|reasoning_content.{0,40}(passed back|is missing)`)},
	{signedCalls, regexp.MustCompile(`missing a .?thought_signature`)},
	{alternatingRoles, regexp.MustCompile(`(?i)roles must alternate|successive user|role 'user' after role 'tool'`)},
	{noSystemRole, regexp.MustCompile(`(?i)system role not supported|developer instruction is not enabled`)},
	{shortCallIDs, regexp.MustCompile(`(?i)tool call id.*length (of )?9`)},
	{noState, regexp.MustCompile(`(?i)(invalid|corrupted).{0,12}signature|signature is not valid|reasoning\w*.{0,20}(unsupported|not permitted)`)},
}

var azureHost = regexp.MustCompile(`\.azure\.(com|us|cn)$|\.azure-api\.net$`)

// Provider is one model on one server.
type Provider struct {
	endpoint *models.Endpoint
	settings models.Settings
	shape    atomic.Pointer[shape]
	// finishes is set once the server has sent a finish_reason. From then on, a reply without one was cut.
	finishes atomic.Bool
}

// A shape is a way of writing requests.
type shape struct {
	quirks quirk
	head   []byte
}

func (s *shape) has(q quirk) bool { return s.quirks&q != 0 }

// New returns a provider.
func New(client *models.Client, settings models.Settings) *Provider {
	u, header := settings.URL("chat", "completions"), http.Header{}
	switch {
	case settings.APIKey == "":
	case azureHost.MatchString(u.Hostname()) || u.Query().Has("api-version"):
		header.Set("Api-Key", settings.APIKey)
	default:
		header.Set("Authorization", "Bearer "+settings.APIKey)
	}
	p := &Provider{endpoint: client.Endpoint(settings, u, header), settings: settings}
	var known quirk
	if u.Hostname() == "api.openai.com" {
		known = maxCompletionTokens
		p.finishes.Store(true)
	}
	p.shape.Store(p.shapeFor(known))
	return p
}

func (p *Provider) shapeFor(quirks quirk) *shape {
	s, fields := &shape{quirks: quirks}, map[string]any{}
	if !s.has(noStreamOptions) {
		fields["stream_options"] = map[string]bool{"include_usage": true}
	}
	switch limit := p.settings.OutputTokens; {
	case limit == 0:
	case s.has(maxCompletionTokens):
		fields["max_completion_tokens"] = limit
	default:
		fields["max_tokens"] = limit // Ollama and DeepSeek ignore the newer name
	}
	s.head = p.settings.Head(fields)
	return s
}

// Complete implements chat.Provider.
func (p *Provider) Complete(ctx context.Context, prompt *chat.Prompt, emit func(chat.Piece)) (*chat.Completion, error) {
	usual := p.shape.Load()
	for s := usual; ; {
		reply := &decoder{mustFinish: p.finishes.Load()}
		completion, err := p.endpoint.Call(ctx, s.request(prompt), reply, emit)
		if reply.completion.Finish != "" && !reply.mustFinish && !reply.assumedFinish {
			p.finishes.Store(true)
		}
		if err == nil && s != usual {
			p.shape.Store(p.shapeFor(s.quirks &^ noState))
		}
		demanded := demandOf(err) &^ s.quirks
		if completion != nil || demanded == 0 {
			return completion, err
		}
		s = p.shapeFor(s.quirks | demanded)
	}
}

func demandOf(err error) (demanded quirk) {
	if refusal, ok := errors.AsType[*chat.ModelError](err); ok {
		for _, complaint := range complaints {
			if complaint.wording.MatchString(refusal.Cause) {
				demanded |= complaint.quirk
			}
		}
	}
	return demanded
}
