package acp

import (
	"net/http"

	"github.com/parley/parley/actors"
	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
)

func (e edge) conversations(r *http.Request) (any, error) { return e.Conversations(r, chat.TypeBot) }

func (e edge) openDM(r *http.Request) (any, error) {
	var body struct {
		AgentCode string `json:"agentCode"`
	}
	if err := e.Decode(r, &body); err != nil {
		return nil, err
	}
	caller := api.Caller(r)
	agent, err := e.Agents.For(caller, body.AgentCode)
	if err != nil {
		return nil, err
	}
	snapshot, err := e.Turns.Open(r.Context(), caller, actors.DM(caller.ID, agent.Code))
	if err != nil {
		return nil, err
	}
	return map[string]any{"conversationId": snapshot.Conversation.Key.ID, "agentCode": agent.Code}, nil
}

func (e edge) agents(r *http.Request) (any, error) {
	items := []map[string]any{}
	for _, agent := range e.Agents.Usable(api.Caller(r)) {
		items = append(items, map[string]any{"agentCode": agent.Code, "name": agent.Name, "default": agent.Code == e.Agents.Default})
	}
	return map[string]any{"items": items}, nil
}
