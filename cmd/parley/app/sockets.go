package app

import (
	"context"

	"github.com/parley/parley/edges/im"
	"github.com/parley/parley/edges/ws"
)

func (a *App) wireSockets(context.Context) error {
	im.Mount(a.private, a.core)
	sockets := ws.New(a.core, a.verifier, a.config.CORSOrigins)
	a.public.Get(ws.Path, a.core.Handle(sockets.Accept))
	a.background = append(a.background, sockets.KeepAlive)
	a.hangUps = append(a.hangUps, sockets.Close)
	a.metrics.Gauge("sockets", "Open WebSockets.", sockets.Count)
	return nil
}
