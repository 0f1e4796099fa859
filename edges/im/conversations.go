package im

import (
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/parley/parley/actors"
	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
)

var errType = chat.ErrInvalid.Withf("type must be bot or group")

func (e edge) create(r *http.Request) (any, error) {
	var body struct {
		Type       string   `json:"type"`
		Name       string   `json:"name"`
		MemberIDs  []string `json:"memberIds"`
		AgentCodes []string `json:"agentCodes"`
	}
	if err := e.Decode(r, &body); err != nil {
		return nil, err
	}
	caller := api.Caller(r)
	switch {
	case body.Type != chat.TypeBot && body.Type != chat.TypeGroup:
		return nil, errType
	case body.Type == chat.TypeBot && slices.ContainsFunc(body.MemberIDs, func(id string) bool { return id != caller.ID }):
		return nil, chat.ErrInvalid.Withf("a bot conversation has one member; make a group to have more")
	}
	if err := checkUserIDs(body.MemberIDs); err != nil {
		return nil, err
	}
	name, err := cleanName(body.Name)
	if err != nil {
		return nil, err
	}
	create := &chat.Create{Type: body.Type, Name: name, Owner: caller.ID, Members: body.MemberIDs}
	for _, code := range body.AgentCodes {
		agent, err := e.Agents.For(caller, code)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(create.Agents, agent.Code) {
			create.Agents = append(create.Agents, agent.Code)
		}
	}
	snapshot, err := e.Turns.Open(r.Context(), caller, actors.Target{Create: create})
	if err != nil {
		return nil, err
	}
	return api.ConversationOf(chat.Listing{Conversation: snapshot.Conversation, UpdatedAt: snapshot.Conversation.CreatedAt}), nil
}

func cleanName(name string) (string, error) {
	const maxRunes = 255
	name = strings.TrimSpace(name)
	if len([]rune(name)) > maxRunes || strings.ContainsFunc(name, unicode.IsControl) {
		return "", chat.ErrInvalid.Withf("name is one line of at most %d characters", maxRunes)
	}
	return name, nil
}

func (e edge) list(r *http.Request) (any, error) {
	kind := r.URL.Query().Get("type")
	if kind != "" && kind != chat.TypeBot && kind != chat.TypeGroup {
		return nil, errType
	}
	return e.Conversations(r, kind)
}

func (e edge) show(r *http.Request, id int64) (any, error) {
	caller := api.Caller(r)
	listings, _, err := e.Store.Conversations(r.Context(), chat.ConversationQuery{Tenant: caller.Tenant, UserID: caller.ID, ID: id, Page: chat.Page{Number: 1, Size: 1}})
	switch {
	case err != nil:
		return nil, err
	case len(listings) == 1:
		return api.ConversationOf(listings[0]), nil
	}
	// The conversation says why not, unless the caller has only just been added.
	snapshot, err := e.Turns.Look(r.Context(), caller, id, chat.Look{})
	if err != nil {
		return nil, err
	}
	return api.ConversationOf(chat.Listing{Conversation: snapshot.Conversation, LastSeq: snapshot.LastSeq, UpdatedAt: chat.Now()}), nil
}

func (e edge) rename(r *http.Request, id int64) (any, error) {
	var body struct {
		Name *string `json:"name"`
	}
	if err := e.Decode(r, &body); err != nil {
		return nil, err
	}
	if body.Name == nil {
		return nil, chat.ErrInvalid.Withf("name is required")
	}
	name, err := cleanName(*body.Name)
	if err != nil {
		return nil, err
	}
	if _, err := e.Turns.Edit(r.Context(), api.Caller(r), id, chat.Edit{Name: &name}); err != nil {
		return nil, err
	}
	return e.show(r, id)
}

func (e edge) delete(r *http.Request, id int64) (any, error) {
	_, err := e.Turns.Edit(r.Context(), api.Caller(r), id, chat.Edit{Delete: true})
	return map[string]any{"conversationId": id, "deleted": true}, err
}
