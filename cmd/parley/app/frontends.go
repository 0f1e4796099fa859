package app

import "context"

func (a *App) wireFrontEnds(context.Context) error { return nil }
