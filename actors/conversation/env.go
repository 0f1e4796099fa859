// Package conversation is the actor that owns one conversation: its members,
// order, queue, dedup keys, gates and recent history.
//
// It works in cycles. It decides everything in its inbox, which yields one
// [chat.Change]; it stores that; and only then does it publish, reply and start
// the next turn. Mail that arrives meanwhile waits for the next cycle, while the
// running turn's text keeps flowing. So memory is ahead of storage only while
// nobody can see it. After a failed commit or a panic it forgets everything and
// loads again, exactly as after a crash.
//
// The decisions are methods of state, which does no I/O.
package conversation

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parley/parley/actors/agent"
	"github.com/parley/parley/actors/chat"
)

// Env is what all the conversations of a node share.
type Env struct {
	Store     chat.Store
	Runner    *agent.Runner
	Limits    chat.Limits
	Log       *slog.Logger
	Publisher Publisher
	Announce  []chat.Announcer
	Observe   chat.Observer
	// Retention is how long a run is kept after it ends, or zero for ever.
	Retention time.Duration

	Slots Slots
	// Work counts the goroutines of loads and turns, for the node to wait on.
	Work sync.WaitGroup
}

// Publisher carries updates to subscribers. It never blocks.
type Publisher interface {
	Publish(*chat.Update)
	// Audience is the number of subscribers to the conversation.
	Audience(chat.Key) int
}

// Lease is a node's hold on one shard.
type Lease struct {
	Epoch int64
	// Draining stops turns from starting. They stay queued for the next owner.
	Draining atomic.Bool
	// Leaving makes each conversation ask to be stopped as soon as no turn runs in it, so that it can move.
	Leaving atomic.Bool
	// Running counts the turns from their start until their subscribers are told that they have stopped.
	Running atomic.Int64
	// Lost is called when storage says that the shard has a newer owner.
	Lost func()
}

// Mail is a request with the way back to whoever asked, on this node.
type Mail struct {
	Request *chat.Request
	// Passed is the epoch of a last owner who has let the conversation go, while its shard moves.
	Passed int64
	// Reply is called once, and must not block.
	Reply func(*chat.Reply, error)
}

// Tick is sent by the shard twice in each idle period.
type Tick struct{}

// Idle tells the shard that the conversation may be stopped, unless it was sent more than Received mails.
type Idle struct {
	Key      chat.Key
	Received int
	// Queued says that a turn waits for the next owner.
	Queued bool
}
