package cluster

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	verifyEvery = 500 * time.Millisecond
	// trustFor is how long a node answers from memory after Postgres last said that its shards are its own.
	trustFor = 2 * time.Second
	// steadyAfter keeps the first node that finds Postgres back from taking the shards of those about to.
	steadyAfter = 2 * time.Second
)

// health is how this node stands with Postgres.
type health struct {
	verified atomic.Int64 // when the last check that succeeded began
	troubled atomic.Int64 // when it was last found to have been out of touch
}

func (h *health) trusted() bool { return since(h.verified.Load()) < trustFor }

// lostDatabase invites the others to take this node's shards.
func (n *Node) lostDatabase() bool { return since(n.health.verified.Load()) > n.Lease }

func (h *health) steady() bool { return h.trusted() && since(h.troubled.Load()) > steadyAfter }

func (n *Node) keepVerified(ctx context.Context) {
	for pause(ctx, verifyEvery) {
		n.verify(ctx)
	}
}

func (n *Node) verify(ctx context.Context) {
	began := clock()
	epochs, err := n.Store.Epochs(context.WithoutCancel(ctx)) // to cancel would drop the connection that commits
	if err != nil {
		return // the store logs its faults
	}
	n.Host.Verify(epochs)
	if n.health.verified.Load() != 0 && !n.health.trusted() {
		n.health.troubled.Store(clock())
	}
	n.health.verified.Store(began)
}
