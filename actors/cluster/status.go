package cluster

import (
	"maps"
	"slices"

	"github.com/parley/parley/actors/chat"
)

// Status is the cluster as this node sees it.
func (n *Node) Status() chat.ClusterStatus {
	v, misses := n.view.Load(), n.misses()
	status := chat.ClusterStatus{Self: n.id, Shards: chat.Shards, Unowned: n.Unowned(), Etcd: "connected", Nodes: []chat.NodeStatus{}}
	if n.registry.away.Load() {
		status.Etcd = "away"
	}
	for _, id := range slices.Sorted(maps.Keys(v.members)) {
		m := v.members[id]
		status.Nodes = append(status.Nodes, chat.NodeStatus{
			ID: id, Address: m.Address, Version: m.Version, StartedAt: m.StartedAt, State: m.state(), Reachable: !slices.Contains(misses, id),
			Settled: v.settled(m), Shards: v.heldBy(id), Finishing: v.shardsWhere(func(r route) bool { return r.finisher == id }),
		})
	}
	return status
}

func (v *view) settled(m *member) bool {
	for id, to := range v.routes {
		if (to.holder == m.ID) != (v.wanted[id] == m.ID) {
			return false
		}
	}
	return !m.Settling
}

// Nodes is the number of nodes in etcd.
func (n *Node) Nodes() int { return len(n.view.Load().members) }

// Unreachable is how many of them do not answer this one.
func (n *Node) Unreachable() int { return len(n.misses()) }

// Unowned is the number of shards that no node holds.
func (n *Node) Unowned() int { return len(n.view.Load().heldBy("")) }

// Moving is the number of shards whose last owner is still finishing turns.
func (n *Node) Moving() int {
	return len(n.view.Load().shardsWhere(func(r route) bool { return r.finisher != "" }))
}
