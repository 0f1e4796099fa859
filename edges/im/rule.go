package im

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/parley/parley/actors/chat"
)

const maxCooldown = 365 * 24 * time.Hour

// Rule is an auto-reply rule as people write it, in JSON or in YAML.
type Rule struct {
	When      When     `json:"when"`
	AgentCode string   `json:"agentCode"`
	Tools     []string `json:"tools,omitempty"`
	Cooldown  Cooldown `json:"cooldown,omitempty"`
	RunAs     string   `json:"runAs,omitempty"`
}

// When is a rule's condition. Every part that is set must hold.
type When struct {
	Keyword  string  `json:"keyword,omitempty"`
	Regex    string  `json:"regex,omitempty"`
	Category string  `json:"category,omitempty"`
	Always   bool    `json:"always,omitempty"`
	From     Senders `json:"from,omitempty"`
}

// Compile checks the rule and returns it as it is stored. The caller works out
// runAs from r.RunAs, and checks the agent. The error is a chat.ErrInvalid.
func (r Rule) Compile(runAs chat.Principal) (chat.Rule, error) {
	when, _ := json.Marshal(r.When) // strings and a bool
	if _, err := conditionOf(when); err != nil {
		return chat.Rule{}, err
	}
	if slices.ContainsFunc(r.Tools, func(tool string) bool { return !chat.ValidName(tool) }) {
		return chat.Rule{}, chat.ErrInvalid.Withf("tools holds a name that is empty or too long")
	}
	runAs.Listed = nil
	return chat.Rule{
		// The same rule, saved again, stays in its cooldown.
		ID:   chat.Digest(fmt.Sprintf("%s %q %q", when, r.AgentCode, runAs.ID)),
		When: when, Agent: r.AgentCode, Tools: r.Tools, Cooldown: time.Duration(r.Cooldown), RunAs: runAs,
	}, nil
}

// RuleOf is the inverse of Compile. It shows no grants.
func RuleOf(stored chat.Rule) Rule {
	rule := Rule{AgentCode: stored.Agent, Tools: stored.Tools, Cooldown: Cooldown(stored.Cooldown), RunAs: stored.RunAs.ID}
	_ = json.Unmarshal(stored.When, &rule.When) // Compile wrote it
	return rule
}

// Senders is written as one id or a list of them.
type Senders []string

// UnmarshalYAML decodes with any library's callback.
func (s *Senders) UnmarshalYAML(decode func(any) error) error {
	if decode((*[]string)(s)) == nil {
		return nil
	}
	*s = Senders{""}
	if decode(&(*s)[0]) != nil {
		return chat.ErrInvalid.Withf("from must be a sender's id or a list of them")
	}
	return nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Senders) UnmarshalJSON(raw []byte) error { return s.UnmarshalYAML(jsonDecoder(raw)) }

// Cooldown is written as a duration such as "5m", or as a number of seconds.
type Cooldown time.Duration

// UnmarshalYAML decodes with any library's callback.
func (c *Cooldown) UnmarshalYAML(decode func(any) error) error {
	var value any
	if err := decode(&value); err != nil || value == nil {
		return err
	}
	text := fmt.Sprint(value)
	if seconds, err := strconv.ParseFloat(text, 64); err == nil {
		text = fmt.Sprintf("%fs", seconds)
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 || duration > maxCooldown {
		return chat.ErrInvalid.Withf(`cooldown must be a duration such as "5m", or a number of seconds, of at most a year`)
	}
	*c = Cooldown(duration)
	return nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (c *Cooldown) UnmarshalJSON(raw []byte) error { return c.UnmarshalYAML(jsonDecoder(raw)) }

// MarshalText implements encoding.TextMarshaler.
func (c Cooldown) MarshalText() ([]byte, error) { return []byte(time.Duration(c).String()), nil }

func jsonDecoder(raw []byte) func(any) error {
	return func(into any) error { return json.Unmarshal(raw, into) }
}
