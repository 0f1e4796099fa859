package app

import "context"

func (a *App) wireSockets(context.Context) error { return nil }
