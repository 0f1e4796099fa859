package im

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
)

const maxRules = 100

// owned returns the conversation, with its members, to its owner.
func (e edge) owned(r *http.Request, id int64) (*chat.Snapshot, error) {
	snapshot, err := e.Turns.Look(r.Context(), api.Caller(r), id, chat.Look{Members: true})
	if err == nil && snapshot.Conversation.Owner != api.Caller(r).ID {
		return nil, chat.ErrForbidden.Withf("only the conversation's owner may see or set its rules")
	}
	return snapshot, err
}

func (e edge) rules(r *http.Request, id int64) (any, error) {
	snapshot, err := e.owned(r, id)
	if err != nil {
		return nil, err
	}
	return viewOfRules(snapshot.Conversation.Rules), nil
}

func viewOfRules(stored []chat.Rule) any {
	rules := make([]Rule, len(stored))
	for i, rule := range stored {
		rules[i] = RuleOf(rule)
	}
	return map[string]any{"rules": rules}
}

func (e edge) setRules(r *http.Request, id int64) (any, error) {
	var body struct {
		Rules []json.RawMessage `json:"rules"`
	}
	if err := e.Decode(r, &body); err != nil {
		return nil, err
	}
	snapshot, err := e.owned(r, id)
	switch {
	case err != nil:
		return nil, err
	case body.Rules == nil || len(body.Rules) > maxRules:
		return nil, chat.ErrInvalid.Withf("rules is required: an array of at most %d, or an empty one to remove them all", maxRules)
	}
	rules, steps := make([]chat.Rule, len(body.Rules)), 0
	for i, written := range body.Rules {
		if rules[i], err = e.compile(api.Caller(r), snapshot, written); err != nil {
			return nil, chat.Public(err).Withf("rules[%d]: %s", i, chat.Public(err).Message)
		}
		c, _ := conditionOf(rules[i].When) // it has just compiled
		if steps += c.steps; steps > maxRegexSteps {
			return nil, errTooComplex
		}
	}
	_, err = e.Turns.Edit(r.Context(), api.Caller(r), id, chat.Edit{Rules: &rules})
	return viewOfRules(rules), err
}

// compile takes a rule's rights from this request alone, never from the rules that it replaces.
func (e edge) compile(owner *chat.Principal, in *chat.Snapshot, written json.RawMessage) (chat.Rule, error) {
	var rule Rule
	if err := api.Unmarshal(written, &rule); err != nil {
		return chat.Rule{}, err
	}
	runAs, err := e.runAs(owner, cmp.Or(rule.RunAs, owner.ID))
	if err != nil {
		return chat.Rule{}, err
	}
	if !in.Members.Has(runAs.ID) {
		return chat.Rule{}, chat.ErrInvalid.Withf("runAs is %q, who is not a member", runAs.ID)
	}
	agent, err := e.Agents.For(&runAs, cmp.Or(rule.AgentCode, firstAgent(e.Agents, in.Conversation)))
	if err != nil {
		return chat.Rule{}, err
	}
	rule.AgentCode = agent.Code
	return rule.Compile(runAs)
}

func (e edge) runAs(owner *chat.Principal, id string) (chat.Principal, error) {
	if id == owner.ID {
		return *owner, nil
	}
	return e.Directory.Impersonate(owner, id)
}
