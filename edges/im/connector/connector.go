package connector

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/outbox"
	"github.com/parley/parley/edges/api"
)

// Channel is one bot's settings.
type Channel struct {
	Name, Tenant, Agent string
	// Identity is the key, in users' identities, of their ids on this platform.
	Identity string
	Rules    []chat.Rule
	// Webhook says that the platform calls Parley, and not the reverse.
	Webhook  bool
	Platform Platform
}

// Connector joins a channel to Parley's turns.
type Connector struct {
	Channel
	*api.Core
	Notes  Store
	Outbox *outbox.Outbox

	pacer   *pacer
	started chan *preview
}

// New returns a connector whose parcels the outbox delivers. Its Announce and Observe must be told of every run.
func New(channel Channel, core *api.Core, notes Store, out *outbox.Outbox) *Connector {
	c := &Connector{Channel: channel, Core: core, Notes: notes, Outbox: out, started: make(chan *preview, maxPreviews)}
	c.pacer = &pacer{pace: channel.Platform.Pace(), free: map[string]time.Time{}, nodes: func() float64 {
		return chat.Shards / float64(max(1, len(out.Owned())))
	}}
	out.Route(c.Destination(), c.Deliver)
	return c
}

// Destination names the channel's parcels.
func (c *Connector) Destination() string { return "channel:" + c.Name }

// Work previews turns and drops old notes until ctx is done.
func (c *Connector) Work(ctx context.Context) {
	var previews sync.WaitGroup
	defer previews.Wait()
	slots := make(chan struct{}, maxPreviews)
	for tick := time.Tick(time.Minute); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			if c.leads() {
				_ = c.Notes.DropNotes(ctx, time.Now()) // the store logs its faults
			}
		case p := <-c.started:
			select {
			case slots <- struct{}{}:
				previews.Go(func() {
					c.follow(ctx, p)
					<-slots
				})
			default: // the answer will come all at once
			}
		}
	}
}

// leads is true on one node of a cluster.
func (c *Connector) leads() bool { return slices.Contains(c.Outbox.Owned(), 0) }

const (
	leadPoll     = 500 * time.Millisecond
	longestPause = 30 * time.Second
)

// Listen holds the platform's connection whenever this node leads, until ctx is done.
func (c *Connector) Listen(ctx context.Context) {
	for pause := leadPoll; ; {
		began := time.Now()
		err := c.listenWhileLeading(ctx)
		if err == nil || time.Since(began) > longestPause {
			pause = leadPoll
		}
		if err != nil {
			pause = min(2*pause, longestPause)
			c.Log.Warn("a channel is not connected", "channel", c.Name, "retry_in", pause, "error", err)
		}
		if !sleep(ctx, pause) {
			return
		}
	}
}

func (c *Connector) listenWhileLeading(ctx context.Context) (err error) {
	if !c.leads() {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()
	watching.Go(func() {
		for sleep(ctx, leadPoll) {
			if !c.leads() {
				cancel()
			}
		}
	})
	if failure := c.Platform.Listen(ctx, c); ctx.Err() == nil {
		err = failure
	}
	return err
}

// sleep reports false if ctx is done first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
