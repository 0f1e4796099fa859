package main

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
)

// A row is one variation on the burst workload.
type row struct {
	name   string
	config string
	env    []string
	load   turnLoad
}

func (l *lab) table(title string, rows []row) error {
	fmt.Printf("\n%-28s%16s%12s%12s\n", title, "µs/model call", "× plain", "turns/s")
	var plain float64
	for i, r := range append([]row{{name: "plain ACP"}}, rows...) {
		if i > 0 && !strings.Contains(r.name, *only) {
			continue
		}
		measured, err := l.measure(l.parley(r.config, r.env...), r.load.measure)
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		cpu := measured["cpu_us_per_turn"]
		if r.load.tool != "" {
			cpu /= 2
		}
		if i == 0 {
			plain = cpu
		}
		fmt.Printf("%-28s%16.0f%12.2f%12.0f\n", r.name, cpu, cpu/plain, measured["turns_per_s"])
	}
	return nil
}

// withTools is the default config with a read, a gated tool, a read that returns 1 MiB, and as many more as asked.
func withTools(more int) string {
	const schema = `input_schema: {type: object, required: [id], properties: {id: {type: integer, description: The id of the record.},
      note: {type: string, description: Why it is wanted.}}}`
	tool := func(name string, records int, risk string) string {
		return fmt.Sprintf("  %s: {url: \"${MODEL_URL}/tool/%d\", risk: %s, permission: crm.order.use, description: Works on an order in the CRM., %s}\n", name, records, risk, schema)
	}
	config := strings.Replace(defaults, "history_messages", `tools: ["*"], history_messages`, 1) +
		"tools:\n" + tool("read", 3, "read") + tool("gated", 1, "destructive") + tool("huge", 16_000, "read")
	for i := range more {
		config += tool(fmt.Sprint("more", i), 1, "read")
	}
	return config
}

func toolUser(client int) string { return bearerFor(user(client), "crm.*.*") }

// wide is every door and feature, beside a plain turn.
func wide(l *lab) error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "key", Algorithm: oidc.RS256}}}
	issuer := httptest.NewServer(provider)
	defer issuer.Close()
	provider.SetIssuer(issuer.URL)
	fromIssuer := func(client int) string {
		claims := fmt.Sprintf(`{"iss":%q,"aud":"parley","sub":%q,"exp":%d}`, issuer.URL, user(client), time.Now().Add(time.Hour).Unix())
		return oidctest.SignIDToken(key, "key", oidc.RS256, claims)
	}
	return l.table("wide", []row{
		{name: "WebSocket", load: turnLoad{protocol: socket}},
		{name: "AG-UI", load: turnLoad{protocol: agui}},
		{name: "AI SDK", load: turnLoad{protocol: aisdk}},
		{name: "Anthropic", config: strings.Replace(defaults, "openai", "anthropic", 1)},
		{name: "a read tool", config: withTools(0), load: turnLoad{tool: "read", bearer: toolUser}},
		{name: "a gated tool", config: withTools(0), load: turnLoad{tool: "gated", bearer: toolUser}},
		{name: "200 tools offered", config: withTools(197), load: turnLoad{bearer: toolUser}},
		{name: "OTLP export", env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + l.model.url}},
		{name: "OIDC tokens", config: strings.Replace(defaults, "secret: "+secret, `oidc: {audience: parley, issuer: "`+issuer.URL+`"}`, 1), load: turnLoad{bearer: fromIssuer}},
		{name: "a new conversation a turn", load: turnLoad{perChat: 1}},
		{name: "one long conversation", load: turnLoad{perChat: 1 << 30}},
	})
}

// large is big inputs, beside a plain turn.
func large(l *lab) error {
	return l.table("large", []row{
		{name: "a 10,000-token reply", load: turnLoad{tokens: 10_000, clients: 8, perChat: 1}},
		{name: "a 500 KB message", config: strings.Replace(defaults, "model: mock", "model: mock, context_tokens: 1000000", 1), load: turnLoad{padding: 500_000, clients: 8, perChat: 1}},
		{name: "a 1 MiB tool result", config: withTools(0), load: turnLoad{tool: "huge", bearer: toolUser, clients: 8, perChat: 1}},
	})
}
