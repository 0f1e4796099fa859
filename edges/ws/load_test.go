package ws_test

import (
	"cmp"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	. "github.com/parley/parley/testkit"
)

func gauge(s *Server, name string) int {
	_, rest, _ := strings.Cut(s.Anonymous().Do(http.MethodGet, "/metrics", nil).Body, "\n"+name+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.Atoi(text)
	if err != nil {
		return -1
	}
	return value
}

func TestAClientThatStopsReadingIsCutOffAndLosesNothing(t *testing.T) {
	t.Parallel()
	s := Start(t, `limits: {subscriber_bytes: 300000}`)
	ada, bob := s.As("ada"), s.As("bob")
	group := ada.Group("bob")
	quick, slow := ada.Watch(group), bob.Watch(group)
	text, sent := strings.Repeat("x", 250_000), 0
	for ; gauge(s, "parley_subscriptions") == 2; sent++ {
		if sent == 400 {
			t.Fatal("100 MB are unread, and the socket is still subscribed")
		}
		quick.Send(group, text)
		quick.Until("message")
	}
	quick.Send(group, "last")
	Equal(t, "the close code", slow.Closed(), 1013)

	resumed := bob.Socket()
	resumed.Events = slow.Events
	resumed.Subscribe(JSON{"conversationId": group, "after": slow.Cursor()})
	for resumed.Until("message").Str("content") != "last" {
		continue
	}
	Equal(t, "messages", len(resumed.Events), sent+1)
	for i, event := range resumed.Events {
		Equal(t, "seq", event.Data.Get("seq").Int(), int64(i+1))
	}
}

// PARLEY_TEST_SOCKETS=10000 is the full size. The server has its own process, and so its own limit on open files.
func TestACrowdLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	count, err := strconv.Atoi(cmp.Or(os.Getenv("PARLEY_TEST_SOCKETS"), "300"))
	if err != nil {
		t.Fatal("PARLEY_TEST_SOCKETS: ", err)
	}
	s := NewWorld(t, `limits: {idle_conversation: 300ms, client_timeout: 10m}`).Launch(FreeAddress(t)).Ready().Server
	members := make([]string, count)
	for i := range members {
		members[i] = "u" + strconv.Itoa(i)
	}
	ada := s.As("ada")
	group := ada.Group(members...)
	before := gauge(s, "go_goroutines")
	sockets := make([]*Socket, count)
	for i, member := range members {
		sockets[i] = s.As(member).Watch(group)
	}
	ada.Tell(group, "@AI hi")
	for _, socket := range sockets {
		socket.Until("done")
		Equal(t, "text", socket.Text(), `echo: "Ada": hi`)
	}
	Equal(t, "sockets and subscriptions", []int{gauge(s, "parley_sockets"), gauge(s, "parley_subscriptions")}, []int{count, count})
	during, shared := gauge(s, "go_goroutines"), runtime.NumCPU()+16 // flushers, and idle connections to the model and the database
	Equal(t, "one goroutine a socket", during <= before+count+shared, true)
	for _, socket := range sockets {
		socket.Close()
	}
	for _, name := range []string{"parley_sockets", "parley_subscriptions", "parley_active_conversations"} {
		Eventually(t, name+" is 0", func() bool { return gauge(s, name) == 0 })
	}
	Eventually(t, "the goroutines are gone", func() bool { return gauge(s, "go_goroutines") <= before+shared })
	t.Logf("goroutines: %d before, %d with %d sockets, %d after", before, during, count, gauge(s, "go_goroutines"))
}
