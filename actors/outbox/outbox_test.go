package outbox_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/outbox"
	. "github.com/parley/parley/testkit"
)

// shelf stores one parcel in memory, since a database cannot run on synctest's clock.
type shelf struct {
	parcel  chat.Parcel
	due     time.Time
	emptied func()
}

func (s *shelf) DueParcels(_ context.Context, _ string, _ []int, now time.Time, _ int) ([]chat.Parcel, error) {
	if s.due.After(now) {
		return nil, nil
	}
	return []chat.Parcel{s.parcel}, nil
}

func (s *shelf) Postpone(_ context.Context, parcel chat.Parcel, until time.Time) error {
	s.parcel, s.due = parcel, until
	return nil
}

func (s *shelf) Delivered(context.Context, []string) error {
	s.emptied()
	return nil
}

// deliver runs an outbox until it is done with one parcel. It returns the parcel's age at each attempt, and the log.
func deliver(t *testing.T, answer func(attempt int) error) (ages []time.Duration, logged string) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), 100*time.Hour)
		defer stop()
		var log strings.Builder
		o := &outbox.Outbox{
			Store: &shelf{parcel: chat.Parcel{ID: "p1", CreatedAt: time.Now()}, emptied: stop},
			Owned: func() []int { return nil }, Log: slog.New(slog.NewTextHandler(&log, nil)),
		}
		o.Route("hook", func(_ context.Context, parcel *chat.Parcel) error {
			ages = append(ages, time.Since(parcel.CreatedAt))
			return answer(parcel.Attempts)
		})
		o.Run(ctx)
		logged = log.String()
	})
	return ages, logged
}

// wantWait allows for the outbox's polling, which is once a second.
func wantWait(t *testing.T, ages []time.Duration, attempt int, least, most time.Duration) {
	t.Helper()
	if wait := ages[attempt+1] - ages[attempt]; wait < least || wait > most+2*time.Second {
		t.Errorf("the wait after attempt %d is %v, want %v to %v", attempt, wait, least, most)
	}
}

func TestRetriesSlowDownAndEndAfter72Hours(t *testing.T) {
	ages, log := deliver(t, func(int) error { return errors.New("the receiver is down") })
	last := len(ages) - 1
	for attempt, wait := 0, time.Second; attempt < last; attempt, wait = attempt+1, min(2*wait, time.Hour) {
		wantWait(t, ages, attempt, wait, wait+wait/4)
	}
	if ages[last-1] > 72*time.Hour || ages[last] <= 72*time.Hour {
		t.Errorf("the last attempts are at %v, want one on each side of 72h", ages[last-1:])
	}
	Contains(t, "the log", log, `level=ERROR msg="a delivery was given up" destination=hook parcel=p1`)
}

func TestAReceiverSetsTheWaitUpToAnHour(t *testing.T) {
	asked := []time.Duration{10 * time.Minute, 24 * time.Hour, 5 * time.Second}
	ages, log := deliver(t, func(attempt int) error {
		if attempt == len(asked) {
			return nil
		}
		return fmt.Errorf("busy: %w", outbox.Later{Wait: asked[attempt]})
	})
	if len(ages) != len(asked)+1 {
		t.Fatal("the attempts are at ", ages)
	}
	for attempt, wait := range []time.Duration{10 * time.Minute, time.Hour, 5 * time.Second} {
		wantWait(t, ages, attempt, wait, wait)
	}
	Lacks(t, "the log", log, "given up")
}
