package command

import (
	"context"
	"strings"

	"github.com/parley/parley/actors/chat"
)

// LateSource is a source that learns its tools from a server, some time after Parley starts.
// Both of its channels close within a bounded time of that start.
type LateSource interface {
	chat.ToolSource
	// Prefix begins the name of each of its tools.
	Prefix() string
	// Tried closes when the first attempt to list the tools has ended.
	Tried() <-chan struct{}
	// Settled closes when the tools are known, or are no longer worth waiting for.
	Settled() <-chan struct{}
}

// AwaitOffers waits, just after start-up, for the servers whose tools the agents list.
// A server that is plainly down delays nobody.
func (c *Catalog) AwaitOffers(ctx context.Context, agents ...*chat.Agent) {
	for _, source := range c.late {
		for _, agent := range agents {
			if agent != nil && MayMatch(agent.Tools, source.Prefix()) {
				wait(ctx, source.Tried())
			}
		}
	}
}

// AwaitTool is Find for a call that is already asked for, and perhaps approved.
// It outwaits a server that is restarting along with Parley.
func (c *Catalog) AwaitTool(ctx context.Context, name string) *Known {
	for _, source := range c.late {
		if strings.HasPrefix(name, source.Prefix()) && c.Find(name) == nil {
			wait(ctx, source.Settled())
		}
	}
	return c.Find(name)
}

// MayMatch reports whether one of patterns can match a name that begins with prefix.
func MayMatch(patterns []string, prefix string) bool {
	for _, pattern := range patterns {
		if strings.HasPrefix(pattern, prefix) {
			return true
		}
	}
	return chat.MatchTool(patterns, prefix)
}

func wait(ctx context.Context, signal <-chan struct{}) {
	select {
	case <-signal:
	case <-ctx.Done():
	}
}
