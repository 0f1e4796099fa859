package app

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/cmd/parley/config"
	"github.com/parley/parley/edges/models"
	"github.com/parley/parley/edges/models/anthropic"
	"github.com/parley/parley/edges/models/openai"
)

func buildModels(cfg *config.Config, standIns map[string]chat.Provider) (built map[string]*chat.Model, release func()) {
	client := models.NewClient()
	built = map[string]*chat.Model{}
	for name, m := range cfg.Models {
		model := &chat.Model{Name: name, ID: m.Model, ProviderName: m.Provider, ContextTokens: m.ContextTokens, OutputTokens: m.OutputTokens, Provider: standIns[name]}
		if model.Provider == nil {
			model.Provider = providerOf(client, m)
		}
		if p := m.Price; p != nil {
			model.Price = &chat.Price{Input: p.Input, Output: p.Output, CacheRead: *p.CacheRead, CacheWrite: *p.CacheWrite}
		}
		built[name] = model
	}
	for name, m := range cfg.Models {
		built[name].Fallback = built[m.Fallback]
	}
	return built, client.Close
}

func providerOf(client *models.Client, m *config.Model) chat.Provider {
	settings := models.Settings{
		BaseURL: m.BaseURL, APIKey: m.APIKey, Model: m.Model,
		Temperature: m.Temperature, OutputTokens: m.OutputTokens, Headers: m.Headers, Body: m.Body,
	}
	if m.Provider == config.ProviderAnthropic {
		return anthropic.New(client, settings)
	}
	return openai.New(client, settings)
}

func checkModels(cfg *config.Config) (checks []check) {
	for _, name := range slices.Sorted(maps.Keys(cfg.Models)) {
		checks = append(checks, check{"model " + name, func(ctx context.Context) error {
			built, release := buildModels(cfg, nil)
			defer release()
			prompt := &chat.Prompt{Messages: []chat.PromptMessage{{Role: chat.RoleUser, Text: "Reply with OK."}}}
			_, err := built[name].Provider.Complete(ctx, prompt, func(chat.Piece) {})
			return errors.Join(err, context.Cause(ctx))
		}})
	}
	return checks
}
