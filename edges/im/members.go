package im

import (
	"maps"
	"net/http"
	"slices"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
)

type member struct {
	UserID string `json:"userId"`
	Name   string `json:"name,omitempty"`
	Role   string `json:"role"`
}

func (e edge) members(r *http.Request, id int64) (any, error) {
	query, caller := api.QueryOf(r), api.Caller(r)
	page := query.Page()
	if query.Err != nil {
		return nil, query.Err
	}
	snapshot, err := e.Turns.Look(r.Context(), caller, id, chat.Look{Members: true})
	if err != nil {
		return nil, err
	}
	ids := slices.Sorted(maps.Keys(snapshot.Members))
	from, to := min(len(ids), (page.Number-1)*page.Size), min(len(ids), page.Number*page.Size)
	return api.ListOf(ids[from:to], len(ids), page, func(id string) member {
		user, _ := e.Directory.User(caller.Tenant, id) // a member need not be in the directory
		if id == snapshot.Conversation.Owner {
			return member{id, user.Name, "owner"}
		}
		return member{id, user.Name, "member"}
	}), nil
}

func (e edge) addMembers(r *http.Request, id int64) (any, error) {
	var body struct {
		MemberIDs []string `json:"memberIds"`
		UserIDs   []string `json:"userIds"`
		UserID    *string  `json:"userId"`
	}
	if err := e.Decode(r, &body); err != nil {
		return nil, err
	}
	ids := slices.Concat(body.MemberIDs, body.UserIDs)
	if body.UserID != nil {
		ids = append(ids, *body.UserID)
	}
	if len(ids) == 0 {
		return nil, chat.ErrInvalid.Withf("memberIds is required")
	}
	if err := checkUserIDs(ids); err != nil {
		return nil, err
	}
	if _, err := e.Turns.Edit(r.Context(), api.Caller(r), id, chat.Edit{Add: ids}); err != nil {
		return nil, err
	}
	return e.members(r, id)
}

func (e edge) removeMember(r *http.Request, id int64) (any, error) {
	userID := api.Path(r, "userId")
	_, err := e.Turns.Edit(r.Context(), api.Caller(r), id, chat.Edit{Remove: []string{userID}})
	return map[string]any{"conversationId": id, "userId": userID, "removed": true}, err
}

func checkUserIDs(ids []string) error {
	for _, id := range ids {
		if !chat.ValidName(id) {
			return chat.ErrInvalid.Withf("%.40q is not a user id: one has 1 to %d bytes, with no control characters or outer spaces", id, chat.MaxNameBytes)
		}
	}
	return nil
}
