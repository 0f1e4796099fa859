package persistence

import (
	"context"
	"time"

	"github.com/parley/parley/actors/chat"
)

// HoldNote implements connector.Store.
func (s *Store) HoldNote(ctx context.Context, name, holder string, until, keep time.Time) (body []byte, held bool, err error) {
	var rows []struct{ Body []byte }
	err = s.within(ctx, quick, func(ctx context.Context) error {
		return s.writes.NewRaw(`INSERT INTO channel_notes (name, holder, held_until, keep_until) VALUES (?, ?, ?, ?)
			ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, held_until = excluded.held_until, keep_until = excluded.keep_until
			WHERE channel_notes.holder = excluded.holder OR channel_notes.held_until <= ? RETURNING body`,
			name, holder, until.UnixMicro(), keep.UnixMicro(), time.Now().UnixMicro()).Scan(ctx, &rows)
	})
	if len(rows) == 0 {
		return nil, false, err
	}
	return rows[0].Body, true, err
}

// SaveNote implements connector.Store.
func (s *Store) SaveNote(ctx context.Context, name, holder string, body []byte, until time.Time) error {
	return s.exec(ctx, "UPDATE channel_notes SET body = ?, held_until = ? WHERE name = ? AND holder = ?", body, until.UnixMicro(), name, holder)
}

// DropNotes implements connector.Store.
func (s *Store) DropNotes(ctx context.Context, now time.Time) error {
	return s.exec(ctx, "DELETE FROM channel_notes WHERE name IN (SELECT name FROM channel_notes WHERE keep_until < ? LIMIT 5000)", now.UnixMicro())
}

// AddParcel implements connector.Store. The parcel belongs to no conversation, so the owner of shard 0 delivers it.
func (s *Store) AddParcel(ctx context.Context, p chat.Parcel) error {
	now := time.Now().UnixMicro()
	return s.exec(ctx, `INSERT INTO outbox (id, destination, shard, created_at, due_at, attempts, body, lane)
		VALUES (?, ?, 0, ?, ?, 0, ?, ?) ON CONFLICT DO NOTHING`, p.ID, p.Destination, now, now, p.Body, p.Lane)
}

// LaneBusy implements connector.Store.
func (s *Store) LaneBusy(ctx context.Context, destination, lane string) (busy bool, err error) {
	err = s.within(ctx, quick, func(ctx context.Context) (err error) {
		busy, err = s.reads.NewSelect().TableExpr("outbox").Where("lane <> '' AND destination = ? AND lane = ?", destination, lane).Exists(ctx)
		return err
	})
	return busy, err
}
