package app

import (
	"context"

	"github.com/parley/parley/cmd/parley/config"
)

func (a *App) wireChannels(context.Context) error { return nil }

func checkChannels(*config.Config) []check { return nil }
