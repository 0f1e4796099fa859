package app

import (
	"context"

	"github.com/parley/parley/cmd/parley/config"
)

func (a *App) wireMCPTools(context.Context) error { return nil }

func checkMCPServers(*config.Config) []check { return nil }
