package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"
)

// A protocol runs one turn, and passes what comes back to the chatter.
type protocol func(context.Context, *chatter) error

// chatter is one client.
type chatter struct {
	url, bearer, message string
	conversation         int64
	turn                 int
	socket               *websocket.Conn
	dm                   string

	reply tokenReader
	began time.Time
	first time.Duration
	gate  string
	last  []byte
}

func (c *chatter) read(frame []byte) error {
	if bytes.Contains(frame, []byte(`"pendingTurnId"`)) {
		c.gate = gjson.GetBytes(frame, "pendingTurnId").Str
	}
	if bytes.HasPrefix(frame, []byte("data:")) {
		c.last = append(c.last[:0], frame[:min(300, len(frame))]...)
	}
	err := c.reply.scan(frame)
	if c.first == 0 && c.reply.next > 0 {
		c.first = time.Since(c.began)
	}
	return err
}

func (c *chatter) stream(ctx context.Context, path, format string, args ...any) error {
	body, err := send(ctx, c.url+path, c.bearer, fmt.Sprintf(format, args...))
	if err != nil {
		return err
	}
	defer body.Close()
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		if err := c.read(lines.Bytes()); err != nil {
			return err
		}
	}
	return lines.Err()
}

func (c *chatter) hangUp() {
	if c.socket != nil {
		_ = c.socket.CloseNow()
	}
}

// acp approves any gate.
func acp(ctx context.Context, c *chatter) error {
	c.gate = ""
	err := c.stream(ctx, "/api/ai/aurabot/chat/stream",
		`{"agentCode":"bench","message":%q,"conversationId":%d,"clientMsgId":"m-%d"}`, c.message, c.conversation, c.turn)
	if err == nil && c.gate != "" {
		err = c.stream(ctx, "/api/ai/aurabot/execute", `{"pendingTurnId":%q,"confirmed":true}`, c.gate)
	}
	return err
}

func agui(ctx context.Context, c *chatter) error {
	return c.stream(ctx, "/api/agui/bench", `{"threadId":"t%d","runId":"r%d","messages":[{"id":"m%[2]d","role":"user","content":%q}]}`, c.conversation, c.turn, c.message)
}

func aisdk(ctx context.Context, c *chatter) error {
	return c.stream(ctx, "/api/aisdk/bench",
		`{"id":"t%d","trigger":"submit-message","messages":[{"id":"m%d","role":"user","parts":[{"type":"text","text":%q}]}]}`, c.conversation, c.turn, c.message)
}

// socket keeps to one conversation, the user's DM.
func socket(ctx context.Context, c *chatter) error {
	if c.socket == nil {
		dm, err := call(ctx, c.url+"/api/ai/aurabot/conversations", c.bearer, "{}")
		if err != nil {
			return err
		}
		c.dm = gjson.GetBytes(dm, "data.conversationId").Raw
		if c.socket, err = subscribe(ctx, c.url+"/api/im/ws", http.Header{"Authorization": {"Bearer " + c.bearer}}, `{"type":"ping"}`, "pong"); err != nil {
			return err
		}
	}
	err := c.socket.Write(ctx, websocket.MessageText,
		fmt.Appendf(nil, `{"type":"send","data":{"conversationId":%s,"content":%q,"clientMsgId":"%d-%d"}}`, c.dm, c.message, c.conversation, c.turn))
	for err == nil {
		var frame []byte
		if _, frame, err = c.socket.Read(ctx); err != nil {
			break
		}
		switch gjson.GetBytes(frame, "type").Str {
		case "chunk":
			err = c.read(frame)
		case "done":
			return nil
		case "error", "rejected":
			return fmt.Errorf("%.300s", frame)
		}
	}
	return err
}
