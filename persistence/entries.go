package persistence

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/uptrace/bun"

	"github.com/parley/parley/actors/chat"
)

const maxPageMiB = 128

type entryRow struct {
	Pos        int64
	RunID      string
	Text, Body []byte
}

func (r *entryRow) entry() (*chat.Entry, error) {
	entry := &chat.Entry{Pos: r.Pos, RunID: r.RunID, Text: string(r.Text)}
	return entry, json.Unmarshal(r.Body, entry)
}

func (s *Store) selectEntries(ref int64) *bun.SelectQuery {
	return s.reads.NewSelect().TableExpr("entries").ColumnExpr("pos, run_id, text, body").Where("ref = ?", ref)
}

func (s *Store) scanEntries(ctx context.Context, query *bun.SelectQuery) (entries []*chat.Entry, err error) {
	err = s.within(ctx, quick, func(ctx context.Context) error {
		var rows []entryRow
		if err := query.Scan(ctx, &rows); err != nil {
			return err
		}
		entries = make([]*chat.Entry, len(rows))
		for i := range rows {
			if entries[i], err = rows[i].entry(); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

// Entries implements chat.Reader.
func (s *Store) Entries(ctx context.Context, ref int64, q chat.EntryQuery) ([]*chat.Entry, error) {
	query := s.selectEntries(ref).Where("pos > ? AND pos <= ?", q.After, q.Through).OrderExpr("pos").Limit(int64(q.Limit))
	switch {
	case q.OrMessages:
		query.Where("seq IS NOT NULL OR (run_id = ? AND run_id <> '')", q.RunID)
	case q.RunID != "":
		query.Where("run_id = ?", q.RunID)
	}
	return s.scanEntries(ctx, query)
}

// Messages implements chat.Reader.
func (s *Store) Messages(ctx context.Context, ref int64, q chat.MessageQuery) ([]*chat.Entry, error) {
	query := s.selectEntries(ref).Where("seq IS NOT NULL").Limit(int64(q.Limit))
	if q.BeforeSeq > 0 {
		query.Where("seq < ?", q.BeforeSeq)
	}
	if q.AfterSeq != nil {
		query.Where("seq > ?", *q.AfterSeq).OrderExpr("seq")
	} else {
		query.OrderExpr("seq DESC")
	}
	if q.Limit > maxPageMiB { // a shorter page cannot be too large, at the default limits
		var size int64
		err := s.within(ctx, quick, func(ctx context.Context) error {
			return s.reads.NewRaw("SELECT coalesce(sum(length(text)), 0) FROM (?) page", query).Scan(ctx, &size)
		})
		if err != nil {
			return nil, err
		}
		if size > maxPageMiB<<20 {
			return nil, chat.ErrTooLarge.Withf("these messages are over %d MiB together; ask with a smaller limit", maxPageMiB)
		}
	}
	entries, err := s.scanEntries(ctx, query)
	if q.AfterSeq == nil {
		slices.Reverse(entries)
	}
	return entries, err
}

// ByDedupKey implements chat.Store.
func (s *Store) ByDedupKey(ctx context.Context, ref int64, key string) (*chat.Entry, error) {
	entries, err := s.scanEntries(ctx, s.selectEntries(ref).Where("dedup_key = ?", []byte(key)))
	if len(entries) == 0 {
		return nil, err
	}
	return entries[0], nil
}

// Context implements chat.Reader.
func (s *Store) Context(ctx context.Context, run *chat.Run, messages int) ([]*chat.Entry, error) {
	const window = "ref = ?0 AND seq >= ?1 AND seq <= ?2"
	return s.scanEntries(ctx, s.selectEntries(run.Ref).OrderExpr("pos").Where("pos <= ?", run.LastPos).Where(
		"pos >= (SELECT pos FROM entries WHERE "+window+" ORDER BY seq LIMIT 1) AND "+
			"(pos <= ?3 OR run_id IN (SELECT run_id FROM entries WHERE "+window+" AND run_id <> ''))",
		run.Ref, run.MessageSeq-int64(messages), run.MessageSeq, run.FirstPos))
}
