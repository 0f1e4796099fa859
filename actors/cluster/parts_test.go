package cluster

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"testing"

	"github.com/parley/parley/actors/chat"
)

func TestAChannelDeliversOnceAndInOrderOverALossyWire(t *testing.T) {
	for seed := range uint64(50) {
		random, sender, receiver := rand.New(rand.NewPCG(seed, 0)), newChannel(), newChannel()
		var sent, got []string
		for step := range 300 {
			var bodies [][]byte
			lossy := step < 290
			if lossy && random.IntN(2) == 0 {
				sent = append(sent, strconv.Itoa(step))
				bodies = append(bodies, []byte(sent[len(sent)-1]))
			}
			for _, f := range sender.frames(bodies) {
				if (!lossy || random.IntN(3) > 0) && receiver.receive(&f).next {
					got = append(got, string(f.Body))
				}
			}
			if reply := receiver.frames(nil)[0]; !lossy || random.IntN(3) > 0 {
				sender.receive(&reply)
			}
		}
		if !slices.Equal(got, sent) || !sender.delivered() {
			t.Fatalf("seed %d: got %v, want %v", seed, got, sent)
		}
	}
}

func TestAChannelKeepsLittleForASilentPeerAndOwnsUpToTheLoss(t *testing.T) {
	sender, receiver, body := newChannel(), newChannel(), make([]byte, 1<<20)
	receiver.receive(&sender.frames(nil)[0])
	sender.echoed.Store(0)
	var last frame
	for range 200 {
		if last = sender.frames([][]byte{body})[0]; last.Body != nil || sender.bytes > maxUnacked+len(body) {
			t.Fatalf("%d bytes were sent and %d are kept", len(last.Body), sender.bytes)
		}
	}
	if !receiver.receive(&last).lost {
		t.Error("the receiver does not know of the loss")
	}
}

func TestTextCrossesOnceWhenItsEntryIsReady(t *testing.T) {
	l := &link{drafts: map[chat.Key]int{}}
	say := func(id int64, offset int, text string) {
		l.update(&chat.Update{Key: chat.Key{ID: id}, Pos: 1, Draft: &chat.Draft{Text: text, TextOffset: offset}})
	}
	say(1, 0, "a")
	say(2, 5, "é")
	say(1, 1, "b")
	say(2, 6, "y")
	say(2, 8, "z") // after a piece that the peer did not want
	l.update(&chat.Update{Key: chat.Key{ID: 1}, Pos: 2, Entries: []*chat.Entry{{Streamed: true, Text: "ab"}}})
	var got []string
	err := messagesOf(bodiesOf(l.take())[0], func(m *message) {
		if draft := m.Update.Draft; draft != nil {
			got = append(got, fmt.Sprint(draft.Text, "@", draft.TextOffset))
		} else {
			got = append(got, m.Update.Entries[0].Text)
		}
	})
	if want := []string{"éy@5", "z@8", "ab"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v (%v), want %v", got, err, want)
	}
}

func TestOnlyTheSecretOpensAConnection(t *testing.T) {
	ours, _ := keysOf("one secret")
	alike, _ := keysOf("one secret")
	other, _ := keysOf("another secret")
	// These two accept our certificate, so it is this side that must refuse.
	foreign, anonymous := alike.tls.Clone(), alike.tls.Clone()
	foreign.Certificates, anonymous.Certificates = other.tls.Certificates, nil
	for name, client := range map[string]*tls.Config{"alike": alike.tls, "other": other.tls, "foreign": foreign, "anonymous": anonymous} {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		dialed := make(chan net.Conn)
		go func() {
			conn, _ := (&tls.Dialer{Config: client}).DialContext(t.Context(), "tcp", listener.Addr().String())
			dialed <- conn
		}()
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		if err := tls.Server(conn, ours.tls).HandshakeContext(t.Context()); (err == nil) != (name == "alike") {
			t.Errorf("the handshake of %s gave %v", name, err)
		}
		_, _ = conn.Close(), listener.Close()
		if conn := <-dialed; conn != nil {
			_ = conn.Close()
		}
	}
	if value := []byte("{}"); bytes.Equal(ours.sign("a", value), other.sign("a", value)) || bytes.Equal(ours.sign("a", value), ours.sign("b", value)) {
		t.Error("a signature fits another secret or another key")
	}
}

func TestShardsSpreadEvenlyAndOnlyToANewNode(t *testing.T) {
	records := []*record{{ID: "a"}, {ID: "b"}, {ID: "c"}, {ID: "d"}}
	three, four, counts := newView(records[:3], 1), newView(records, 2), map[string]int{}
	for id, node := range four.wanted {
		if counts[node]++; node != "d" && node != three.wanted[id] {
			t.Errorf("shard %d moves from %s to %s", id, three.wanted[id], node)
		}
	}
	for _, r := range records {
		if counts[r.ID] < 45 || counts[r.ID] > 85 {
			t.Errorf("the spread is %v", counts)
		}
	}
}

func TestWhoIsIsolated(t *testing.T) {
	for _, c := range []struct {
		name   string
		misses map[string][]string
		want   []string
	}{
		{"one of three", map[string][]string{"a": {"b", "c"}, "b": {"a"}, "c": {"a"}}, []string{"a"}},
		{"one link of three", map[string][]string{"a": {"b"}, "b": {"a"}, "c": nil}, nil},
		{"one of two", map[string][]string{"a": {"b"}, "b": nil}, nil},
		{"everyone", map[string][]string{"a": {"b", "c"}, "b": {"a", "c"}, "c": {"a", "b"}}, nil},
	} {
		var records []*record
		for id, misses := range c.misses {
			records = append(records, &record{ID: id, Misses: misses})
		}
		for id, m := range newView(records, 1).members {
			if m.isolated != slices.Contains(c.want, id) {
				t.Errorf("%s: %s has isolated=%t", c.name, id, m.isolated)
			}
		}
	}
}
