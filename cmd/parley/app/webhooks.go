package app

import "context"

func (a *App) wireWebhooks(context.Context) error { return nil }
