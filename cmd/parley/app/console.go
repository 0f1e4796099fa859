package app

import "context"

func (a *App) wireConsole(context.Context) error { return nil }
