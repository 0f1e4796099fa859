package persistence

import (
	"context"
	"time"

	"github.com/uptrace/bun"

	"github.com/parley/parley/actors/chat"
)

// Runs implements chat.Reader.
func (s *Store) Runs(ctx context.Context, q chat.RunQuery) (runs []*chat.Run, total int, err error) {
	query := matching(s.selectRuns(), "status", q.Status, "agent", q.Agent, "source", q.Source, "user_id", q.UserID)
	if q.ConversationID != 0 {
		query.Where("ref = (SELECT ref FROM conversations WHERE tenant = ? AND id = ?)", q.Tenant, q.ConversationID)
	} else {
		query.Where("tenant = ?", q.Tenant)
	}
	during(query, "created_at", q.Period)
	err = s.within(ctx, slow, func(ctx context.Context) error {
		if total, err = count(ctx, query); err == nil {
			runs, err = scanRuns(ctx, paged(query, q.Page).OrderExpr("created_at DESC, id DESC"))
		}
		return err
	})
	return runs, total, err
}

// Audit implements chat.Reader.
func (s *Store) Audit(ctx context.Context, q chat.AuditQuery) (records []chat.Audit, total int, err error) {
	query := matching(s.reads.NewSelect().TableExpr("audit"), "run_id", q.RunID, "action", q.Action, "user_id", q.UserID, "source", q.Source)
	if q.RunID != "" {
		query.Where("tenant || '' = ?", q.Tenant) // keeps SQLite on the run's index
	} else {
		query.Where("tenant = ?", q.Tenant)
	}
	during(query, "at", q.Period)
	err = s.within(ctx, slow, func(ctx context.Context) error {
		if total, err = count(ctx, query); err != nil {
			return err
		}
		found, err := decodeAll[chat.Audit](ctx, paged(query, q.Page).OrderExpr("at DESC, id DESC"))
		records = make([]chat.Audit, len(found))
		for i, record := range found {
			records[i] = *record
		}
		return err
	})
	return records, total, err
}

// Usage implements chat.Reader. A day counts if any of it is in the period.
func (s *Store) Usage(ctx context.Context, q chat.UsageQuery) (spend []chat.Spend, err error) {
	query := matching(s.reads.NewSelect().TableExpr("spend").ColumnExpr("*").Where("tenant = ?", q.Tenant),
		"agent_code", q.Agent, "model", q.Model, "user_id", q.UserID).OrderExpr("day, user_id, agent_code, model")
	if !q.Period.From.IsZero() {
		query.Where("day >= ?", q.Period.From.UTC().Format(time.DateOnly))
	}
	if !q.Period.To.IsZero() {
		query.Where("day <= ?", q.Period.To.Add(-time.Microsecond).UTC().Format(time.DateOnly))
	}
	spend = []chat.Spend{}
	err = s.within(ctx, slow, func(ctx context.Context) error { return query.Scan(ctx, &spend) })
	return spend, err
}

// matching adds a condition for each pair of column and value whose value is set.
func matching(query *bun.SelectQuery, pairs ...string) *bun.SelectQuery {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Where("? = ?", bun.Ident(pairs[i]), pairs[i+1])
		}
	}
	return query
}

func during(query *bun.SelectQuery, column string, period chat.Period) {
	if !period.From.IsZero() {
		query.Where("? >= ?", bun.Ident(column), period.From.UnixMicro())
	}
	if !period.To.IsZero() {
		query.Where("? < ?", bun.Ident(column), period.To.UnixMicro())
	}
}

func paged(query *bun.SelectQuery, page chat.Page) *bun.SelectQuery {
	return query.Limit(int64(page.Size)).Offset(int64(page.Number-1) * int64(page.Size))
}

func count(ctx context.Context, query *bun.SelectQuery) (int, error) {
	n, err := query.Count(ctx)
	return int(n), err
}
