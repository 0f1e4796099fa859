package persistence

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/oklog/ulid/v2"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/testkit/postgres"
)

func TestMain(m *testing.M) {
	code := m.Run()
	postgres.CloseShared()
	os.Exit(code)
}

func onBothEngines(t *testing.T, test func(t *testing.T, location string)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "a ?#%中.db")) })
	t.Run("postgres", func(t *testing.T) { test(t, postgres.Database(t)) })
}

func openAt(t *testing.T, location string, shared bool) *Store {
	t.Helper()
	s := must(Open(t.Context(), Options{Location: location, Shared: shared, Log: slog.New(slog.DiscardHandler)}))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s is %+v, want %+v", what, got, want)
	}
}

// firstTurn is the change that creates a conversation with a queued run.
func firstTurn(id int64, text string) *chat.Change {
	key, now := chat.Key{Tenant: "acme", ID: id}, chat.Now()
	run := &chat.Run{
		ID: ulid.Make().String(), Key: key, Ref: id, Status: chat.Queued, Source: chat.SourceACP, User: chat.Principal{Tenant: "acme", ID: "ada"},
		Metadata: []byte(`{"a":"<\u0000>"}`), MessageSeq: 1, FirstPos: 1, LastPos: 1, CreatedAt: now,
	}
	return &chat.Change{
		Key: key, Ref: id, Pos: 1, Seq: 1, Members: map[string]bool{"ada": true}, Runs: []*chat.Run{run},
		Conversation: &chat.Conversation{Key: key, Ref: id, Type: chat.TypeBot, Owner: "ada", CreatedAt: now},
		Entries:      []*chat.Entry{{Pos: 1, RunID: run.ID, Text: text, DedupKey: "k\x00", At: now, Message: &chat.Posted{ID: 2, Seq: 1, Sender: chat.SenderUser}}},
		Audit:        []chat.Audit{run.Audit("run.tested", now, struct{}{})},
		Spend:        []chat.Spend{{Tenant: "acme", Day: "2026-05-28", UserID: "ada", ModelCalls: 1, Usage: chat.Usage{InputTokens: 3}}},
	}
}

// commitTogether writes the changes as one group.
func commitTogether(s *Store, changes ...*chat.Change) []error {
	errs, writes := make([]error, len(changes)), make([]*write, len(changes))
	for i, change := range changes {
		writes[i] = rowsOf(change)
		writes[i].queued, writes[i].done = chat.Now(), func(err error) { errs[i] = err }
	}
	s.commit(writes)
	return errs
}

func TestAChangeComesBackAsItWasStored(t *testing.T) {
	onBothEngines(t, func(t *testing.T, location string) {
		ctx, change := t.Context(), firstTurn(1, "nul \x00 ? $1 '\\ 😀")
		s := openAt(t, location, false)
		same(t, "commit", commitTogether(s, change), []error{nil})
		same(t, "close", s.Close(), nil)

		s = openAt(t, location, false)
		same(t, "loaded", must(s.Load(ctx, change.Key)),
			&chat.Stored{Conversation: change.Conversation, Members: chat.Members{"ada": {}}, Pos: 1, Seq: 1, Open: change.Runs})
		change.Entries[0].DedupKey = "" // it is only searched for
		same(t, "by key", must(s.ByDedupKey(ctx, 1, "k\x00")), change.Entries[0])
		same(t, "by another key", must(s.ByDedupKey(ctx, 1, "k")), nil)
		same(t, "in another tenant", must(s.Load(ctx, chat.Key{Tenant: "other", ID: 1})), nil)
		same(t, "unfinished", must(s.Unfinished(ctx, []int{change.Key.Shard()})), []chat.Key{change.Key})
		same(t, "unfinished elsewhere", len(must(s.Unfinished(ctx, []int{change.Key.Shard() ^ 1}))), 0)
	})
}

func TestOneBadWriteFailsNoOther(t *testing.T) {
	onBothEngines(t, func(t *testing.T, location string) {
		s := openAt(t, location, false)
		var changes []*chat.Change
		for id := range int64(7) {
			changes = append(changes, firstTurn(id+1, "hello"))
		}
		twin := *changes[3].Entries[0]
		twin.Pos = 2
		changes[3].Entries = append(changes[3].Entries, &twin) // the same dedup key twice
		for i, err := range commitTogether(s, changes...) {
			same(t, fmt.Sprint("failure of ", i), err != nil, i == 3)
			same(t, fmt.Sprint("absence of ", i), must(s.Load(t.Context(), changes[i].Key)) == nil, i == 3)
		}
		spend := must(s.Usage(t.Context(), chat.UsageQuery{Tenant: "acme"}))
		same(t, "spend", []any{len(spend), spend[0].ModelCalls, spend[0].InputTokens, spend[0].CostUSD == nil}, []any{1, int64(6), int64(18), true})
		same(t, "healthy", s.Healthy(), true)
	})
}

func TestTheLedgerTakesACallOnce(t *testing.T) {
	onBothEngines(t, func(t *testing.T, location string) {
		s := openAt(t, location, false)
		for id, fails := range []bool{false, true} {
			change := firstTurn(int64(id+1), "hello")
			change.Entries[0].Dispatch = &chat.Dispatch{Call: chat.Call{ID: "call_1"}, Changing: true}
			same(t, "failure", commitTogether(s, change)[0] != nil, fails)
		}
	})
}

func TestIDsAreNeverGivenTwice(t *testing.T) {
	onBothEngines(t, func(t *testing.T, location string) {
		last := int64(chat.FirstServerID - 2)
		for range 2 {
			s := openAt(t, location, false)
			for range 2 {
				id := must(s.NewID(t.Context()))
				same(t, "an unused even id", id >= last+2 && id%2 == 0, true)
				last, s.nextID = id, s.lastID
			}
			same(t, "close", s.Close(), nil)
		}
	})
}

func TestANewerFormatIsRefused(t *testing.T) {
	onBothEngines(t, func(t *testing.T, location string) {
		s := openAt(t, location, false)
		same(t, "mark", errors.Join(s.exec(t.Context(), "INSERT INTO storage_format VALUES (999)"), s.Close()), nil)
		_, err := Open(context.Background(), Options{Location: location, Log: s.log})
		same(t, "the refusal", err != nil && strings.Contains(err.Error(), "format 999") && strings.Contains(err.Error(), "upgrade"), true)
	})
}

func TestAnOldOwnerIsFenced(t *testing.T) {
	t.Parallel()
	location := postgres.Database(t)
	old, heir := openAt(t, location, true), openAt(t, location, true)
	moved, kept := firstTurn(1, "moved"), firstTurn(2, "kept")
	epochs := must(old.Claim(t.Context(), []int{moved.Key.Shard(), kept.Key.Shard()}))
	moved.Epoch, kept.Epoch = epochs[moved.Key.Shard()], epochs[kept.Key.Shard()]
	must(heir.Claim(t.Context(), []int{moved.Key.Shard()}))
	same(t, "outcomes", commitTogether(old, moved, kept), []error{chat.ErrFenced, nil})
	same(t, "the fenced write", must(heir.Load(t.Context(), moved.Key)), nil)
}

func TestAPageOfMessagesIsBoundedInBytes(t *testing.T) {
	t.Parallel()
	s := openAt(t, filepath.Join(t.TempDir(), "parley.db"), false)
	same(t, "commit", commitTogether(s, firstTurn(1, "hello")), []error{nil})
	page := chat.MessageQuery{Limit: 1000}
	same(t, "a small page", len(must(s.Messages(t.Context(), 1, page))), 1)
	_, err := s.writes.ExecContext(t.Context(), "UPDATE entries SET text = zeroblob(?)", maxPageMiB<<20+1)
	same(t, "grow", err, nil)
	_, err = s.Messages(t.Context(), 1, page)
	same(t, "refused", errors.Is(err, chat.ErrTooLarge), true)
}
