package durability

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/chaos"
)

// SOAK_SECONDS=600 is the full size.
func TestMemoryAndGoroutinesStayFlat(t *testing.T) {
	t.Parallel()
	const (
		pace           = 100 * time.Millisecond
		spareBytes     = 2 << 20
		spareRoutines  = 40 // two for each pooled connection, of which the outbox alone may open 16
		shortestWindow = 6  // rounds, so that a goroutine lost in each turn passes spareRoutines
	)
	window := time.Duration(chaos.Setting(t, "SOAK_SECONDS", 4)) * time.Second / 4
	w := NewWorld(t, "limits: {idle_conversation: 200ms}", "retention: {messages: 30s, audit: 30s}", hookTo("hook", hookSecret))
	s := w.Launch("", "GOGC=100").Ready().Server
	rounds := 0
	// soak returns the smallest live heap of a window, and the goroutines once it is quiet.
	soak := func() (heap, goroutines float64) {
		var heaps []float64
		for tick, end := time.Tick(pace), time.Now().Add(window); time.Now().Before(end) || len(heaps) < shortestWindow; <-tick {
			rounds++
			everything(s, rounds)
			heaps = append(heaps, metric(s, "go_memstats_next_gc_bytes")/2)
		}
		Eventually(t, "nothing is left in memory", func() bool {
			return metric(s, "parley_active_conversations")+metric(s, "parley_subscriptions")+metric(s, "parley_running_turns") == 0
		})
		return slices.Min(heaps[len(heaps)/2:]), metric(s, "go_goroutines")
	}
	soak() // fills the caches and pools
	earlyHeap, earlyRoutines := soak()
	soak()
	lateHeap, lateRoutines := soak()
	t.Logf("%d turns: live heap %.1f → %.1f MiB, goroutines %.0f → %.0f", 5*rounds, earlyHeap/(1<<20), lateHeap/(1<<20), earlyRoutines, lateRoutines)
	if lateHeap > earlyHeap+spareBytes {
		t.Error("the heap grew")
	}
	Eventually(t, "the goroutines are as few as before", func() bool { return metric(s, "go_goroutines") <= earlyRoutines+spareRoutines })
}

// everything is five turns, with a gate, a hang-up, a cancel, a repeat and a socket.
func everything(s *Server, round int) {
	ada := s.As("ada")
	paused := ada.Say(query + "\n" + archive)
	ada.Execute(JSON{"pendingTurnId": paused.Gate(), "confirmed": round%2 == 0}).Finish()

	s.Model.Hold("never ending")
	abandoned := ada.Chat(JSON{"message": "wait"}).UntilText("never ending")
	abandoned.Close()
	ada.Do(http.MethodPost, ACP+"/runs/"+abandoned.RunID+"/cancel", nil).Want(http.StatusOK)

	retried := JSON{"conversationId": 1, "message": note, "clientMsgId": fmt.Sprint(round)}
	ada.Chat(retried).Finish()
	ada.Chat(retried).Finish()

	socket := ada.Watch(ada.Say("hello").ConversationID)
	socket.Send("1", "hello")
	socket.Until("done")
	socket.Close()
}
