package chat

import "time"

// PermClusterRead shows the nodes and their shards.
const PermClusterRead = "acp.cluster.read"

// Epochs says who may write a shard.
type Epochs struct {
	Owner int64
	// Finisher is the last owner, while it finishes its running turns after a planned move. Otherwise it is zero.
	Finisher int64
}

// ClusterStatus is the nodes as one of them sees them.
type ClusterStatus struct {
	// Self is the id of the node that answered.
	Self    string       `json:"self"`
	Shards  int          `json:"shards"`
	Unowned int          `json:"unowned"`
	Etcd    string       `json:"etcd,omitempty"` // connected or away
	Nodes   []NodeStatus `json:"nodes"`
}

// The states of a node. Only an active one is given shards.
const (
	NodeActive     = "active"
	NodeLeaving    = "leaving"
	NodeIsolated   = "isolated"
	NodeNoDatabase = "no_database"
)

// NodeStatus is one node.
type NodeStatus struct {
	ID        string    `json:"id"`
	Address   string    `json:"address,omitempty"`
	Version   string    `json:"version"`
	StartedAt time.Time `json:"startedAt"`
	State     string    `json:"state"`
	Reachable bool      `json:"reachable"`
	// Settled says that it holds exactly the shards that are meant for it.
	Settled bool  `json:"settled"`
	Shards  []int `json:"shards"`
	// Finishing are the shards that it has handed over, and in which it still runs turns.
	Finishing []int `json:"finishing"`
}
