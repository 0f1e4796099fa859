package models_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/parley/parley/cmd/parley/config"
	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

func parse(text string) (*config.Config, error) {
	return config.Parse("parley.yaml", []byte("auth: {secret: "+Secret+"}\nagents: {a: {model: openai}}\n"+text))
}

func TestTheDocumentedConfigsWork(t *testing.T) {
	page, err := os.ReadFile("../../docs/models.md")
	if err != nil {
		t.Fatal(err)
	}
	text := regexp.MustCompile(`\$\{\w+\}`).ReplaceAllString(string(page), "key")
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(text, -1)
	if _, err := parse("models: {openai: {model: m, price: {input: 1}}}\n" + blocks[1][1]); err != nil {
		t.Error(err)
	}
	cfg, err := parse(blocks[0][1])
	if err != nil {
		t.Fatal(err)
	}
	Equal(t, "documented servers", len(cfg.Models), 10)
	for name := range cfg.Models {
		d := fakemodel.Dialects[slices.IndexFunc(fakemodel.Dialects, func(d *fakemodel.Dialect) bool { return d.Name == name })]
		s := speaking(t, d, blocks[0][1], "models: {"+name+": {base_url: $MODEL}}", "models: {"+name+": {"+d.Config+"}}", "agents: {analyst: {model: "+name+"}}")
		s.Model.Next(fakemodel.Reply{Thinking: "Hm.", Calls: []fakemodel.Call{{Name: "customer_query", Arguments: "{}"}}})
		Equal(t, "the answer of "+name, s.As("ada").Say("hi").Text(), `result: {"ok":true}`)
		Equal(t, "its model", lastBody(s).Get("model").Str, cfg.Models[name].Model)
	}
}

func TestFaultySettingsAreNamed(t *testing.T) {
	const priced = "price: {input: 1}}}\nbudgets: {tenants: {"
	for settings, want := range map[string]string{
		"provider: claude":                            "provider must be one of openai, anthropic",
		`api_key: "a\nb"`:                             "api_key holds a line break",
		"context_tokens: 100, output_tokens: 100":     "output_tokens must be above zero and below context_tokens",
		"temperature: -1":                             "temperature must be a number, zero or more",
		"price: {cache_read: -1}":                     "price cannot be negative",
		"body: {stream: false}":                       "body.stream cannot be set",
		"body: {x: .inf}":                             "body cannot be written as JSON",
		"fallback: openai":                            "fallback leads back to this model",
		"}}\nbudgets: {per_user: 1, tenants: {":       `budgets cannot count the model "openai", which has no price`,
		priced + "acme: {total: -1}":                  "budgets.tenants.acme.total must be a number of US dollars",
		priced + "acme: {users: {ada: five, bob: 1}}": "budgets.tenants.acme.users.ada must be a number of US dollars",
	} {
		_, err := parse("models: {openai: {model: m, " + settings + "}}")
		Contains(t, settings, fmt.Sprint(err), want)
	}
}
