package persistence

import (
	"context"
	"database/sql"
	"time"

	"github.com/uptrace/bun"

	"github.com/parley/parley/actors/chat"
)

// pruneBatch keeps each transaction short, since on SQLite every turn waits for it.
const pruneBatch = 200

// PruneMessages removes the start of each conversation's log, up to its first
// entry that is not older than before, or whose run did not end before then.
// What is kept therefore has no holes. It returns the number of entries removed.
func (s *Store) PruneMessages(ctx context.Context, before time.Time) (pruned int, err error) {
	for after := int64(0); ; {
		var oldest []struct {
			Ref  int64
			Body []byte
		}
		err := s.within(ctx, slow, func(ctx context.Context) error {
			return s.reads.NewRaw(`SELECT ref, (SELECT body FROM entries e WHERE e.ref = c.ref ORDER BY pos LIMIT 1) AS body
				FROM conversations c WHERE ref > ? ORDER BY ref LIMIT ?`, after, pruneBatch).Scan(ctx, &oldest)
		})
		if err != nil || len(oldest) == 0 {
			return pruned, err
		}
		for _, row := range oldest {
			if len(row.Body) == 0 {
				continue
			}
			first, err := (&entryRow{Body: row.Body}).entry()
			if err != nil {
				return pruned, err
			}
			for more := first.At.Before(before); more; {
				n, err := s.pruneLog(ctx, row.Ref, before)
				if pruned, more = pruned+n, n == pruneBatch; err != nil {
					return pruned, err
				}
			}
		}
		// A deleted conversation leaves runs that have no entries.
		last := oldest[len(oldest)-1].Ref
		if _, err := s.deleteAll(ctx, "runs", "ref > ? AND ref <= ? AND completed_at < ? AND NOT EXISTS (SELECT 1 FROM entries e WHERE e.ref = runs.ref)",
			after, last, before.UnixMicro()); err != nil {
			return pruned, err
		}
		after = last
	}
}

// pruneLog removes one batch of entries, with the runs that they began and the gates and ledger rows that they hold.
func (s *Store) pruneLog(ctx context.Context, ref int64, before time.Time) (int, error) {
	entries, err := s.Entries(ctx, ref, chat.EntryQuery{Through: chat.MaxID, Limit: pruneBatch})
	if err != nil {
		return 0, err
	}
	kept, err := s.keptRuns(ctx, entries, before)
	if err != nil {
		return 0, err
	}
	runs, gates, calls, n := []string{""}, []string{""}, []string{""}, 0 // SQL has no empty list
	for ; n < len(entries) && entries[n].At.Before(before) && !kept[entries[n].RunID]; n++ {
		switch e := entries[n]; {
		case e.Input != nil:
			runs = append(runs, e.RunID)
		case e.Gate != nil:
			gates = append(gates, e.Gate.ID)
		case e.Dispatch != nil:
			calls = append(calls, e.Dispatch.Call.ID)
		}
	}
	if n == 0 {
		return 0, nil
	}
	err = s.within(ctx, quick, func(ctx context.Context) error {
		return s.writes.RunInTx(ctx, nil, func(ctx context.Context, tx bun.Tx) error {
			for _, query := range []string{
				"DELETE FROM entries WHERE ref = ?0 AND pos <= ?1", "DELETE FROM runs WHERE id IN (?2)",
				"DELETE FROM approvals WHERE id IN (?3)", "DELETE FROM ledger WHERE call_id IN (?4)",
			} {
				if _, err := tx.ExecContext(ctx, query, ref, entries[n-1].Pos, bun.List(runs), bun.List(gates), bun.List(calls)); err != nil {
					return err
				}
			}
			return nil
		})
	})
	if err != nil {
		return 0, err
	}
	return n, nil
}

// keptRuns finds which of the entries' runs are open, or ended too recently.
func (s *Store) keptRuns(ctx context.Context, entries []*chat.Entry, before time.Time) (map[string]bool, error) {
	all, ids := []string{""}, []string{}
	for _, entry := range entries {
		all = append(all, entry.RunID)
	}
	err := s.within(ctx, quick, func(ctx context.Context) error {
		return s.reads.NewRaw("SELECT id FROM runs WHERE id IN (?) AND (completed_at IS NULL OR completed_at >= ?)", bun.List(all), before.UnixMicro()).Scan(ctx, &ids)
	})
	kept := map[string]bool{}
	for _, id := range ids {
		kept[id] = true
	}
	return kept, err
}

// PruneAudit removes audit records older than before, but for those of open runs.
func (s *Store) PruneAudit(ctx context.Context, before time.Time) (pruned int, err error) {
	// The index leads with the tenant.
	for tenant := ""; ; {
		var next sql.NullString
		err := s.within(ctx, quick, func(ctx context.Context) error {
			return s.reads.QueryRowContext(ctx, "SELECT min(tenant) FROM audit WHERE tenant > ?", tenant).Scan(&next)
		})
		if err != nil || !next.Valid {
			return pruned, err
		}
		tenant = next.String
		n, err := s.deleteAll(ctx, "audit", "tenant = ? AND at < ? AND NOT EXISTS (SELECT 1 FROM runs r WHERE r.id = audit.run_id AND r.completed_at IS NULL)",
			tenant, before.UnixMicro())
		if pruned += n; err != nil {
			return pruned, err
		}
	}
}

// PruneParcels removes parcels older than before that none of the destinations will deliver.
func (s *Store) PruneParcels(ctx context.Context, before time.Time, destinations []string) (int, error) {
	return s.deleteAll(ctx, "outbox", "created_at < ? AND destination NOT IN (?)", before.UnixMicro(), bun.List(append([]string{""}, destinations...)))
}

// deleteAll searches on a reader, so that the writer is held only to delete each batch by id.
func (s *Store) deleteAll(ctx context.Context, table, condition string, args ...any) (deleted int, err error) {
	for {
		var ids []string
		err := s.within(ctx, slow, func(ctx context.Context) error {
			return s.reads.NewSelect().TableExpr(table).ColumnExpr("id").Where(condition, args...).Limit(pruneBatch).Scan(ctx, &ids)
		})
		if err == nil && len(ids) > 0 {
			err = s.exec(ctx, "DELETE FROM ? WHERE id IN (?)", bun.Ident(table), bun.List(ids))
		}
		if err != nil || len(ids) == 0 {
			return deleted, err
		}
		deleted += len(ids)
	}
}
