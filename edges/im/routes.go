package im

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"github.com/parley/parley/edges/api"
)

type edge struct{ *api.Core }

// Mount adds the routes to a router that authenticates.
func Mount(router chi.Router, core *api.Core) {
	const base = "/api/im/conversations"
	e := edge{core}
	for _, root := range []string{base, base + "/"} {
		router.Post(root, e.JSON(e.create))
		router.Get(root, e.JSON(e.list))
	}
	router.Get(base+"/{id}", e.one(e.show))
	router.Patch(base+"/{id}", e.one(e.rename))
	router.Delete(base+"/{id}", e.one(e.delete))
	router.Get(base+"/{id}/members", e.one(e.members))
	router.Post(base+"/{id}/members", e.one(e.addMembers))
	router.Delete(base+"/{id}/members/{userId}", e.one(e.removeMember))
	router.Get(base+"/{id}/messages", e.JSON(e.Messages))
	router.Post(base+"/{id}/messages", e.one(e.send))
	router.Post(base+"/{id}/read", e.one(e.read))
	router.Get(base+"/{id}/rules", e.one(e.rules))
	router.Put(base+"/{id}/rules", e.one(e.setRules))
}

// one makes a handler of a function of the conversation in the path.
func (e edge) one(answer func(r *http.Request, id int64) (any, error)) http.HandlerFunc {
	return e.JSON(func(r *http.Request) (any, error) {
		id, err := api.PathID(r, "id")
		if err != nil {
			return nil, err
		}
		return answer(r, id)
	})
}
