package cluster

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/shard"
)

const (
	placeEvery = 250 * time.Millisecond
	claimRetry = time.Second
)

// placer is the state of the loop that moves this node's shards toward the view's wishes.
//
// A shard is claimed in Postgres only after etcd has recorded, against an unchanged
// view, that nobody else holds it. So two nodes contend only if one has lost its lease.
type placer struct {
	nudged chan struct{}
	placed atomic.Bool // it has settled, and claimed what was free

	placing    sync.Mutex
	leaving    bool
	taken      [chat.Shards]int64 // the revision at which each shard was last taken
	claimAfter time.Time
	inTouch    time.Time // when it was last not isolated
}

func (n *Node) nudge() { signal(n.nudged) }

func (n *Node) keepPlaced(ctx context.Context) {
	for tick := time.Tick(placeEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			n.tendLinks()
			n.doubtView()
		case <-n.nudged:
		case <-n.Host.Lost():
		}
		n.place(ctx)
	}
}

// doubtView stands in for the new view that a node without etcd never gets: it
// sends the subscribers of shards that it may have lost to look for their conversations.
func (n *Node) doubtView() {
	if !n.registry.away.Load() {
		return
	}
	v, holdings := n.view.Load(), n.Host.Holdings()
	n.Hub.Resync(func(key chat.Key) bool {
		_, held := holdings[key.Shard()]
		return v.leadsTo(n.id, key) && (!held || n.lostDatabase())
	})
}

// describe returns this node's record as it should be.
func (n *Node) describe() *record {
	mine := &record{
		ID: n.id, Address: n.Advertise, Version: n.Version, StartedAt: n.started.UTC(), Misses: n.misses(),
		condition: condition{Settling: n.registry.settling(), Leaving: n.leaving, NoDatabase: n.lostDatabase()},
		Holds:     map[int]int64{}, Finishes: map[int]int64{},
	}
	for id, holding := range n.Host.Holdings() {
		if holding.Finishing {
			mine.Finishes[id] = holding.Epoch
		} else {
			mine.Holds[id] = n.taken[id]
		}
	}
	return mine
}

func (n *Node) place(ctx context.Context) {
	n.placing.Lock()
	defer n.placing.Unlock()
	v, mine := n.view.Load(), n.describe()
	me := v.members[n.id]
	// A view that is wrong about this node is no ground for a move.
	if me != nil && me.condition == mine.condition && !mine.Settling && n.health.steady() {
		if !me.isolated {
			n.inTouch = time.Now()
		}
		p := v.plan(n.id, n.Host.Holdings())
		if n.shed(ctx, p); me.isolated {
			n.abandon(p.finishing)
		}
		if mine = n.describe(); len(p.claim) > 0 && time.Now().After(n.claimAfter) {
			n.claim(ctx, v, mine, p.claim)
			return
		}
		n.placed.Store(true)
	}
	if me == nil || n.registry.lease.Load() == 0 || !bytes.Equal(mine.encode(), me.encode()) {
		_, _ = n.registry.publish(ctx, mine, 0) // the next round tries again
	}
}

// A plan is what one node should do next.
type plan struct {
	claim     map[int]int64 // with the epoch of each finisher
	seal      map[int]int64 // with this node's epochs
	handOver  []int
	finishing []int
}

func (v *view) plan(self string, holdings map[int]shard.Holding) plan {
	p := plan{claim: map[int]int64{}, seal: map[int]int64{}}
	for id, to := range v.routes {
		holding, held := holdings[id]
		free := to.holder == "" || to.holder == self || v.members[to.holder].NoDatabase
		switch heir := v.members[v.wanted[id]]; {
		case holding.Finishing && free && v.wanted[id] == self:
			p.claim[id] = holding.Epoch // its heir has gone
		case holding.Finishing:
			p.finishing = append(p.finishing, id)
		case holding.Unsealed && to.finisher == "":
			p.seal[id] = holding.Epoch
		case holding.Unsealed, heir == nil:
		case !held && free && heir.ID == self && to.finisher != self:
			p.claim[id] = to.finishing
		case held && heir.ID != self && !heir.Settling:
			p.handOver = append(p.handOver, id)
		}
	}
	return p
}

// shed carries out the part of a plan that etcd need not agree to.
func (n *Node) shed(ctx context.Context, p plan) {
	for _, id := range p.handOver {
		n.Host.HandOver(id)
	}
	if len(p.handOver) > 0 {
		n.Log.Info("handing shards over", "shards", len(p.handOver))
	}
	if len(p.seal) > 0 {
		if sealed, err := n.Store.Seal(context.WithoutCancel(ctx), p.seal); err == nil {
			n.Host.Adopt(ctx, sealed)
		}
	}
}

// abandon drops the shards that an isolated node is finishing: their requests come here first, and cannot.
// Only a changing call, whose outcome would be lost, is worth that wait.
func (n *Node) abandon(finishing []int) {
	if time.Since(n.inTouch) < n.Grace {
		finishing = slices.DeleteFunc(finishing, n.Host.Changing)
	}
	n.Host.Drop(finishing)
}

func (n *Node) claim(ctx context.Context, v *view, mine *record, finishers map[int]int64) {
	for id := range finishers {
		n.taken[id] = max(v.revision, v.routes[id].since+1)
		mine.Holds[id] = n.taken[id]
		delete(mine.Finishes, id)
	}
	if agreed, _ := n.registry.publish(ctx, mine, v.revision); !agreed {
		return
	}
	claims, err := n.Store.Inherit(context.WithoutCancel(ctx), finishers)
	if err != nil {
		n.claimAfter = time.Now().Add(claimRetry)
		return
	}
	n.Host.Adopt(ctx, claims)
	n.Log.Info("took shards", "shards", len(claims))
	n.nudge()
}
