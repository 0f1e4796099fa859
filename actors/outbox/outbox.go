// Package outbox delivers parcels that were stored with the change that they report.
//
// Delivery is at least once. Each destination has its own loop, so a dead
// receiver delays no other. A node delivers the parcels of the shards that it owns.
package outbox

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/parley/parley/actors/chat"
)

// AtOnce is the most parcels on their way to one destination.
const AtOnce = 16

const (
	batch       = 64
	pollEvery   = time.Second
	sendTimeout = 2 * time.Minute
	longestWait = time.Hour
	giveUpAfter = 72 * time.Hour
)

// Store holds the parcels.
type Store interface {
	// DueParcels returns the parcels whose time has come and that are first in their lanes, longest due first.
	DueParcels(ctx context.Context, destination string, shards []int, now time.Time, limit int) ([]chat.Parcel, error)
	// Postpone stores a parcel's attempts and body with the time of its next attempt.
	Postpone(ctx context.Context, parcel chat.Parcel, until time.Time) error
	Delivered(ctx context.Context, ids []string) error
}

// Courier delivers one parcel. If it fails part-way it may change the body, to go on from there next time.
type Courier func(ctx context.Context, parcel *chat.Parcel) error

// Later is a courier's error when the receiver said how long to wait.
type Later struct {
	Wait time.Duration
	// Planned says that the courier is pacing itself, so nothing has failed.
	Planned bool
}

func (l Later) Error() string { return "the receiver asked to wait " + l.Wait.String() }

// ErrUndeliverable marks a courier's error that no retry can mend.
var ErrUndeliverable = errors.New("the parcel cannot be delivered")

// Outbox runs the couriers.
type Outbox struct {
	Store Store
	Owned func() []int
	Log   *slog.Logger

	routes []*route
}

type route struct {
	destination string
	courier     Courier
	nudge       chan struct{}
}

// Route adds a destination. It must be called before Run.
func (o *Outbox) Route(destination string, courier Courier) {
	o.routes = append(o.routes, &route{destination, courier, make(chan struct{}, 1)})
}

// Destinations lists those that have a route.
func (o *Outbox) Destinations() (all []string) {
	for _, r := range o.routes {
		all = append(all, r.destination)
	}
	return all
}

// Observe is a chat.Observer: it looks for parcels at once after an entry that may have some.
func (o *Outbox) Observe(_ *chat.Run, entry *chat.Entry) {
	if entry.End != nil || entry.Decided != nil {
		o.Nudge()
	}
}

// Nudge looks for parcels at once.
func (o *Outbox) Nudge() {
	for _, r := range o.routes {
		r.wake()
	}
}

func (r *route) wake() {
	select {
	case r.nudge <- struct{}{}:
	default:
	}
}

// Run delivers until ctx is done.
func (o *Outbox) Run(ctx context.Context) {
	var loops sync.WaitGroup
	for _, r := range o.routes {
		loops.Go(func() { o.serve(ctx, r) })
	}
	loops.Wait()
}

func (o *Outbox) serve(ctx context.Context, r *route) {
	const breather = 20 * time.Millisecond // lets a busy node's parcels gather into batches
	for ctx.Err() == nil {
		due, err := o.Store.DueParcels(ctx, r.destination, o.Owned(), time.Now(), batch)
		if err == nil && o.deliver(ctx, r, due) == batch {
			continue
		}
		time.Sleep(breather)
		select {
		case <-ctx.Done():
		case <-r.nudge:
		case <-time.After(pollEvery):
		}
	}
}

// deliver returns how many parcels it is done with.
func (o *Outbox) deliver(ctx context.Context, r *route, parcels []chat.Parcel) int {
	var (
		mu       sync.Mutex
		finished []string
		senders  sync.WaitGroup
		slots    = make(chan struct{}, AtOnce)
	)
	for _, parcel := range parcels {
		slots <- struct{}{}
		senders.Go(func() {
			defer func() { <-slots }()
			if o.attempt(ctx, r, parcel) {
				mu.Lock()
				defer mu.Unlock()
				finished = append(finished, parcel.ID)
				if parcel.Lane != "" {
					r.wake() // for the next in the lane
				}
			}
		})
	}
	senders.Wait()
	if len(finished) == 0 || o.Store.Delivered(context.WithoutCancel(ctx), finished) != nil {
		return 0
	}
	return len(finished)
}

func (o *Outbox) attempt(ctx context.Context, r *route, parcel chat.Parcel) (finished bool) {
	sending, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	err := r.courier(sending, &parcel)
	if err == nil {
		return true
	}
	log := o.Log.With("destination", r.destination, "parcel", parcel.ID, "attempts", parcel.Attempts+1, "error", err)
	if errors.Is(err, ErrUndeliverable) || ctx.Err() == nil && time.Since(parcel.CreatedAt) > giveUpAfter {
		log.Error("a delivery was given up")
		return true
	}
	wait := min(longestWait, time.Second<<min(parcel.Attempts, 12))
	wait += rand.N(wait / 4)
	later, asked := errors.AsType[Later](err)
	if asked {
		wait = min(longestWait, later.Wait)
	}
	switch {
	case later.Planned:
		defer time.AfterFunc(wait, r.wake)
	case ctx.Err() != nil && !asked:
		wait = 0 // the node is stopping, which is no fault of the receiver
	default:
		parcel.Attempts++
		log.Warn("a delivery failed and will be retried", "in", wait)
	}
	_ = o.Store.Postpone(context.WithoutCancel(ctx), parcel, time.Now().Add(wait)) // if this fails, it is only retried sooner
	return false
}
