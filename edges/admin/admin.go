// Package admin serves a tenant's runs, audit, usage and user directory.
package admin

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
	"github.com/parley/parley/telemetry"
)

type edge struct {
	*api.Core
	recall telemetry.Recall
}

// Mount adds the routes to a router that authenticates.
func Mount(router chi.Router, core *api.Core, recall telemetry.Recall) {
	e := edge{core, recall}
	runs := router.With(Needs(chat.PermRunAdmin))
	runs.Get("/api/admin/agent-runs", e.JSON(e.runs))
	runs.Get("/api/admin/agent-runs/{runId}", e.JSON(e.run))
	runs.Get("/api/admin/run-stats", e.JSON(e.stats))
	runs.Get("/api/admin/audit", e.JSON(e.audit))
	runs.Get("/api/admin/usage", e.JSON(e.usage))
	users := router.With(Needs(chat.PermUserAdmin))
	users.Get("/api/admin/users", e.JSON(e.users))
	users.Get("/api/admin/users/{id}", e.JSON(e.user))
	users.Put("/api/admin/users/{id}", e.JSON(e.putUser))
	users.Delete("/api/admin/users/{id}", e.JSON(e.deleteUser))
}

// Needs refuses callers who lack the permission.
func Needs(permission string) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := api.Caller(r).Require(permission); err != nil {
				api.Fail(w, err)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
}
