package app

import (
	"context"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/cors"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/acp"
	"github.com/parley/parley/edges/admin"
	"github.com/parley/parley/edges/api"
	"github.com/parley/parley/edges/auth"
)

var errMethod = &chat.Error{Status: http.StatusMethodNotAllowed, Code: "method_not_allowed", Message: "this path does not take that method"}

// Routes is every HTTP route.
func (a *App) Routes() chi.Routes { return a.public }

func (a *App) wireHTTP(context.Context) error {
	a.core, a.issuer = a.newCore(), issuerOf(a.config, a.log)
	a.verifier = auth.NewVerifier(a.config.Auth.Secret, a.issuer, a.directory)
	a.public = chi.NewRouter()
	a.public.Use(api.ReadDeadline(a.config.Limits.ClientTimeout))
	if origins := a.config.CORSOrigins; len(origins) > 0 {
		a.public.Use(cors.Handler(cors.Options{
			AllowedOrigins: origins, AllowedHeaders: []string{"*"}, MaxAge: 600,
			AllowedMethods: []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete},
			ExposedHeaders: []string{"X-Run-Id", "X-Conversation-Id", "X-Message-Id", "Retry-After", "Location"},
		}))
	}
	a.public.NotFound(func(w http.ResponseWriter, _ *http.Request) {
		api.Fail(w, chat.ErrNotFound.Withf("there is no such path"))
	})
	a.public.MethodNotAllowed(func(w http.ResponseWriter, _ *http.Request) { api.Fail(w, errMethod) })
	a.public.Get("/healthz", a.core.JSON(func(*http.Request) (any, error) { return "alive", nil }))
	a.public.Get("/readyz", a.core.JSON(a.ready))
	a.public.Method(http.MethodGet, "/metrics", a.metrics.Handler())

	a.private = a.public.With(a.verifier.Require)
	acp.Mount(a.private, a.core)
	admin.Mount(a.private, a.core, a.runner.Recall)
	admin.MountCluster(a.private, a.core, a.placement.Status)
	return nil
}

func (a *App) ready(*http.Request) (any, error) {
	switch {
	case a.core.Turns.Draining():
		return nil, chat.ErrDraining
	case !a.store.Healthy():
		return nil, chat.ErrUnavailable
	default:
		return "ready", a.placement.Ready()
	}
}
