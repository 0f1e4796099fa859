package app

import "context"

func (a *App) wireBudgets(context.Context) error { return nil }
