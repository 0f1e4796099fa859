package ws

import (
	"bufio"
	"cmp"
	"errors"
	"net"
	"net/http"
	"strings"

	"github.com/coder/websocket"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/auth"
)

const (
	subprotocol = "parley"
	// bufferBytes holds any control frame, so that each reaches the wire in one piece.
	bufferBytes = 128
)

// Accept upgrades the request and returns, which frees the HTTP server's stack and buffers.
func (e *Edge) Accept(w http.ResponseWriter, r *http.Request) error {
	who, err := e.authenticate(r)
	if err != nil {
		return err
	}
	if e.Turns.Draining() {
		return chat.ErrDraining
	}
	s := newSocket(e, who)
	upgrade := &upgrader{ResponseWriter: w, wire: &s.wire}
	s.conn, err = websocket.Accept(upgrade, r, &websocket.AcceptOptions{
		Subprotocols: []string{subprotocol}, OriginPatterns: e.origins, OnPingReceived: s.wire.mayPong,
	})
	switch {
	case upgrade.refusal == http.StatusForbidden:
		return chat.ErrForbidden.Withf("the origin %.200q is not under cors_origins", r.Header.Get("Origin"))
	case err != nil:
		return &chat.Error{Status: upgrade.refusal, Code: chat.ErrInvalid.Code, Message: cmp.Or(errors.Unwrap(err), err).Error()}
	}
	s.conn.SetReadLimit(-1) // the socket has its own, which does not close it
	if !e.start(s) {
		_ = s.conn.CloseNow()
	}
	return nil
}

// token is in Authorization or, since a browser cannot set that, among the subprotocols.
func token(r *http.Request) string {
	for offer := range strings.SplitSeq(strings.Join(r.Header["Sec-Websocket-Protocol"], ","), ",") {
		if token, ok := strings.CutPrefix(strings.TrimSpace(offer), "bearer."); ok {
			return cmp.Or(auth.Bearer(r), token)
		}
	}
	return auth.Bearer(r)
}

// originPatterns keeps the bracket of an IPv6 address from being read as a character class.
func originPatterns(origins []string) (patterns []string) {
	for _, origin := range origins {
		patterns = append(patterns, strings.ReplaceAll(origin, "[", `\[`))
	}
	return patterns
}

// upgrader gives the library a wire with small buffers, and keeps back its plain-text refusals.
type upgrader struct {
	http.ResponseWriter
	wire    *wire
	refusal int
}

func (u *upgrader) WriteHeader(status int) {
	if status != http.StatusSwitchingProtocols {
		u.refusal = status
		return
	}
	u.ResponseWriter.WriteHeader(status)
}

func (u *upgrader) Write(p []byte) (int, error) { return len(p), nil }

func (u *upgrader) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, large, err := http.NewResponseController(u.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	u.wire.attach(conn)
	// The library keeps what this reader has buffered, and reads the rest from the wire.
	early := large.Reader.Buffered()
	reader := bufio.NewReaderSize(struct{ *bufio.Reader }{large.Reader}, max(bufferBytes, early))
	_, _ = reader.Peek(early) // it is already in memory
	return u.wire, bufio.NewReadWriter(reader, bufio.NewWriterSize(u.wire, bufferBytes)), nil
}
