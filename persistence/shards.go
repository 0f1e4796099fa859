package persistence

import (
	"context"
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
	s.idsMu.Lock()
	defer s.idsMu.Unlock()
	if s.nextID == s.lastID {
		var last int64
		err := s.within(ctx, quick, func(ctx context.Context) error {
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

// Claim implements chat.Store. It uses the connection that holds the process's lock.
func (s *Store) Claim(ctx context.Context, shards []int) (map[int]int64, error) {
	var first [][]int
	for _, id := range slices.Sorted(slices.Values(shards)) { // the order in which commits lock them
		first = append(first, []int{id, 1})
	}
	var rows []struct {
		ID    int
		Epoch int64
	}
	err := s.within(ctx, quick, func(ctx context.Context) error {
		return s.commits.NewRaw("INSERT INTO shards VALUES ? ON CONFLICT (id) DO UPDATE SET epoch = shards.epoch + 1 RETURNING id, epoch",
			bun.List(tuples(first))).Scan(ctx, &rows)
	})
	epochs := make(map[int]int64, len(rows))
	for _, row := range rows {
		epochs[row.ID] = row.Epoch
	}
	return epochs, err
}

func tuples(rows [][]int) []bun.TupleValues {
	values := make([]bun.TupleValues, len(rows))
	for i, row := range rows {
		values[i] = bun.Tuple(row)
	}
	return values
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

func (s *Store) keys(ctx context.Context, query *bun.SelectQuery) (keys []chat.Key, err error) {
	err = s.within(ctx, slow, func(ctx context.Context) error {
		return query.Distinct().ColumnExpr("tenant, conversation_id AS id").Scan(ctx, &keys)
	})
	return keys, err
}
