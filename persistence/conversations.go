package persistence

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"time"

	"github.com/uptrace/bun"

	"github.com/parley/parley/actors/chat"
)

// maxUnread is where counting stops.
const maxUnread = 10_000

// Load implements chat.Store.
func (s *Store) Load(ctx context.Context, key chat.Key) (*chat.Stored, error) {
	stored := &chat.Stored{Members: chat.Members{}}
	err := s.within(ctx, quick, func(ctx context.Context) error {
		var body []byte
		err := s.reads.QueryRowContext(ctx, "SELECT body FROM conversations WHERE tenant = ? AND id = ?", key.Tenant, key.ID).Scan(&body)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(body, &stored.Conversation); err != nil {
			return err
		}
		return s.loadParts(ctx, stored)
	})
	if errors.Is(err, chat.ErrNotFound) {
		return nil, nil
	}
	return stored, err
}

// loadParts reads the head first: if a straggling commit lands meanwhile, the next write collides with it and reloads.
func (s *Store) loadParts(ctx context.Context, stored *chat.Stored) error {
	ref := stored.Conversation.Ref
	if err := s.reads.QueryRowContext(ctx, "SELECT pos, seq FROM heads WHERE ref = ?", ref).Scan(&stored.Pos, &stored.Seq); err != nil {
		return err
	}
	var members []string
	if err := s.reads.NewRaw("SELECT user_id FROM members WHERE ref = ?", ref).Scan(ctx, &members); err != nil {
		return err
	}
	for _, id := range members {
		stored.Members[id] = struct{}{}
	}
	var err error
	stored.Open, err = scanRuns(ctx, s.selectRuns().Where("ref = ? AND completed_at IS NULL", ref))
	return err
}

// Alias implements chat.Store.
func (s *Store) Alias(ctx context.Context, tenant, name string, id int64) (found int64, err error) {
	digest := sha256.Sum256([]byte(name))
	err = s.within(ctx, quick, func(ctx context.Context) error {
		return s.reads.QueryRowContext(ctx, "SELECT conversation_id FROM aliases WHERE tenant = ? AND name = ?", tenant, digest[:]).Scan(&found)
	})
	if !errors.Is(err, chat.ErrNotFound) {
		return found, err
	}
	if id == 0 {
		return 0, nil
	}
	w := &write{}
	w.add(addAlias, tenant, digest[:], id)
	if err := s.commitNow(w); err != nil {
		return 0, err
	}
	return s.Alias(ctx, tenant, name, 0) // another request may have been first
}

// Conversations implements chat.Reader.
func (s *Store) Conversations(ctx context.Context, q chat.ConversationQuery) (listings []chat.Listing, total int, err error) {
	err = s.within(ctx, slow, func(ctx context.Context) error {
		mine := s.reads.NewSelect().TableExpr("members m").Where("m.tenant = ? AND m.user_id = ?", q.Tenant, q.UserID)
		if q.Type != "" {
			mine.Where("(SELECT type FROM conversations c WHERE c.ref = m.ref) = ?", q.Type)
		} else if q.ID == 0 {
			mine.Where("(SELECT type FROM conversations c WHERE c.ref = m.ref) <> ?", chat.TypeCall)
		}
		if q.ID != 0 {
			mine.Where("m.ref = (SELECT ref FROM conversations WHERE tenant = ? AND id = ?)", q.Tenant, q.ID)
		}
		if total, err = count(ctx, mine); err != nil {
			return err
		}
		page := paged(mine, q.Page).ColumnExpr("m.ref, h.seq, h.at").Join("JOIN heads h ON h.ref = m.ref").OrderExpr("h.at DESC, m.ref DESC")
		listings, err = s.describe(ctx, page, q.UserID)
		return err
	})
	return listings, total, err
}

func (s *Store) describe(ctx context.Context, page *bun.SelectQuery, userID string) ([]chat.Listing, error) {
	var rows []struct {
		Conversation     []byte
		Seq, At, ReadSeq int64
		Unread           int
		entryRow
	}
	err := s.reads.NewRaw(`SELECT c.body AS conversation, p.seq, p.at, m.read_seq, e.run_id, e.text, e.body,
		(SELECT count(*) FROM (SELECT 1 FROM entries u WHERE u.ref = p.ref AND u.seq > m.read_seq AND u.author <> ?1 LIMIT ?2) some_unread) AS unread
		FROM (?0) p JOIN conversations c ON c.ref = p.ref JOIN members m ON m.ref = p.ref AND m.user_id = ?1
		LEFT JOIN entries e ON e.ref = p.ref AND e.seq = (SELECT max(seq) FROM entries l WHERE l.ref = p.ref AND l.seq IS NOT NULL)
		ORDER BY p.at DESC, p.ref DESC`, page, userID, maxUnread).Scan(ctx, &rows)
	if err != nil {
		return nil, err
	}
	listings := make([]chat.Listing, len(rows))
	for i, row := range rows {
		listings[i] = chat.Listing{LastSeq: row.Seq, ReadSeq: row.ReadSeq, Unread: row.Unread, UpdatedAt: time.UnixMicro(row.At).UTC()}
		if err := json.Unmarshal(row.Conversation, &listings[i].Conversation); err != nil {
			return nil, err
		}
		if len(row.Body) > 0 {
			last, err := row.entry()
			if err != nil {
				return nil, err
			}
			listings[i].LastMessage = last.AsMessage()
		}
	}
	return listings, nil
}
