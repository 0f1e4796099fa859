package cluster

import (
	"slices"
	"sync"

	"github.com/parley/parley/actors/chat"
)

// interest is which peers want the updates of which conversations. It outlives the
// conversations' actors, so one that was idle or has restarted is still heard.
type interest struct {
	interestMu sync.RWMutex
	watchers   map[chat.Key][]watcher // replaced, never edited
}

type watcher struct {
	link     *link
	audience int
}

func (i *interest) watchersOf(key chat.Key) []watcher {
	i.interestMu.RLock()
	defer i.interestMu.RUnlock()
	return i.watchers[key]
}

// watch notes how many subscribers a peer has.
func (i *interest) watch(key chat.Key, peer *link, audience int) {
	i.interestMu.Lock()
	defer i.interestMu.Unlock()
	i.set(key, peer, audience)
}

func (i *interest) set(key chat.Key, peer *link, audience int) {
	watchers := slices.DeleteFunc(slices.Clone(i.watchers[key]), func(w watcher) bool { return w.link == peer })
	if audience > 0 {
		watchers = append(watchers, watcher{peer, audience})
	}
	if i.watchers[key] = watchers; len(watchers) == 0 {
		delete(i.watchers, key)
	}
}

func (i *interest) forgetWatcher(peer *link) {
	i.interestMu.Lock()
	defer i.interestMu.Unlock()
	for key := range i.watchers {
		i.set(key, peer, 0)
	}
}

// Publish hands an update to the subscribers here, and once to each node that has any.
func (n *Node) Publish(update *chat.Update) {
	if watchers := n.watchersOf(update.Key); len(watchers) > 0 {
		sent := update
		if update.Sidebar != nil { // it travels alone, and merged
			sent = &chat.Update{Key: update.Key, Pos: update.Pos, Entries: update.Entries, Read: update.Read, Deleted: update.Deleted}
		}
		for _, w := range watchers {
			w.link.update(sent)
		}
	}
	if update.Sidebar != nil {
		for _, l := range n.allLinks() {
			l.sidebar(update.Key, update.Sidebar)
		}
	}
	n.Hub.Publish(update)
}

// Audience is the number of subscribers to a conversation on all nodes, as they last said.
func (n *Node) Audience(key chat.Key) int {
	audience := n.Hub.Audience(key)
	for _, w := range n.watchersOf(key) {
		audience += w.audience
	}
	return audience
}
