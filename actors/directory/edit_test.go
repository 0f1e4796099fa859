package directory_test

import (
	"context"
	"errors"
	"testing"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/directory"
	"github.com/parley/parley/persistence"
	. "github.com/parley/parley/testkit"
)

func TestMain(m *testing.M) { Main(m) }

// overtaken lets another node's edit in between a check and its save.
type overtaken struct {
	directory.Store
	by func()
}

func (s *overtaken) SaveUser(ctx context.Context, record directory.Record, audit chat.Audit) error {
	if by := s.by; by != nil {
		s.by = nil
		by()
	}
	return s.Store.SaveUser(ctx, record, audit)
}

func TestAnEditIsCheckedAgainAfterAnotherNodesEdit(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		store, err := persistence.Open(t.Context(), persistence.Options{Location: w.Database})
		if err != nil {
			t.Fatal(err)
		}
		defer store.Close()
		slow := &overtaken{Store: store}
		here, there := directory.New(slow, nil, nil), directory.New(store, nil, nil)
		root := &chat.Principal{Tenant: chat.DefaultTenant, ID: "root", Grants: chat.Grants{"*"}}
		clerk := &chat.Principal{Tenant: chat.DefaultTenant, ID: "clerk", Grants: chat.Grants{chat.PermUserAdmin}}
		slack, refunds := map[string]string{"slack": "U1"}, chat.Grants{"crm.order.refund"}
		Equal(t, "a first edit", there.Put(t.Context(), root, chat.User{ID: "eve", Permissions: refunds}), nil)
		for _, race := range []struct {
			first, second chat.User
			want          error
		}{
			{chat.User{ID: "ada", Identities: slack}, chat.User{ID: "bob", Identities: slack}, chat.ErrConflict},
			{chat.User{ID: "eve", Permissions: refunds, Disabled: true}, chat.User{ID: "eve", Permissions: refunds}, chat.ErrForbidden},
			{chat.User{ID: "kim"}, chat.User{ID: "sam"}, nil},
		} {
			slow.by = func() { Equal(t, "the other node's edit", there.Put(t.Context(), root, race.first), nil) }
			if err := here.Put(t.Context(), clerk, race.second); !errors.Is(err, race.want) {
				t.Errorf("%s: got %v, want %v", race.second.ID, err, race.want)
			}
		}
		Equal(t, "users", len(here.Users(chat.DefaultTenant)), 4)
	})
}
