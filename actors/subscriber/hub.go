// Package subscriber delivers a conversation's events to sinks on this node.
//
// A subscriber follows live updates for as long as they continue from its
// cursor. At a gap, or at the start, it asks the conversation where it stands and
// reads the difference from storage. Nobody ever waits for a subscriber: a sink
// that is full ends the subscription.
package subscriber

import (
	"log/slog"
	"slices"
	"sync"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/parley/parley/actors/chat"
)

// Hub is every subscription on this node.
type Hub struct {
	// Router must be set before the first subscription.
	Router chat.Router

	root  *actor.RootContext
	store chat.Reader
	log   *slog.Logger
	work  sync.WaitGroup

	mu       sync.RWMutex
	topics   map[chat.Key]topic
	sidebars map[string]map[string][]*sidebar
	count    int
	closed   error
}

// A topic is a conversation's subscriptions. Publishers read the list without a lock, so it is
// never edited: it is replaced once half have left, which keeps a crowd's departure linear.
type topic struct {
	list []*Subscription
	live int
}

type sidebar struct {
	changed func(conversationID, lastSeq int64, removed bool)
}

// NewHub returns an empty hub.
func NewHub(system *actor.ActorSystem, store chat.Reader, log *slog.Logger) *Hub {
	return &Hub{
		root: system.Root, store: store, log: log,
		topics: map[chat.Key]topic{}, sidebars: map[string]map[string][]*sidebar{},
	}
}

func (h *Hub) topic(key chat.Key) topic {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.topics[key]
}

// Publish hands an update to this node's subscribers and sidebars.
func (h *Hub) Publish(update *chat.Update) {
	for _, s := range h.topic(update.Key).list {
		s.send(update)
	}
	if update.Sidebar != nil {
		h.updateSidebars(update.Key, update.Sidebar)
	}
}

// Audience is the number of this node's subscribers to a conversation.
func (h *Hub) Audience(key chat.Key) int { return h.topic(key).live }

// Count is the number of subscriptions.
func (h *Hub) Count() int {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.count
}

func (h *Hub) add(s *Subscription) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed == nil {
		t := h.topics[s.key]
		h.topics[s.key] = topic{append(t.list, s), t.live + 1}
		h.count++
		s.listed.Store(true)
	}
	return h.closed
}

func (h *Hub) remove(s *Subscription) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !s.listed.Swap(false) {
		return
	}
	t := h.topics[s.key]
	if t.live--; t.live <= len(t.list)/2 {
		t.list = slices.DeleteFunc(slices.Clone(t.list), func(s *Subscription) bool { return !s.listed.Load() })
	}
	if h.topics[s.key] = t; t.live == 0 {
		delete(h.topics, s.key)
	}
	h.count--
}

// Close ends every subscription with the reason, refuses new ones and waits for their goroutines.
func (h *Hub) Close(reason error) {
	h.mu.Lock()
	h.closed = reason
	var all []*Subscription
	for _, t := range h.topics {
		all = append(all, t.list...)
	}
	h.mu.Unlock()
	for _, s := range all {
		s.send(end{reason})
	}
	h.work.Wait()
}

// WatchSidebar calls changed whenever a line of the user's conversation list does. It must not block, or call the hub.
func (h *Hub) WatchSidebar(user *chat.Principal, changed func(conversationID, lastSeq int64, removed bool)) (stop func()) {
	watcher, tenant, id := &sidebar{changed}, user.Tenant, user.ID
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.sidebars[tenant] == nil {
		h.sidebars[tenant] = map[string][]*sidebar{}
	}
	users := h.sidebars[tenant]
	users[id] = append(users[id], watcher)
	return sync.OnceFunc(func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if users[id] = slices.DeleteFunc(users[id], func(s *sidebar) bool { return s == watcher }); len(users[id]) == 0 {
			delete(users, id)
		}
		if len(users) == 0 {
			delete(h.sidebars, tenant)
		}
	})
}

func (h *Hub) updateSidebars(key chat.Key, change *chat.Sidebar) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	online := h.sidebars[key.Tenant]
	tell := func(watchers []*sidebar, lastSeq int64, removed bool) {
		for _, watcher := range watchers {
			watcher.changed(key.ID, lastSeq, removed)
		}
	}
	for _, id := range change.Removed {
		tell(online[id], 0, true)
	}
	if len(online) < len(change.Members) {
		for id, watchers := range online {
			if change.Members.Has(id) {
				tell(watchers, change.LastSeq, false)
			}
		}
		return
	}
	for id := range change.Members {
		tell(online[id], change.LastSeq, false)
	}
}
