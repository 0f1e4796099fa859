package cluster

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/parley/parley/actors/beat"
	"github.com/parley/parley/actors/chat"
)

const (
	pulse     = 100 * time.Millisecond // sidebars wait for it
	heartbeat = 400 * time.Millisecond
	// A link with more messages than this in a pulse sends twice a beat: just after
	// the nodes commit, and just before they do again. A quiet link holds nothing back.
	busy = 10
	// keepSidebars covers the time between a peer's first socket and this node's hearing of it.
	keepSidebars = 2 * time.Second
)

// A link is everything between this node and one peer. Its goroutine empties the
// queue into the channel without ever waiting for the peer, which keeps the queue short.
type link struct {
	node          *Node
	id, address   string
	channel       *channel
	wake          chan struct{}
	stop          context.CancelFunc
	heard         atomic.Int64
	wantsSidebars atomic.Bool
	receiving     sync.Mutex // two connections may overlap
	down          bool       // as last logged

	mu       sync.Mutex
	queue    []message
	drafts   map[chat.Key]int // where in the queue a conversation's last update is, if it is only text
	sidebars map[chat.Key]sidebar
	watching map[chat.Key]struct{} // what this node has asked the peer to send
}

type sidebar struct {
	*chat.Sidebar
	at int64
}

func (l *link) send(m message) {
	l.mu.Lock()
	l.queue = append(l.queue, m)
	l.mu.Unlock()
	signal(l.wake)
}

// call counts subscribers under the lock, so that an unwatch cannot overtake a later subscriber's call.
func (l *link) call(c call) {
	l.mu.Lock()
	if c.Audience = l.node.Hub.Audience(c.Request.Key); c.Audience > 0 {
		l.watching[c.Request.Key] = struct{}{}
	}
	l.queue = append(l.queue, message{Call: &c})
	l.mu.Unlock()
	signal(l.wake)
}

// unwatchIfIdle goes with the next frame, whenever that is.
func (l *link) unwatchIfIdle(key chat.Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.node.Hub.Audience(key) == 0 {
		delete(l.watching, key)
		l.queue = append(l.queue, message{Unwatch: &key})
	}
}

// update queues news. Text that is still waiting is merged with more, or left out once an entry holds it all.
func (l *link) update(u *chat.Update) {
	defer signal(l.wake)
	l.mu.Lock()
	defer l.mu.Unlock()
	if i, waiting := l.drafts[u.Key]; waiting {
		switch last := l.queue[i].Update; {
		case u.Draft != nil && u.Pos == last.Pos && mergeable(last.Draft, u.Draft):
			merged := *last.Draft
			merged.Text, merged.Thinking = merged.Text+u.Draft.Text, merged.Thinking+u.Draft.Thinking
			l.queue[i].Update = &chat.Update{Key: u.Key, Pos: u.Pos, Draft: &merged}
			return
		case slices.ContainsFunc(u.Entries, func(e *chat.Entry) bool { return e.Streamed }):
			l.queue[i].Update = nil
		}
		delete(l.drafts, u.Key)
	}
	if u.Draft != nil {
		l.drafts[u.Key] = len(l.queue)
	}
	l.queue = append(l.queue, message{Update: u})
}

// mergeable needs next to begin where last ends: the peer may have stopped watching between the two.
func mergeable(last, next *chat.Draft) bool {
	const longest = 4096 // each merge copies the text
	return next.RunID == last.RunID && len(last.Text)+len(last.Thinking) < longest &&
		next.TextOffset == last.TextOffset+utf8.RuneCountInString(last.Text) &&
		next.ThoughtOffset == last.ThoughtOffset+utf8.RuneCountInString(last.Thinking)
}

// sidebar keeps the latest line of a conversation for the next pulse.
func (l *link) sidebar(key chat.Key, line *chat.Sidebar) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if earlier := l.sidebars[key]; earlier.Sidebar != nil && len(earlier.Removed) > 0 {
		line = &chat.Sidebar{LastSeq: line.LastSeq, Members: line.Members, Removed: slices.Concat(earlier.Removed, line.Removed)}
	}
	l.sidebars[key] = sidebar{line, clock()}
}

func (l *link) queueSidebars() {
	l.mu.Lock()
	defer l.mu.Unlock()
	wanted, stale := l.wantsSidebars.Load(), clock()-int64(keepSidebars)
	for key, line := range l.sidebars {
		if wanted {
			l.queue = append(l.queue, message{Update: &chat.Update{Key: key, Sidebar: line.Sidebar}})
		}
		if wanted || line.at < stale {
			delete(l.sidebars, key)
		}
	}
}

func (l *link) run(ctx context.Context) {
	var (
		sent                 int64
		thisPulse, lastPulse int
	)
	for tick := time.Tick(pulse); ; {
		select {
		case <-ctx.Done():
			return
		case <-l.wake:
		case <-tick:
			l.queueSidebars()
			thisPulse, lastPulse = 0, thisPulse
		}
		if max(thisPulse, lastPulse) > busy {
			beat.Await(beat.Beat/2, beat.Beat/3)
			select {
			case <-l.wake: // for what this frame takes
			default:
			}
		}
		if queue := l.take(); len(queue) > 0 || l.channel.urgent() || since(sent) >= heartbeat {
			l.transmit(bodiesOf(queue))
			sent, thisPulse = clock(), thisPulse+len(queue)
		}
	}
}

func (l *link) take() []message {
	l.mu.Lock()
	defer l.mu.Unlock()
	queue := l.queue
	l.queue = nil
	clear(l.drafts)
	return slices.DeleteFunc(queue, func(m message) bool { return m == message{} })
}

func (l *link) transmit(bodies [][]byte) {
	n := l.node
	frames := l.channel.frames(bodies)
	if n.view.Load().members[l.id] == nil && since(l.heard.Load()) > silence {
		return // it has gone, and may never be back
	}
	for _, f := range frames {
		f.From, f.Address, f.To, f.Sidebars = n.id, n.Advertise, l.id, n.Hub.HasSidebars()
		n.transport.send(l.address, f.encode())
	}
}

func (l *link) flushed() bool {
	l.queueSidebars()
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.channel.reachable() || len(l.queue) == 0 && l.channel.delivered()
}
