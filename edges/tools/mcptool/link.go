package mcptool

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// lastWithInitialize is the newest revision of the protocol that begins with initialize.
const lastWithInitialize = "2025-11-25"

// A link is one session with the server.
type link struct {
	conn    mcp.Connection
	child   *child // nil over HTTP
	session *mcp.ClientSession
	calls   atomic.Int64 // in flight
	// ended closes with the session, and broke then says why.
	ended  chan struct{}
	broke  error
	detach func() bool
}

// Connect implements mcp.Transport, with the connection that the link already holds.
func (l *link) Connect(context.Context) (mcp.Connection, error) { return l.conn, nil }

// connect returns a link that lasts no longer than ctx, and the server's tools.
func (s *Server) connect(ctx context.Context) (*link, *listing, error) {
	l, err := s.open(ctx, s.initializeOnly)
	if err != nil && s.spec.URL == "" && ctx.Err() == nil {
		// The SDK falls back to initialize if server/discover is refused, but some older programs exit or fall silent instead.
		if l, err = s.open(ctx, !s.initializeOnly); err == nil {
			s.initializeOnly = l.session.InitializeResult().ProtocolVersion <= lastWithInitialize
		}
	}
	if err != nil {
		return nil, nil, err
	}
	listed, err := s.list(ctx, l)
	if err != nil {
		return nil, nil, l.close(err)
	}
	return l, listed, nil
}

func (s *Server) open(ctx context.Context, initializeOnly bool) (*link, error) {
	l := &link{ended: make(chan struct{})}
	var err error
	if s.spec.URL != "" {
		transport := &mcp.StreamableClientTransport{
			Endpoint: s.spec.URL, HTTPClient: &http.Client{Transport: carrier{s}}, MaxEventSize: s.spec.MessageBytes, MaxRetries: 2,
		}
		l.conn, err = transport.Connect(ctx)
	} else if l.child, err = startChild(s.spec, s.redact); err == nil {
		l.conn, err = l.child.connect(ctx)
	}
	if err != nil {
		return nil, err
	}
	options := &mcp.ClientSessionOptions{}
	if initializeOnly {
		options.ProtocolVersion = lastWithInitialize
	}
	// Parts of the SDK's handshake heed no context, so the deadline closes the connection under it.
	hangUp := func() { _ = l.conn.Close() }
	timed, cancel := context.WithTimeout(ctx, s.spec.StartTimeout)
	defer cancel()
	inTime := context.AfterFunc(timed, hangUp)
	l.session, err = s.client.Connect(timed, l, options)
	if !inTime() {
		err = fmt.Errorf("it did not answer within %s (start_timeout)", s.spec.StartTimeout)
	}
	if err != nil {
		hangUp()
		return nil, l.explain(err)
	}
	l.detach = context.AfterFunc(ctx, hangUp)
	go func() {
		l.broke = l.session.Wait()
		close(l.ended)
	}()
	return l, nil
}

// close lets the calls in flight end, stops the process if there is one, and returns the cause with all that is known of it.
func (l *link) close(cause error) error {
	defer l.detach()
	_ = l.session.Close()
	<-l.ended
	return l.explain(errors.Join(cause, l.broke))
}

func (l *link) explain(err error) error {
	if l.child == nil {
		return err
	}
	return fmt.Errorf("%w; %s", err, l.child.epitaph())
}
