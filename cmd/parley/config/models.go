package config

import (
	"cmp"
	"encoding/json"
	"math"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/parley/parley/edges/models/anthropic"
	"github.com/parley/parley/edges/models/openai"
)

// The protocols that a model can speak.
const (
	ProviderOpenAI    = "openai"
	ProviderAnthropic = "anthropic"
)

const (
	defaultContextTokens   = 128_000
	anthropicContextTokens = 200_000
	anthropicOutputTokens  = 16_384
)

// Model is an entry under `models`.
type Model struct {
	Provider      string            `yaml:"provider"`
	BaseURL       string            `yaml:"base_url"`
	APIKey        string            `yaml:"api_key"`
	Model         string            `yaml:"model"`
	ContextTokens int               `yaml:"context_tokens"`
	OutputTokens  int               `yaml:"output_tokens"`
	Temperature   *float64          `yaml:"temperature"`
	Headers       map[string]string `yaml:"headers"`
	Body          map[string]any    `yaml:"body"`
	Price         *Price            `yaml:"price"`
	Fallback      string            `yaml:"fallback"`
}

// Price is in USD for a million tokens.
type Price struct {
	Input      float64  `yaml:"input"`
	Output     float64  `yaml:"output"`
	CacheRead  *float64 `yaml:"cache_read"`
	CacheWrite *float64 `yaml:"cache_write"`
}

func (c *Config) checkModels(section place) {
	if len(c.Models) == 0 {
		section.fail("needs at least one model")
	}
	each(section, c.Models, (*Model).check)
	each(section, c.Models, func(m *Model, at place) {
		if m.Fallback != "" && c.Models[m.Fallback] == nil {
			at.in("fallback").fail("names %q, which is not under models", m.Fallback)
		}
		for next, hops := c.Models[m.Fallback], 0; next != nil && hops < len(c.Models); next, hops = c.Models[next.Fallback], hops+1 {
			if next == m {
				at.in("fallback").fail("leads back to this model")
				return
			}
		}
	})
}

func (m *Model) check(at place) {
	m.fillDefaults()
	at.in("provider").oneOf(m.Provider, ProviderOpenAI, ProviderAnthropic)
	at.in("base_url").url(m.BaseURL)
	at.in("model").require(m.Model)
	at.in("headers").headers(m.Headers)
	if !httpguts.ValidHeaderFieldValue(m.APIKey) {
		at.in("api_key").fail("holds a line break or a control character")
	}
	switch {
	case m.ContextTokens < 0:
		at.in("context_tokens").fail("must be above zero")
	case m.OutputTokens < 0 || m.OutputTokens >= m.ContextTokens:
		at.in("output_tokens").fail("must be above zero and below context_tokens, which is %d", m.ContextTokens)
	}
	if m.Temperature != nil && !isAmount(*m.Temperature) {
		at.in("temperature").fail("must be a number, zero or more")
	}
	if p := m.Price; p != nil && !isAmount(p.Input, p.Output, *p.CacheRead, *p.CacheWrite) {
		at.in("price").fail("cannot be negative or infinite")
	}
	if _, err := json.Marshal(m.Body); err != nil {
		at.in("body").fail("cannot be written as JSON")
	}
	for _, field := range []string{"model", "messages", "system", "tools", "stream", "n"} {
		if _, set := m.Body[field]; set {
			at.in("body").in(field).fail("cannot be set: Parley decides it")
		}
	}
}

func (m *Model) fillDefaults() {
	m.Provider, m.APIKey = cmp.Or(m.Provider, ProviderOpenAI), strings.TrimSpace(m.APIKey)
	cacheRead, cacheWrite := 1.0, 1.0
	if m.Provider == ProviderAnthropic {
		m.BaseURL, m.ContextTokens = cmp.Or(m.BaseURL, anthropic.DefaultBaseURL), cmp.Or(m.ContextTokens, anthropicContextTokens)
		m.OutputTokens = cmp.Or(m.OutputTokens, min(anthropicOutputTokens, m.ContextTokens/4))
		cacheRead, cacheWrite = 0.1, 1.25
	}
	m.BaseURL, m.ContextTokens = cmp.Or(m.BaseURL, openai.DefaultBaseURL), cmp.Or(m.ContextTokens, defaultContextTokens)
	if p := m.Price; p != nil {
		p.CacheRead, p.CacheWrite = cmp.Or(p.CacheRead, new(p.Input*cacheRead)), cmp.Or(p.CacheWrite, new(p.Input*cacheWrite))
	}
}

func isAmount(numbers ...float64) bool {
	for _, n := range numbers {
		if n < 0 || math.IsNaN(n) || math.IsInf(n, 0) {
			return false
		}
	}
	return true
}
