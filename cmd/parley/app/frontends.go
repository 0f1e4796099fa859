package app

import (
	"context"

	"github.com/parley/parley/edges/agui"
	"github.com/parley/parley/edges/aisdk"
	"github.com/parley/parley/edges/openapi"
)

func (a *App) wireFrontEnds(context.Context) error {
	agui.Mount(a.private, a.core)
	aisdk.Mount(a.private, a.core)
	openapi.Mount(a.public, a.core, a.options.Version)
	return nil
}
