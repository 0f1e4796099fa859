package connector

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/outbox"
)

// Store is the little that connectors keep, beside conversations.
type Store interface {
	// HoldNote gives the named note, which it creates if need be, to the holder until a time, unless
	// another holds it. The note may be dropped after keep.
	HoldNote(ctx context.Context, name, holder string, until, keep time.Time) (body []byte, held bool, err error)
	// SaveNote sets a note's body and the end of its hold, unless it has a new holder.
	SaveNote(ctx context.Context, name, holder string, body []byte, until time.Time) error
	DropNotes(ctx context.Context, now time.Time) error
	// AddParcel does nothing if a parcel with the id is waiting.
	AddParcel(context.Context, chat.Parcel) error
	LaneBusy(ctx context.Context, destination, lane string) (bool, error)
}

const (
	// CallTimeout bounds a call to a platform.
	CallTimeout = 10 * time.Second
	// holdFor outlasts a call, with room for clocks that differ.
	holdFor = CallTimeout + 3*time.Second
	// keepFor outlasts the retries of the outbox and of every platform.
	keepFor = 7 * 24 * time.Hour
)

var (
	errHeld = outbox.Later{Wait: 250 * time.Millisecond, Planned: true}
	// errMayLand keeps a note held until its time is up, so that nothing overtakes a call whose outcome is unknown.
	errMayLand = errors.New("the platform may yet act on the call")
)

// withNote lets step change the named note, and make one call to the platform. No other step on that note
// runs meanwhile, on any node. It is not cut short by a shutdown, which would lose what the call did.
func withNote[Note any](ctx context.Context, c *Connector, name string, keep time.Time, step func(context.Context, *Note) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, name = context.WithoutCancel(ctx), c.Name+"/"+name
	calling, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	holder, until := rand.Text(), time.Now().Add(holdFor)
	body, held, err := c.Notes.HoldNote(ctx, name, holder, until, keep)
	if err != nil {
		return err
	}
	if !held {
		return errHeld
	}
	var note Note
	if len(body) > 0 {
		if err := json.Unmarshal(body, &note); err != nil {
			return err
		}
	}
	if err = step(calling, &note); !errors.Is(err, errMayLand) {
		until = time.Time{}
	}
	body, _ = json.Marshal(note) // strings and numbers
	if saveErr := c.Notes.SaveNote(ctx, name, holder, body, until); saveErr != nil {
		return saveErr
	}
	return err
}
