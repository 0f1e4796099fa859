package persistence

import (
	"context"
	"time"

	"github.com/uptrace/bun"

	"github.com/parley/parley/actors/chat"
)

const firstInLane = `lane = '' OR NOT EXISTS (SELECT 1 FROM outbox AS ahead
	WHERE ahead.lane <> '' AND ahead.destination = outbox.destination AND ahead.lane = outbox.lane AND ahead.id < outbox.id)`

// DueParcels implements outbox.Store.
func (s *Store) DueParcels(ctx context.Context, destination string, shards []int, now time.Time, limit int) ([]chat.Parcel, error) {
	var rows []struct {
		ID, Lane  string
		Body      []byte
		Attempts  int
		CreatedAt int64
	}
	err := s.within(ctx, quick, func(ctx context.Context) error {
		return inShards(s.reads.NewSelect().TableExpr("outbox"), shards).ColumnExpr("id, lane, body, attempts, created_at").
			Where("destination = ? AND due_at <= ?", destination, now.UnixMicro()).Where(firstInLane).OrderExpr("due_at").Limit(int64(limit)).Scan(ctx, &rows)
	})
	parcels := make([]chat.Parcel, len(rows))
	for i, row := range rows {
		parcels[i] = chat.Parcel{ID: row.ID, Destination: destination, Lane: row.Lane, Body: row.Body, Attempts: row.Attempts, CreatedAt: time.UnixMicro(row.CreatedAt).UTC()}
	}
	return parcels, err
}

// Postpone implements outbox.Store.
func (s *Store) Postpone(_ context.Context, parcel chat.Parcel, until time.Time) error {
	w := &write{}
	w.add(postpone, int64(parcel.Attempts), parcel.Body, until.UnixMicro(), parcel.ID)
	return s.commitNow(w)
}

// Delivered implements outbox.Store.
func (s *Store) Delivered(ctx context.Context, ids []string) error {
	return s.exec(ctx, "DELETE FROM outbox WHERE id IN (?)", bun.List(ids))
}
