// Package acp is the Agent Communication Protocol: turns over server-sent events, for services.
package acp

import (
	"github.com/go-chi/chi/v5"

	"github.com/parley/parley/edges/api"
)

type edge struct{ *api.Core }

// Mount adds the routes to a router that authenticates.
func Mount(router chi.Router, core *api.Core) {
	const base = "/api/ai/aurabot"
	e := edge{core}
	router.Post(base+"/chat/stream", e.Handle(e.start))
	router.Post(base+"/execute", e.Handle(e.execute))
	router.Get(base+"/runs/{runId}", e.JSON(e.run))
	router.Get(base+"/runs/{runId}/stream", e.Handle(e.follow))
	router.Post(base+"/runs/{runId}/cancel", e.JSON(e.cancel))
	router.Get(base+"/approvals", e.JSON(e.approvals))
	router.Get(base+"/approvals/{pendingTurnId}", e.JSON(e.approval))
	router.Get(base+"/conversations", e.JSON(e.conversations))
	router.Post(base+"/conversations", e.JSON(e.openDM))
	router.Get(base+"/conversations/{id}/messages", e.JSON(e.Messages))
	router.Get(base+"/agents", e.JSON(e.agents))
}
