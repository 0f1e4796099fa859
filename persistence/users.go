package persistence

import (
	"context"
	"errors"

	"github.com/uptrace/bun"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/directory"
)

// UsersSince implements directory.Store.
func (s *Store) UsersSince(ctx context.Context, version int64) (records []directory.Record, err error) {
	err = s.within(ctx, quick, func(ctx context.Context) error {
		found, err := decodeAll[directory.Record](ctx, s.reads.NewSelect().TableExpr("users").Where("version > ?", version).OrderExpr("version"))
		for _, record := range found {
			records = append(records, *record)
		}
		return err
	})
	return records, err
}

// SaveUser implements directory.Store. The counter's row lock makes versions commit in order.
func (s *Store) SaveUser(ctx context.Context, record directory.Record, audit chat.Audit) error {
	err := s.within(ctx, quick, func(ctx context.Context) error {
		return s.writes.RunInTx(ctx, nil, func(ctx context.Context, tx bun.Tx) error {
			next := tx.NewRaw("UPDATE counters SET value = value + 1 WHERE name = 'users' AND value = ? RETURNING value", record.Version-1)
			if err := next.Scan(ctx, &record.Version); err != nil {
				return err
			}
			_, err := tx.ExecContext(ctx, "INSERT INTO users VALUES (?, ?, ?, ?) ON CONFLICT (tenant, id) DO UPDATE SET version = excluded.version, body = excluded.body",
				record.User.Tenant, record.User.ID, record.Version, encode(record))
			if err == nil {
				_, err = tx.ExecContext(ctx, addAudit.rowSQL, auditRow(&audit)...)
			}
			return err
		})
	})
	if errors.Is(err, chat.ErrNotFound) {
		return directory.ErrStale
	}
	return err
}
