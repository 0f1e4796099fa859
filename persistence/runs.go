package persistence

import (
	"context"
	"encoding/json"

	"github.com/oklog/ulid/v2"
	"github.com/uptrace/bun"

	"github.com/parley/parley/actors/chat"
)

func (s *Store) selectRuns() *bun.SelectQuery { return s.reads.NewSelect().TableExpr("runs") }

func scanRuns(ctx context.Context, query *bun.SelectQuery) ([]*chat.Run, error) {
	var rows []struct{ Metadata, Body []byte }
	if err := query.ColumnExpr("metadata, body").Scan(ctx, &rows); err != nil {
		return nil, err
	}
	runs := make([]*chat.Run, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal(row.Body, &runs[i]); err != nil {
			return nil, err
		}
		if len(row.Metadata) > 0 {
			runs[i].Metadata = row.Metadata
		}
	}
	return runs, nil
}

// byULID finds a tenant's record by an id that a client sent.
func byULID[T any](ctx context.Context, s *Store, table, noun, tenant, id string, scan func(context.Context, *bun.SelectQuery) ([]*T, error)) (*T, error) {
	var found []*T
	if _, malformed := ulid.ParseStrict(id); malformed == nil {
		err := s.within(ctx, quick, func(ctx context.Context) (err error) {
			found, err = scan(ctx, s.reads.NewSelect().TableExpr(table).Where("id = ? AND tenant = ?", id, tenant))
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if len(found) == 0 {
		return nil, chat.ErrNotFound.Withf("there is no such %s", noun)
	}
	return found[0], nil
}

// Run implements chat.Reader.
func (s *Store) Run(ctx context.Context, tenant, id string) (*chat.Run, error) {
	return byULID(ctx, s, "runs", "run", tenant, id, scanRuns)
}

// Approval implements chat.Reader.
func (s *Store) Approval(ctx context.Context, tenant, id string) (*chat.Approval, error) {
	return byULID(ctx, s, "approvals", "approval", tenant, id, decodeAll[chat.Approval])
}

// Decidable implements chat.Reader. SQL narrows the search, and MayDecide has the last word.
func (s *Store) Decidable(ctx context.Context, p *chat.Principal, after string, limit int) (found []*chat.Approval, err error) {
	err = s.within(ctx, slow, func(ctx context.Context) error {
		for len(found) < limit {
			query := s.reads.NewSelect().TableExpr("approvals").OrderExpr("id").Limit(int64(limit)).
				Where("tenant = ? AND state = 'pending' AND id > ? AND expires_at > ?", p.Tenant, after, chat.Now().UnixMicro())
			if !p.Can(chat.PermApproval) {
				query.Where("requester = ? OR approvers <> ''", p.ID)
			}
			candidates, err := decodeAll[chat.Approval](ctx, query)
			for _, approval := range candidates {
				if after = approval.ID; approval.MayDecide(p) && len(found) < limit {
					found = append(found, approval)
				}
			}
			if len(candidates) < limit {
				return err
			}
		}
		return nil
	})
	return found, err
}

// SaveInstructions keeps an agent's instructions, so that a run's prompt can be shown after they change.
func (s *Store) SaveInstructions(ctx context.Context, text string) error {
	return s.exec(ctx, "INSERT INTO instructions VALUES (?, ?) ON CONFLICT DO NOTHING", chat.Digest(text), []byte(text))
}

// Instructions implements chat.Reader.
func (s *Store) Instructions(ctx context.Context, digest string) (string, error) {
	var text []byte
	err := s.within(ctx, quick, func(ctx context.Context) error {
		return s.reads.QueryRowContext(ctx, "SELECT text FROM instructions WHERE digest = ?", digest).Scan(&text)
	})
	return string(text), err
}
