package connector_test

import (
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/persistence"
	"github.com/parley/parley/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func onBothStores(t *testing.T, test func(*testing.T, *persistence.Store)) {
	testkit.OnBothDatabases(t, func(t *testing.T, w *testkit.World) {
		store, err := persistence.Open(t.Context(), persistence.Options{Location: w.Database, Log: slog.New(slog.DiscardHandler)})
		if err != nil {
			t.Fatal(err)
		}
		defer store.Close()
		test(t, store)
	})
}

func TestAParcelWaitsForThoseAheadInItsLane(t *testing.T) {
	onBothStores(t, func(t *testing.T, store *persistence.Store) {
		ctx := t.Context()
		for id, lane := range map[string]string{"1": "a", "2": "a", "3": "b", "4": "", "5": ""} {
			testkit.Equal(t, "add", store.AddParcel(ctx, chat.Parcel{ID: id, Destination: "d", Lane: lane, Body: []byte("x")}), nil)
		}
		due := func() (ids []string) {
			parcels, err := store.DueParcels(ctx, "d", []int{0}, time.Now(), 10)
			testkit.Equal(t, "error", err, nil)
			for _, parcel := range parcels {
				ids = append(ids, parcel.ID)
			}
			slices.Sort(ids)
			return ids
		}
		testkit.Equal(t, "due", due(), []string{"1", "3", "4", "5"})
		testkit.Equal(t, "postpone", store.Postpone(ctx, chat.Parcel{ID: "1", Body: []byte("x")}, time.Now().Add(time.Hour)), nil)
		testkit.Equal(t, "due behind a postponed parcel", due(), []string{"3", "4", "5"})
		testkit.Equal(t, "delivered", store.Delivered(ctx, []string{"1", "3"}), nil)
		testkit.Equal(t, "due once it has gone", due(), []string{"2", "4", "5"})
		a, errA := store.LaneBusy(ctx, "d", "a")
		b, errB := store.LaneBusy(ctx, "d", "b")
		testkit.Equal(t, "busy lanes", []any{a, b, errors.Join(errA, errB)}, []any{true, false, nil})
	})
}

func TestANoteHasOneHolderAtATime(t *testing.T) {
	onBothStores(t, func(t *testing.T, store *persistence.Store) {
		ctx, soon := t.Context(), time.Now().Add(time.Hour)
		hold := func(holder string) []any {
			body, held, err := store.HoldNote(ctx, "n", holder, soon, soon)
			return []any{string(body), held, err}
		}
		testkit.Equal(t, "a new note", hold("a"), []any{"", true, nil})
		testkit.Equal(t, "its holder again", hold("a"), []any{"", true, nil})
		testkit.Equal(t, "a save by another", store.SaveNote(ctx, "n", "b", []byte("theirs"), time.Time{}), nil)
		testkit.Equal(t, "a held note", hold("b"), []any{"", false, nil})
		testkit.Equal(t, "a save", store.SaveNote(ctx, "n", "a", []byte("mine"), time.Time{}), nil)
		testkit.Equal(t, "a released note", hold("b"), []any{"mine", true, nil})
		testkit.Equal(t, "drop", store.DropNotes(ctx, soon.Add(time.Second)), nil)
		testkit.Equal(t, "a dropped note", hold("c"), []any{"", true, nil})
	})
}
