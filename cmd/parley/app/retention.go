package app

import "context"

func (a *App) wireRetention(context.Context) error { return nil }
