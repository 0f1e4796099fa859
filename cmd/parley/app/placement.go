package app

import (
	"context"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/shard"
	"github.com/parley/parley/cmd/parley/config"
)

// placement decides which shards this node owns, and routes to the rest.
type placement interface {
	chat.Router
	// Start returns once the node can take turns.
	Start(context.Context) error
	// Stop gives running turns until ctx is done, then lets go of every shard.
	Stop(context.Context)
}

func (a *App) wirePlacement(context.Context) error {
	a.placement = &alone{Host: a.host}
	return nil
}

// alone is the placement of a single node.
type alone struct {
	*shard.Host
	stopKeeping func()
}

func (p *alone) Start(ctx context.Context) error {
	err := p.Claim(ctx, shard.All())
	if err == nil {
		p.stopKeeping = run([]func(context.Context){p.KeepAll})
	}
	return err
}

func (p *alone) Stop(ctx context.Context) {
	p.stopKeeping()
	p.Release(ctx, shard.All())
}

func checkCluster(*config.Config) []check { return nil }
