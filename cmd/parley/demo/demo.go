// Package demo is a Parley that needs no set-up: a small CRM, three users, and a model.
package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/cmd/parley/app"
	"github.com/parley/parley/cmd/parley/config"
	"github.com/parley/parley/edges/auth"
)

const configText = `
auth: {secret: %s}
models:
  main: %s
agents:
  analyst:
    name: Analyst
    instructions: >-
      You help a sales team with its CRM. Look things up with the tools, and answer briefly in Markdown.
      When asked to archive or refund, call the tool: a person is asked before it runs.
    tools: ["*"]
roles:
  sales: ["crm.customer.*", crm.order.read, crm.order.refund]
  finance: [crm.customer.read, crm.order.read, crm.order.approve]
  admin: [acp.agent_run.admin, acp.user.admin]
users:
  ada: {name: Ada, roles: [sales, admin]}
  bo: {name: Bo, roles: [sales]}
  mei: {name: Mei, roles: [finance]}
`

// Demo is ready to serve.
type Demo struct {
	Config  *config.Config
	Options app.Options
	model   string
}

// New prepares a demo that keeps its data in dir. With a real model, name says which; it may be empty.
func New(ctx context.Context, dir, name string) (*Demo, error) {
	d := &Demo{Options: app.Options{Tools: []chat.ToolSource{newCRM().tools()}}}
	entry, err := d.chooseModel(ctx, name)
	if err != nil {
		return nil, err
	}
	d.Config, err = config.Parse(filepath.Join(dir, "demo.yaml"), fmt.Appendf(nil, configText, "s"+rand.Text()+rand.Text(), entry))
	return d, err
}

// chooseModel returns the entry under `models`.
func (d *Demo) chooseModel(ctx context.Context, name string) (entry string, err error) {
	provider, key, baseURL := "openai", os.Getenv("OPENAI_API_KEY"), os.Getenv("OPENAI_BASE_URL")
	switch {
	case baseURL != "" && name == "":
		if name, err = firstModel(ctx, baseURL, key); err != nil {
			return "", fmt.Errorf("OPENAI_BASE_URL did not list its models (%w); name one with --model", err)
		}
	case baseURL != "" || key != "":
		name = cmp.Or(name, "gpt-5-mini")
	case os.Getenv("ANTHROPIC_API_KEY") != "":
		provider, key, baseURL, name = "anthropic", os.Getenv("ANTHROPIC_API_KEY"), os.Getenv("ANTHROPIC_BASE_URL"), cmp.Or(name, "claude-sonnet-4-5")
	default:
		d.model = "a scripted model; set OPENAI_API_KEY, OPENAI_BASE_URL or ANTHROPIC_API_KEY for a real one"
		d.Options.Providers = map[string]chat.Provider{"main": scripted{}}
		return "{model: scripted, price: {input: 1.25, output: 10}}", nil
	}
	d.model = name
	return fmt.Sprintf("{provider: %s, model: %q, api_key: %q, base_url: %q}", provider, name, key, baseURL), nil
}

// Welcome prints how to try the demo.
func (d *Demo) Welcome(out io.Writer, address net.Addr) error {
	var tokens []string
	for _, user := range []string{"ada", "bo", "mei"} {
		claims := auth.Claims{Name: d.Config.Users[user].Name}
		claims.Subject = user
		token, err := auth.Sign(d.Config.Auth.Secret, claims, 7*24*time.Hour)
		if err != nil {
			return err
		}
		tokens = append(tokens, token)
	}
	reachable := *address.(*net.TCPAddr)
	if reachable.IP.IsUnspecified() {
		reachable.IP = net.IPv4(127, 0, 0, 1)
	}
	_, err := fmt.Fprintf(out, `Parley demo, with %[4]s.
Its data is deleted when it stops.

Console:
  http://%[1]s/console/#token=%[2]s&users=%[3]s

Stream a turn:
  curl -N http://%[1]s/api/ai/aurabot/chat/stream -H 'Authorization: Bearer %[2]s' -d '{"message":"Which customers match acme?"}'

Then send "Archive the acme customers". The turn stops at confirm_required until you post
{"pendingTurnId":"…","confirmed":true} to /api/ai/aurabot/execute.

`, &reachable, tokens[0], strings.Join(tokens, ","), d.model)
	return err
}
