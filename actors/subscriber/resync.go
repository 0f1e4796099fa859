package subscriber

import (
	"math"

	"github.com/parley/parley/actors/chat"
)

// Gap is the update that makes a conversation's subscribers ask where it stands.
func Gap(key chat.Key) *chat.Update { return &chat.Update{Key: key, Pos: math.MaxInt64} }

// Resync sends a Gap to the subscribers of the conversations that may have missed an update.
func (h *Hub) Resync(missed func(chat.Key) bool) {
	var keys []chat.Key
	h.mu.RLock()
	for key := range h.topics {
		if missed(key) {
			keys = append(keys, key)
		}
	}
	h.mu.RUnlock()
	for _, key := range keys {
		h.Publish(Gap(key))
	}
}

// HasSidebars reports whether any user watches their list of conversations.
func (h *Hub) HasSidebars() bool {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return len(h.sidebars) > 0
}
