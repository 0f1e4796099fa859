package admin

import (
	"net/http"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
)

func (e edge) users(r *http.Request) (any, error) {
	query := api.QueryOf(r)
	page, all := query.Page(), e.Directory.Users(api.Caller(r).Tenant)
	from := min(len(all), (page.Number-1)*page.Size)
	return api.ListOf(all[from:min(len(all), from+page.Size)], len(all), page, withoutNulls), query.Err
}

func (e edge) user(r *http.Request) (any, error) {
	if err := e.Directory.Refresh(r.Context()); err != nil {
		return nil, err
	}
	user, err := e.Directory.User(api.Caller(r).Tenant, api.Path(r, "id"))
	return withoutNulls(user), err
}

func (e edge) putUser(r *http.Request) (any, error) {
	var user chat.User
	if err := e.Decode(r, &user); err != nil {
		return nil, err
	}
	caller := api.Caller(r)
	if user.Tenant != "" && user.Tenant != caller.Tenant {
		return nil, chat.ErrForbidden.Withf("you can manage only your own tenant's users")
	}
	user.ID = api.Path(r, "id")
	if err := e.Directory.Put(r.Context(), caller, user); err != nil {
		return nil, err
	}
	return e.user(r)
}

func (e edge) deleteUser(r *http.Request) (any, error) {
	return nil, e.Directory.Delete(r.Context(), api.Caller(r), api.Path(r, "id"))
}

func withoutNulls(user chat.User) chat.User {
	user.Roles, user.Permissions = append([]string{}, user.Roles...), append(chat.Grants{}, user.Permissions...)
	if user.Identities == nil {
		user.Identities = map[string]string{}
	}
	return user
}
