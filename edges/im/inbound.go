// Package im is Aura Bot: the one adapter that turns a chat message into a turn
// request, and the REST routes for conversations, members and rules.
package im

import (
	"slices"

	"github.com/parley/parley/actors"
	"github.com/parley/parley/actors/chat"
)

// Message is what decides whether a chat message starts a turn.
type Message struct {
	Text     string
	Mentions []string // "ai", or an agent's code or name; others are people
	Category string
	// SenderID and PlatformID are the names by which a rule's from may know the sender.
	SenderID, PlatformID string
	// Bot marks another bot on a chat platform. It sets off only rules that name it.
	Bot bool
}

// Adapt returns the request for a message in the conversation, of which it reads
// Key.Tenant, Type, Agents and Rules. The caller adds From, To and its own ids.
func Adapt(agents *chat.Agents, in *chat.Conversation, m Message) *actors.TurnRequest {
	request := &actors.TurnRequest{Source: chat.SourceGroup, Text: m.Text, Mentions: m.Mentions, Category: m.Category}
	switch {
	case m.Bot:
	case in.Type == chat.TypeBot:
		request.Source, request.Agent = chat.SourceDM, firstAgent(agents, in)
		return request
	default:
		if agent, prompt, ok := mentioned(agents, in, m); ok {
			request.Agent, request.Prompt = agent, prompt
			return request
		}
	}
	if rule := firstMatch(in.Rules, m); rule != nil {
		request.Source, request.Rule, request.Agent = chat.SourceRule, rule, rule.Agent
	}
	request.NoTurn = request.Rule == nil
	return request
}

func firstAgent(agents *chat.Agents, in *chat.Conversation) string {
	if len(in.Agents) > 0 {
		return in.Agents[0]
	}
	return agents.Default
}

// mentioned returns the first agent that the message calls on, and the text without its mentions if there are any.
func mentioned(agents *chat.Agents, in *chat.Conversation, m Message) (agent, prompt string, ok bool) {
	if len(m.Mentions) == 0 && nextAt(m.Text) < 0 {
		return "", "", false
	}
	names := namesIn(agents, in)
	if agent, prompt, ok = names.find(m.Text); ok {
		return agent, prompt, true
	}
	for _, mention := range m.Mentions {
		if i := slices.IndexFunc(names, func(n name) bool { return n.length(mention) == len(mention) }); i >= 0 {
			return names[i].agent, "", true
		}
	}
	return "", "", false
}
