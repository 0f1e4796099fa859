package app

import (
	"context"

	"github.com/parley/parley/edges/agui"
	"github.com/parley/parley/edges/aisdk"
)

func (a *App) wireFrontEnds(context.Context) error {
	agui.Mount(a.private, a.core)
	aisdk.Mount(a.private, a.core)
	return nil
}
