package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parley/parley/actors/chat"
)

// forgetAfter is when the link to a node that has gone is dropped. Every call in it has expired by then.
const forgetAfter = 3 * holdFor

type peers struct {
	peersMu sync.RWMutex
	links   map[string]*link
	all     atomic.Pointer[[]*link]
	sweptAt time.Time
}

func (n *Node) link(id string) *link {
	n.peersMu.RLock()
	defer n.peersMu.RUnlock()
	return n.links[id]
}

func (n *Node) allLinks() []*link {
	if all := n.all.Load(); all != nil {
		return *all
	}
	return nil
}

// linkTo returns the link to a node, which it starts if need be. It is nil once this node has closed.
func (n *Node) linkTo(id, address string) *link {
	if l := n.link(id); l != nil {
		return l
	}
	n.peersMu.Lock()
	defer n.peersMu.Unlock()
	if n.links[id] != nil || n.running.Err() != nil {
		return n.links[id]
	}
	ctx, stop := context.WithCancel(n.running)
	l := &link{
		node: n, id: id, address: address, channel: newChannel(), wake: make(chan struct{}, 1), stop: stop,
		drafts: map[chat.Key]int{}, sidebars: map[chat.Key]sidebar{}, watching: map[chat.Key]struct{}{},
	}
	l.heard.Store(clock())
	n.links[id] = l
	n.all.Store(new(slices.Collect(maps.Values(n.links))))
	n.work.Go(func() { l.run(ctx) })
	return l
}

func (n *Node) receive(encoded []byte) {
	f, err := frameOf(encoded)
	// An address outlives its process, so a frame may be for an earlier one.
	if err != nil || f.To != n.id {
		return
	}
	l := n.linkTo(f.From, f.Address)
	if l == nil {
		return
	}
	l.receiving.Lock()
	defer l.receiving.Unlock()
	l.heard.Store(clock())
	l.wantsSidebars.Store(f.Sidebars)
	arrived := l.channel.receive(f)
	if arrived.urge {
		signal(l.wake)
	}
	if arrived.next {
		if err := messagesOf(f.Body, func(m *message) { n.handle(l, m) }); err != nil {
			n.Log.Error("a peer's message could not be read; are the versions too far apart?", "peer", l.address, "error", err)
		}
	}
	if arrived.lost {
		n.Hub.Resync(l.watches)
	}
}

func (n *Node) handle(from *link, m *message) {
	switch {
	case m.Call != nil:
		n.serve(from, m.Call)
	case m.Answer != nil:
		n.answered(m.Answer)
	case m.Unwatch != nil:
		n.watch(*m.Unwatch, from, 0)
	case m.Update != nil:
		if n.Hub.Publish(m.Update); m.Update.Sidebar == nil {
			from.unwatchIfIdle(m.Update.Key)
		}
	}
}

func (l *link) watches(key chat.Key) bool { return l.node.view.Load().leadsTo(l.id, key) }

// tendLinks notes which peers answer, drops those that have gone, and stops updates that nobody here wants.
func (n *Node) tendLinks() {
	v, sweep := n.view.Load(), time.Since(n.sweptAt) > 5*time.Second
	if sweep {
		n.sweptAt = time.Now()
	}
	for _, l := range n.allLinks() {
		switch down := !l.channel.reachable(); {
		case v.members[l.id] == nil && since(l.heard.Load()) > forgetAfter:
			n.drop(l)
		case v.members[l.id] == nil || down == l.down:
		case down:
			l.down = true
			n.Log.Warn("a peer does not answer", "peer", l.address)
			n.Hub.Resync(l.watches) // or its conversations would only seem quiet
		default:
			l.down = false
			n.Log.Info("a peer answers again", "peer", l.address)
		}
		if sweep {
			l.mu.Lock()
			watched := slices.Collect(maps.Keys(l.watching))
			l.mu.Unlock()
			for _, key := range watched {
				l.unwatchIfIdle(key)
			}
		}
	}
}

func (n *Node) drop(l *link) {
	n.peersMu.Lock()
	delete(n.links, l.id)
	n.all.Store(new(slices.Collect(maps.Values(n.links))))
	n.peersMu.Unlock()
	l.stop()
	n.forgetWatcher(l)
}

// misses lists the members that do not answer.
func (n *Node) misses() (ids []string) {
	members := n.view.Load().members
	for _, l := range n.allLinks() {
		if members[l.id] != nil && !l.channel.reachable() {
			ids = append(ids, l.id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (n *Node) flushed() bool {
	members := n.view.Load().members
	return !slices.ContainsFunc(n.allLinks(), func(l *link) bool { return members[l.id] != nil && !l.flushed() })
}
