package persistence

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/uptrace/bun"

	"github.com/parley/parley/actors/chat"
)

const (
	// idBlock is how many ids a node takes at a time.
	idBlock = 1 << 22
	// overdueBatch throttles the sweep after a long outage.
	overdueBatch = 1000
)

// NewID implements chat.Store.
func (s *Store) NewID(ctx context.Context) (int64, error) {
	asked := time.Now() // the wait for the lock counts, or a slow database would fail its callers one at a time
	s.idsMu.Lock()
	defer s.idsMu.Unlock()
	if s.nextID == s.lastID {
		var last int64
		err := s.within(ctx, quick-time.Since(asked), func(ctx context.Context) error {
			return s.writes.NewRaw("UPDATE counters SET value = value + ? WHERE name = 'ids' RETURNING value", idBlock).Scan(ctx, &last)
		})
		if err != nil {
			return 0, err
		}
		s.nextID, s.lastID = last-idBlock, last
	}
	s.nextID += 2
	return s.nextID - 2, nil
}

// Claim implements chat.Store.
func (s *Store) Claim(ctx context.Context, shards []int) (map[int]int64, error) {
	finishers := make(map[int]int64, len(shards))
	for _, id := range shards {
		finishers[id] = 0
	}
	claims, err := s.Inherit(ctx, finishers)
	epochs := make(map[int]int64, len(claims))
	for id, claim := range claims {
		epochs[id] = claim.Owner
	}
	return epochs, err
}

// Inherit raises the epochs of the shards, and fences every earlier one but the finisher given for each.
func (s *Store) Inherit(ctx context.Context, finishers map[int]int64) (map[int]chat.Epochs, error) {
	return s.epochs(ctx, `INSERT INTO shards VALUES ? ON CONFLICT (id) DO UPDATE SET epoch = shards.epoch + 1,
		finisher = CASE WHEN excluded.finisher IN (shards.epoch, shards.finisher) THEN excluded.finisher ELSE 0 END
		RETURNING id, epoch, finisher`, shardRows(finishers, func(finisher int64) chat.Epochs { return chat.Epochs{Owner: 1, Finisher: finisher} }))
}

// Seal fences the finishers of those shards that still have the given owner's epoch.
func (s *Store) Seal(ctx context.Context, owners map[int]int64) (map[int]chat.Epochs, error) {
	return s.epochs(ctx, `INSERT INTO shards VALUES ? ON CONFLICT (id) DO UPDATE SET finisher = 0 WHERE shards.epoch = excluded.epoch
		RETURNING id, epoch, finisher`, shardRows(owners, func(owner int64) chat.Epochs { return chat.Epochs{Owner: owner} }))
}

// Epochs returns who may write each shard.
func (s *Store) Epochs(ctx context.Context) (map[int]chat.Epochs, error) {
	return s.epochs(ctx, "SELECT id, epoch, finisher FROM shards")
}

// shardRows lists shards in the order in which commits lock them.
func shardRows(shards map[int]int64, row func(int64) chat.Epochs) bun.ListValues {
	var rows []bun.TupleValues
	for _, id := range slices.Sorted(maps.Keys(shards)) {
		epochs := row(shards[id])
		rows = append(rows, bun.Tuple([]int64{int64(id), epochs.Owner, epochs.Finisher}))
	}
	return bun.List(rows)
}

// epochs uses the connection that commits, and that holds the process's lock.
func (s *Store) epochs(ctx context.Context, query string, args ...any) (map[int]chat.Epochs, error) {
	var rows []struct {
		ID              int
		Epoch, Finisher int64
	}
	err := s.within(ctx, quick, func(ctx context.Context) error {
		return s.unblocked(func() error { return s.commits.NewRaw(query, args...).Scan(ctx, &rows) })
	})
	epochs := make(map[int]chat.Epochs, len(rows))
	for _, row := range rows {
		epochs[row.ID] = chat.Epochs{Owner: row.Epoch, Finisher: row.Finisher}
	}
	return epochs, err
}

// Unfinished implements chat.Store.
func (s *Store) Unfinished(ctx context.Context, shards []int) ([]chat.Key, error) {
	return s.keys(ctx, inShards(s.selectRuns(), shards).Where("completed_at IS NULL AND status <> 'pending'"))
}

// Overdue implements chat.Store.
func (s *Store) Overdue(ctx context.Context, shards []int, now time.Time) ([]chat.Key, error) {
	return s.keys(ctx, inShards(s.reads.NewSelect().TableExpr("approvals"), shards).
		Where("state = 'pending' AND expires_at <= ?", now.UnixMicro()).Limit(overdueBatch))
}

func inShards(query *bun.SelectQuery, shards []int) *bun.SelectQuery {
	if len(shards) == chat.Shards {
		return query
	}
	return query.Where("shard IN (?)", bun.List(append([]int{-1}, shards...)))
}

// keys may list a conversation twice: DISTINCT would make SQLite scan the whole table.
func (s *Store) keys(ctx context.Context, query *bun.SelectQuery) (keys []chat.Key, err error) {
	err = s.within(ctx, slow, func(ctx context.Context) error {
		return query.ColumnExpr("tenant, conversation_id AS id").Scan(ctx, &keys)
	})
	return keys, err
}
