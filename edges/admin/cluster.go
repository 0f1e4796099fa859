package admin

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
)

// MountCluster adds the route that shows nodes and shards. They serve every tenant, so they have a permission of their own.
func MountCluster(router chi.Router, core *api.Core, status func() chat.ClusterStatus) {
	router.With(Needs(chat.PermClusterRead)).Get("/api/admin/cluster", core.JSON(func(*http.Request) (any, error) { return status(), nil }))
}
