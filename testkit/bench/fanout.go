package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
)

// room is one channel that many sockets watch while a reply streams into it.
type room interface {
	create(ctx context.Context, members int) error
	join(ctx context.Context, member int) (*websocket.Conn, error)
	stream(ctx context.Context, tokens int, gap time.Duration) error
}

// fanout streams one reply at 50 tokens a second to many sockets.
func fanout(sockets int) workload {
	const tokens, gap = 250, 20 * time.Millisecond
	return func(s *server) (figures, error) {
		r := room(&parleyRoom{url: s.url})
		if s.name == "centrifugo" {
			r = centrifugoRoom(s.url)
		}
		ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
		defer cancel()
		emptyKiB := s.memoryKiB()
		if err := r.create(ctx, sockets); err != nil {
			return nil, err
		}
		var (
			t        tally
			watchers sync.WaitGroup
		)
		for member := range sockets {
			conn, err := r.join(ctx, member)
			if err != nil {
				return nil, fmt.Errorf("socket %d: %w", member, err)
			}
			defer func() { _ = conn.CloseNow() }()
			watchers.Go(func() {
				delays, err := watch(ctx, conn, tokens)
				t.add(0, delays, err)
			})
		}
		time.Sleep(time.Second)
		idleKiB, cpu := s.memoryKiB(), s.cpu()
		if err := r.stream(ctx, tokens, gap); err != nil {
			return nil, err
		}
		watchers.Wait()
		cpu = s.cpu() - cpu
		return figures{
			"idle_bytes_per_socket": float64((idleKiB - emptyKiB) * 1024 / sockets), "total_mib": float64(s.memoryKiB() / 1024),
			"cpu_ns_per_delivery": float64(cpu.Nanoseconds() / int64(max(1, len(t.delays)))),
			"token_delay_p50_ms":  percentileMs(t.delays, .5), "token_delay_p99_ms": percentileMs(t.delays, .99),
		}, t.firstError
	}
}

func watch(ctx context.Context, conn *websocket.Conn, tokens int) ([]time.Duration, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.CloseNow() })()
	var (
		reply tokenReader
		frame bytes.Buffer
	)
	for reply.next < tokens {
		_, body, err := conn.Reader(context.Background())
		if err == nil {
			frame.Reset()
			_, err = frame.ReadFrom(body)
		}
		if err == nil && frame.String() == "{}" { // Centrifugo's ping
			err = conn.Write(ctx, websocket.MessageText, frame.Bytes())
		}
		if err == nil {
			err = reply.scan(frame.Bytes())
		}
		if err != nil {
			return nil, fmt.Errorf("after %d of %d tokens: %w", reply.next, tokens, err)
		}
	}
	return reply.delays, nil
}

// subscribe opens a socket, sends hello and reads until a frame holds ack.
func subscribe(ctx context.Context, url string, header http.Header, hello, ack string) (*websocket.Conn, error) {
	conn, _, err := websocket.Dial(ctx, url, &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // the library owns it
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(16 << 20)
	err = conn.Write(ctx, websocket.MessageText, []byte(hello))
	for frame := []byte(nil); err == nil && !bytes.Contains(frame, []byte(ack)); {
		_, frame, err = conn.Read(ctx)
	}
	return conn, err
}

type parleyRoom struct {
	url string
	id  int64
}

func (p *parleyRoom) create(ctx context.Context, members int) error {
	ids := make([]string, members)
	for i := range ids {
		ids[i] = fmt.Sprintf("%q", user(i))
	}
	body, err := call(ctx, p.url+"/api/im/conversations", bearerFor(user(0)),
		`{"type":"group","name":"room","agentCodes":["bench"],"memberIds":[`+strings.Join(ids, ",")+`]}`)
	if err != nil {
		return err
	}
	var created struct {
		Data struct{ ConversationID int64 }
	}
	err = json.Unmarshal(body, &created)
	p.id = created.Data.ConversationID
	return err
}

func (p *parleyRoom) join(ctx context.Context, member int) (*websocket.Conn, error) {
	return subscribe(ctx, p.url+"/api/im/ws", http.Header{"Authorization": {"Bearer " + bearerFor(user(member))}},
		fmt.Sprintf(`{"type":"subscribe","data":{"conversationId":%d}}`, p.id), `"subscribed"`)
}

func (p *parleyRoom) stream(ctx context.Context, tokens int, gap time.Duration) error {
	_, err := call(ctx, fmt.Sprintf("%s/api/im/conversations/%d/messages", p.url, p.id), bearerFor(user(0)),
		fmt.Sprintf(`{"content":%q}`, "@AI "+prompt(tokens, gap)))
	return err
}

type centrifugoRoom string

func (centrifugoRoom) create(context.Context, int) error { return nil }

func (c centrifugoRoom) join(ctx context.Context, _ int) (*websocket.Conn, error) {
	return subscribe(ctx, string(c)+"/connection/websocket", nil,
		`{"id":1,"connect":{}}`+"\n"+`{"id":2,"subscribe":{"channel":"room"}}`, `"subscribe"`)
}

// stream publishes every token that is due in one call, as a model's socket
// would hand over all that arrived while its reader was busy.
func (c centrifugoRoom) stream(ctx context.Context, tokens int, gap time.Duration) error {
	due := make(chan []byte, tokens)
	go func() {
		defer close(due)
		start := time.Now()
		for i := range tokens {
			time.Sleep(time.Until(start.Add(time.Duration(i+1) * gap)))
			due <- appendToken(nil, i)
		}
	}()
	for text := range due {
		for len(due) > 0 {
			text = append(text, <-due...)
		}
		if _, err := call(ctx, string(c)+"/api/publish", "", fmt.Sprintf(`{"channel":"room","data":{"content":%q}}`, text)); err != nil {
			return err
		}
	}
	return nil
}
