package app

import (
	"context"

	"github.com/parley/parley/edges/im"
)

func (a *App) wireSockets(context.Context) error {
	im.Mount(a.private, a.core)
	return nil
}
