package config

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/command"
	"github.com/parley/parley/edges/tools/httptool"
)

const (
	approvalRequired = "required"
	approvalNever    = "never"
)

// Tool is an entry under `tools`.
type Tool struct {
	Description string            `yaml:"description"`
	URL         string            `yaml:"url"`
	Method      string            `yaml:"method"`
	Headers     map[string]string `yaml:"headers"`
	InputSchema map[string]any    `yaml:"input_schema"`
	Rules       ToolRules         `yaml:",inline"`

	// Schema is InputSchema as JSON.
	Schema json.RawMessage `yaml:"-"`
}

// ToolRules is what an operator says about any kind of tool.
type ToolRules struct {
	Permission  string        `yaml:"permission"`
	Risk        chat.Risk     `yaml:"risk"`
	Approval    string        `yaml:"approval"`
	Approvers   string        `yaml:"approvers"`
	ApprovalTTL time.Duration `yaml:"approval_ttl"`
	Idempotent  *bool         `yaml:"idempotent"`
	Timeout     time.Duration `yaml:"timeout"`
}

// Policy fills in the defaults, which assume the worst of a tool.
func (r ToolRules) Policy() chat.Policy {
	risk := cmp.Or(r.Risk, chat.RiskDestructive)
	return chat.Policy{
		Permission: r.Permission, Risk: risk, Approvers: r.Approvers, Idempotent: r.Idempotent != nil && *r.Idempotent,
		Gated:       r.Approvers != "" || r.Approval == approvalRequired || r.Approval == "" && risk != chat.RiskRead,
		ApprovalTTL: cmp.Or(r.ApprovalTTL, 24*time.Hour), Timeout: cmp.Or(r.Timeout, time.Minute),
	}
}

func (r ToolRules) check(at place) {
	at.in("permission").permission(r.Permission)
	at.in("risk").oneOf(string(r.Policy().Risk), string(chat.RiskRead), string(chat.RiskWrite), string(chat.RiskDestructive))
	at.in("approval").oneOf(cmp.Or(r.Approval, approvalRequired), approvalRequired, approvalNever)
	if r.Approvers != "" {
		at.in("approvers").permission(r.Approvers)
	}
	if r.ApprovalTTL < 0 || r.Timeout < 0 {
		at.fail("cannot have a negative timeout or approval_ttl")
	}
}

func (t *Tool) check(at place) {
	t.Rules.check(at)
	t.Method = strings.ToUpper(cmp.Or(t.Method, http.MethodPost))
	at.in("method").oneOf(t.Method, http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete)
	at.in("headers").headers(t.Headers)
	if err := httptool.CheckURL(t.URL); err != nil {
		at.in("url").fail("%v", err)
	}
	if t.InputSchema == nil {
		t.InputSchema = map[string]any{"properties": map[string]any{}}
	}
	if t.InputSchema["type"] == nil {
		t.InputSchema["type"] = "object"
	}
	var err error
	if t.Schema, err = json.Marshal(t.InputSchema); err == nil {
		_, err = command.CompileSchema(t.Schema)
	}
	if err != nil {
		at.in("input_schema").fail("is not valid: %v", err)
	} else if t.InputSchema["type"] != "object" {
		at.in("input_schema").in("type").fail("must be object")
	}
}
