// Package console serves the browser application, and the two routes that it needs beyond the other edges'.
package console

import (
	"net/http"
	"slices"

	"github.com/go-chi/chi/v5"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
)

const base = "/console/"

type edge struct {
	*api.Core
	signIn *SignIn
	// rendering holds a token for each Markdown request at work, so that they cannot take every core from the turns.
	rendering chan struct{}
}

// Mount adds the pages to the public router, and the API routes to the one that authenticates. signIn may be nil.
func Mount(public, private chi.Router, core *api.Core, signIn *SignIn) {
	e := edge{core, signIn, make(chan struct{}, renderers)}
	toConsole := http.RedirectHandler(base, http.StatusFound).ServeHTTP
	public.Get("/", toConsole)
	public.Get("/console", toConsole)
	public.Get(base+"settings.json", e.JSON(e.settings))
	public.Get(base+"*", e.Handle(e.file))
	private.Get("/api/me", e.JSON(me))
	private.Post("/api/markdown", e.JSON(e.markdown))
}

func me(r *http.Request) (any, error) {
	caller := api.Caller(r)
	grants := append(append([]string{}, caller.Grants...), caller.Listed...)
	slices.Sort(grants)
	builtIn := []string{chat.PermRunAdmin, chat.PermApproval, chat.PermUserAdmin, chat.PermImpersonate}
	return map[string]any{
		"userId": caller.ID, "name": caller.Name, "tenant": caller.Tenant, "permissions": slices.Compact(grants),
		"builtInPermissions": slices.DeleteFunc(builtIn, func(permission string) bool { return !caller.Can(permission) }),
	}, nil
}
