package cluster

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"time"

	"github.com/parley/parley/actors/chat"
)

// A record is what a node says of itself in etcd.
type record struct {
	ID        string    `json:"id"`
	Address   string    `json:"address"`
	Version   string    `json:"version"`
	StartedAt time.Time `json:"startedAt"`
	condition
	// Misses are the nodes that it cannot reach.
	Misses []string `json:"misses,omitempty"`
	// Holds has the etcd revision at which it took each shard, and Finishes the epoch of each that it is finishing.
	Holds    map[int]int64 `json:"holds,omitempty"`
	Finishes map[int]int64 `json:"finishes,omitempty"`
}

type condition struct {
	Settling   bool `json:"settling,omitempty"`
	Leaving    bool `json:"leaving,omitempty"`
	NoDatabase bool `json:"noDatabase,omitempty"`
}

func (r *record) encode() []byte {
	encoded, _ := json.Marshal(r) // plain data
	return encoded
}

type member struct {
	*record
	isolated bool
}

func (m *member) state() string {
	switch {
	case m.NoDatabase:
		return chat.NodeNoDatabase
	case m.isolated:
		return chat.NodeIsolated
	case m.Leaving:
		return chat.NodeLeaving
	default:
		return chat.NodeActive
	}
}

// A route is where a shard's conversations are. Any change in it may have cost a subscriber an update.
type route struct {
	holder, finisher string
	since, finishing int64 // the holder's revision, and the finisher's epoch
}

// A view is one reading of the records, and what follows from it. Nodes with the same reading agree.
type view struct {
	revision int64
	members  map[string]*member
	routes   [chat.Shards]route
	// wanted is the node that should hold each shard, if any can.
	wanted [chat.Shards]string
	// replaced is closed when there is a newer view.
	replaced chan struct{}
}

func newView(records []*record, revision int64) *view {
	v := &view{revision: revision, members: map[string]*member{}, replaced: make(chan struct{})}
	for _, r := range records {
		v.members[r.ID] = &member{record: r}
	}
	v.findIsolated()
	var best [chat.Shards]uint64
	for _, r := range records {
		active := v.members[r.ID].state() == chat.NodeActive
		for id := range chat.Shards {
			to := &v.routes[id]
			if taken := r.Holds[id]; taken > to.since {
				to.holder, to.since = r.ID, taken
			}
			if epoch := r.Finishes[id]; epoch > to.finishing && !r.NoDatabase {
				to.finisher, to.finishing = r.ID, epoch
			}
			if score := rendezvous(r.ID, id); active && score >= best[id] {
				v.wanted[id], best[id] = r.ID, score
			}
		}
	}
	return v
}

// rendezvous scores a node for a shard. The highest wins, so a node that comes or goes moves only its own share.
func rendezvous(node string, shard int) uint64 {
	sum := sha256.Sum256(binary.BigEndian.AppendUint16([]byte(node), uint16(shard)))
	return binary.BigEndian.Uint64(sum[:])
}

// findIsolated marks the nodes that most of the others cannot reach. One node's word is not enough, and if all are, none is.
func (v *view) findIsolated() {
	missedBy := map[string]int{}
	for _, m := range v.members {
		for _, id := range m.Misses {
			missedBy[id]++
		}
	}
	var isolated []*member
	for id, m := range v.members {
		if missedBy[id] >= 2 && 2*missedBy[id] > len(v.members)-1 {
			isolated = append(isolated, m)
		}
	}
	for _, m := range isolated {
		m.isolated = len(isolated) < len(v.members)
	}
}

// answers reports whether a request that was sent to the node is worth waiting for.
func (v *view) answers(node string) bool {
	m := v.members[node]
	return m != nil && !m.isolated && !m.NoDatabase
}

func (v *view) leadsTo(node string, key chat.Key) bool {
	to := v.routes[key.Shard()]
	return to.holder == node || to.finisher == node
}

func (v *view) heldBy(node string) []int {
	return v.shardsWhere(func(r route) bool { return r.holder == node })
}

func (v *view) shardsWhere(match func(route) bool) []int {
	ids := []int{}
	for id, r := range v.routes {
		if match(r) {
			ids = append(ids, id)
		}
	}
	return ids
}

// see takes a new reading of the records.
func (n *Node) see(records []*record, revision int64) {
	old := n.view.Load()
	if revision == old.revision {
		return
	}
	v := newView(records, revision)
	for id, m := range v.members {
		if id != n.id {
			n.linkTo(id, m.Address)
		}
	}
	n.view.Store(v)
	close(old.replaced)
	n.nudge()
	if v.routes != old.routes {
		n.Hub.Resync(func(key chat.Key) bool { return v.routes[key.Shard()] != old.routes[key.Shard()] })
	}
}
