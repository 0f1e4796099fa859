package config

import (
	"cmp"

	"github.com/parley/parley/edges/models/openai"
)

const defaultContextTokens = 128_000

// Model is an entry under `models`.
type Model struct {
	Provider      string `yaml:"provider"`
	BaseURL       string `yaml:"base_url"`
	APIKey        string `yaml:"api_key"`
	Model         string `yaml:"model"`
	ContextTokens int    `yaml:"context_tokens"`
	Price         *Price `yaml:"price"`
	Fallback      string `yaml:"fallback"`
}

// Price is in USD for a million tokens.
type Price struct {
	Input  float64 `yaml:"input"`
	Output float64 `yaml:"output"`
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
	m.Provider, m.BaseURL = cmp.Or(m.Provider, "openai"), cmp.Or(m.BaseURL, openai.DefaultBaseURL)
	m.ContextTokens = cmp.Or(m.ContextTokens, defaultContextTokens)
	at.in("provider").oneOf(m.Provider, "openai")
	at.in("base_url").url(m.BaseURL)
	at.in("model").require(m.Model)
	if m.Price != nil && min(m.Price.Input, m.Price.Output) < 0 {
		at.in("price").fail("cannot be negative")
	}
}
