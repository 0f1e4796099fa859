package cluster_test

import (
	"crypto/rand"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/chaos"
	"github.com/parley/parley/testkit/fakemodel"
)

// pair is a cluster of two, in which clients call one node about the conversations of the other.
type pair struct {
	*rig
	called, owner *Process
	links         meter
}

// The cases share a cluster and its model, so they run one after another.
func TestWhatCrossesBetweenNodes(t *testing.T) {
	p := &pair{rig: newRig(t, 0, patient, `
models: {main: {price: {input: 5000, output: 50000}}} # 1 USD a call
budgets: {tenants: {default: {users: {thrifty: 1}}}}`)}
	for i := range 2 {
		peers := p.Wiring[i].Peers
		peers.Address = p.links.before(t, peers.Address)
	}
	p.called, p.owner = p.Cluster.Launch(0), p.Cluster.Launch(1)
	chaos.Balanced(t, p.called, p.owner)

	p.spendABudget(t)
	p.changeTheDirectory(t)
	p.typeAndRead(t)
	p.watchFromManySockets(t)
	p.approveOverAGUI(t)
	p.approveOverAISDK(t)
	p.approveAnMCPCall(t)
}

func (p *pair) spendABudget(t *testing.T) {
	p.called.As("thrifty").Chat(say(chaos.OwnedBy(p.called)[0], "hi")).Finish().Want("chunk done")
	asked := len(p.Model.Requests())
	stopped := p.called.As("thrifty").Chat(say(chaos.OwnedBy(p.owner)[0], "hi")).Finish().Want("error")
	Equal(t, "a turn on a budget that was spent elsewhere", stopped.Last().Str("code"), "budget_exceeded")
	Equal(t, "its model calls", len(p.Model.Requests()), asked)
}

// The call follows the change at once, so the owner cannot have heard of it by polling.
func (p *pair) changeTheDirectory(t *testing.T) {
	admin, ids, mayNote := p.called.Admin(), chaos.OwnedBy(p.owner)[1:], []string{"crm.note.add"}
	for i, c := range []struct {
		change  JSON
		refusal string
	}{
		{JSON{"permissions": mayNote, "name": "Renamed"}, ""},
		{JSON{"permissions": mayNote, "disabled": true}, "user_disabled"},
		{JSON{"permissions": []string{}}, "forbidden"},
	} {
		user := "clerk" + strconv.Itoa(i)
		admin.Do(http.MethodPut, "/api/admin/users/"+user, JSON{"permissions": mayNote}).Want(http.StatusOK)
		more := make(chan string)
		p.Model.Next(fakemodel.Reply{Text: []string{"wait"}, More: more, Calls: []fakemodel.Call{{Name: "note_add", Arguments: "{}"}}})
		turn := p.called.As(user).Chat(say(ids[i], "add a note")).UntilText("wait")
		admin.Do(http.MethodPut, "/api/admin/users/"+user, c.change).Want(http.StatusOK)
		close(more)
		Eventually(t, "the turn has ended", func() bool { return p.record(turn.RunID).Get(`audit.#(action%"run.*")`).Exists() })
		Equal(t, "why "+user+" is refused", p.record(turn.RunID).Get(`audit.#(action=="tool.refused").detail.reason`).Str, c.refusal)
		Equal(t, "calls, of which only the first is allowed", len(p.Tools.Calls("note")), 1)
	}
}

func (p *pair) typeAndRead(t *testing.T) {
	group := groupOn(p.owner)
	bob, watchers := p.called.As("bob").Watch(group), []*Socket{p.called.As("ada").Watch(group), p.owner.As("ada").Watch(group)}
	p.owner.As("ada").Tell(group, "read this")
	bob.Until("message")
	bob.Write(JSON{"type": "typing", "data": JSON{"conversationId": group}})
	for _, ada := range watchers {
		Equal(t, "who is typing", ada.Until("typing").Str("userId"), "bob")
	}
	bob.Write(JSON{"type": "read", "data": JSON{"conversationId": group, "seq": 1}})
	for _, ada := range watchers {
		for read := (Event{}); read.Str("userId") != "bob"; {
			read = ada.Until("read")
			Equal(t, "how far was read", read.Str("seq"), "1")
		}
	}
}

func (p *pair) watchFromManySockets(t *testing.T) {
	group, sockets := groupOn(p.owner), make([]*Socket, 20)
	for i := range sockets {
		sockets[i] = p.called.As([]string{"ada", "bob"}[i%2]).Watch(group)
	}
	var text strings.Builder
	for text.Len() < 30_000 {
		text.WriteString(rand.Text()) // which compression could not halve
	}
	before := p.links.Load()
	p.owner.As("ada").Tell(group, text.String())
	for _, socket := range sockets {
		Equal(t, "the message is whole", socket.Until("message").Str("content") == text.String(), true)
	}
	if copies := float64(p.links.Load()-before) / float64(text.Len()); copies < 0.5 || copies > 1.5 {
		t.Errorf("the message crossed %.2f times for %d subscribers, want once", copies, len(sockets))
	}
}

// A meter counts the bytes that pass it, either way.
type meter struct{ atomic.Int64 }

func (m *meter) Write(bytes []byte) (int, error) {
	m.Add(int64(len(bytes)))
	return len(bytes), nil
}

// before returns an address that leads through the meter to the target.
func (m *meter) before(t *testing.T, target string) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var work sync.WaitGroup
	pump := func(from, to net.Conn) {
		_, _ = io.Copy(to, io.TeeReader(from, m))
		_, _ = from.Close(), to.Close()
	}
	work.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := new(net.Dialer).DialContext(t.Context(), "tcp", target)
			if err != nil {
				_ = near.Close()
				continue
			}
			work.Go(func() { pump(near, far) })
			work.Go(func() { pump(far, near) })
		}
	})
	t.Cleanup(func() { // after the nodes' ends, which hang up
		_ = listener.Close()
		work.Wait()
	})
	return listener.Addr().String()
}
