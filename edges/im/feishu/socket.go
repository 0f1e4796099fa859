package feishu

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/coder/websocket"
	larkcore "github.com/larksuite/oapi-sdk-go/v3/core"
	"github.com/tidwall/gjson"

	"github.com/parley/parley/edges/im/connector"
)

const (
	maxFrameBytes = 1 << 20
	// An event may come in pieces. These bound what waits for the rest.
	maxPieces, maxPartial = 16, 16
	defaultPingSeconds    = 120
)

// socket is one long connection.
type socket struct {
	conn      *websocket.Conn
	service   uint64
	pingEvery time.Duration
	partial   map[string][][]byte // by message id
}

// Listen holds the long connection. Feishu sends again what is not answered with 200.
func (b *Bot) Listen(ctx context.Context, inbox connector.Inbox) error {
	s, err := b.dial(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var pinging sync.WaitGroup
	defer pinging.Wait()
	defer cancel()
	defer func() { _ = s.conn.CloseNow() }()
	pinging.Go(func() { s.keepAlive(ctx) })
	for {
		f, err := s.nextEvent(ctx)
		if err != nil {
			return err
		}
		began, status := time.Now(), http.StatusOK
		if b.handle(ctx, gjson.ParseBytes(f.payload), inbox) != nil {
			status = http.StatusInternalServerError
		}
		f.headers["biz_rt"] = fmt.Sprint(time.Since(began).Milliseconds())
		f.payload, _ = json.Marshal(object{"code": status}) // a number
		if err := s.write(ctx, f); err != nil {
			return err
		}
	}
}

func (b *Bot) dial(ctx context.Context) (*socket, error) {
	ctx, cancel := context.WithTimeout(ctx, connector.CallTimeout)
	defer cancel()
	if _, err := b.self.Get(ctx); err != nil {
		return nil, err
	}
	response, err := larkcore.Request(ctx, &larkcore.ApiReq{
		HttpMethod: http.MethodPost, ApiPath: "/callback/ws/endpoint", Body: object{"AppID": b.options.AppID, "AppSecret": b.options.AppSecret},
	}, b.sdk, larkcore.WithHeaders(http.Header{"Locale": {"zh"}}))
	if err != nil {
		return nil, err
	}
	reply := gjson.ParseBytes(response.RawBody)
	endpoint, err := url.Parse(reply.Get("data.URL").Str)
	if err != nil || endpoint.Host == "" {
		return nil, fmt.Errorf("no long connection was offered: HTTP %d, code %d: %.300s", response.StatusCode, reply.Get("code").Int(), reply.Get("msg").Str)
	}
	conn, refusal, err := websocket.Dial(ctx, endpoint.String(), &websocket.DialOptions{HTTPClient: connector.HTTP}) //nolint:bodyclose // Dial does
	if err != nil && refusal != nil {
		return nil, fmt.Errorf("the long connection was refused: %s: %.300s", refusal.Status, refusal.Header.Get("Handshake-Msg"))
	}
	if err != nil {
		return nil, connector.WithoutURL(err)
	}
	conn.SetReadLimit(maxFrameBytes)
	s := &socket{conn: conn, partial: map[string][][]byte{}}
	s.service, _ = strconv.ParseUint(endpoint.Query().Get("service_id"), 10, 31) // 0 if there is none
	s.pingEvery = time.Duration(cmp.Or(reply.Get("data.ClientConfig.PingInterval").Uint(), defaultPingSeconds)) * time.Second
	return s, nil
}

func (s *socket) keepAlive(ctx context.Context) {
	for tick := time.Tick(s.pingEvery); s.write(ctx, ping(s.service)) == nil; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

func (s *socket) write(ctx context.Context, f *frame) error {
	ctx, cancel := context.WithTimeout(ctx, connector.CallTimeout)
	defer cancel()
	return s.conn.Write(ctx, websocket.MessageBinary, f.encode())
}

// nextEvent fails if two pings go unanswered.
func (s *socket) nextEvent(ctx context.Context) (*frame, error) {
	for {
		reading, cancel := context.WithTimeout(ctx, 2*s.pingEvery+connector.CallTimeout)
		_, encoded, err := s.conn.Read(reading)
		cancel()
		if err != nil {
			return nil, err
		}
		if f, err := decode(encoded); err == nil && slices.Contains([]string{"event", "card"}, f.headers["type"]) && s.complete(f) {
			return f, nil
		}
	}
}

// complete reports whether the frame ends an event, and then gives it all of that event's payload.
func (s *socket) complete(f *frame) bool {
	id, sum, seq := f.headers["message_id"], f.number("sum"), f.number("seq")
	if sum <= 1 {
		return true
	}
	if sum > maxPieces || seq < 0 || seq >= sum {
		return false
	}
	if len(s.partial[id]) != sum {
		if len(s.partial) >= maxPartial {
			clear(s.partial)
		}
		s.partial[id] = make([][]byte, sum)
	}
	pieces := s.partial[id]
	if pieces[seq] = f.payload; slices.ContainsFunc(pieces, func(piece []byte) bool { return piece == nil }) {
		return false
	}
	delete(s.partial, id)
	f.payload = bytes.Join(pieces, nil)
	return true
}
