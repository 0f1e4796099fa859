package mcptool

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley/parley/actors/chat"
)

// A delivery is what the transport saw of one call. The SDK's errors do not say whether a call left.
type delivery struct {
	repeatable bool
	sent       atomic.Bool
	status     atomic.Int64 // over HTTP
}

type deliveryKey struct{}

// deliveryOf returns a delivery that nobody reads for a message that is not a call.
func deliveryOf(ctx context.Context) *delivery {
	if d, ok := ctx.Value(deliveryKey{}).(*delivery); ok {
		return d
	}
	return &delivery{repeatable: true}
}

// noAnswer holds the JSON-RPC codes that the SDKs and proxies give to a lost connection or a time-out.
var noAnswer = []int64{-32000, -32001, -32003, -32004, -32005}

var errNoSession = fmt.Errorf("%w: its session had ended", chat.ErrNotSent)

func (s *Server) invoke(ctx context.Context, name string, repeatable bool, call chat.Invocation) (chat.Output, error) {
	output, err := s.send(ctx, name, repeatable, call)
	if errors.Is(err, errNoSession) {
		return s.send(ctx, name, repeatable, call)
	}
	return output, err
}

func (s *Server) send(ctx context.Context, name string, repeatable bool, call chat.Invocation) (chat.Output, error) {
	a, err := s.connected(ctx)
	if err != nil {
		return chat.Output{}, err
	}
	a.link.calls.Add(1)
	defer a.link.calls.Add(-1)
	d := &delivery{repeatable: repeatable}
	result, err := a.link.session.CallTool(context.WithValue(ctx, deliveryKey{}, d), &mcp.CallToolParams{
		Name: name, Arguments: call.Input, Meta: mcp.Meta{
			"traceparent": call.Traceparent, "parley/idempotencyKey": call.CallID,
			"parley/user": call.UserID, "parley/tenant": call.Tenant, "parley/run": call.RunID,
		},
	})
	if err == nil {
		return outputOf(result, call.MaxBytes), nil
	}
	status, inSession := int(d.status.Load()), a.link.session.ID() != ""
	answer, answered := errors.AsType[*jsonrpc.Error](err)
	answered = answered && !slices.Contains(noAnswer, answer.Code) && status < http.StatusInternalServerError
	switch {
	case ctx.Err() != nil && d.sent.Load():
		return chat.Output{}, ctx.Err()
	case ctx.Err() != nil:
		return chat.Output{}, fmt.Errorf("%w: %w", chat.ErrNotSent, ctx.Err())
	case !d.sent.Load():
		s.drop(a)
		return chat.Output{}, fmt.Errorf("%w: %s", errNoSession, s.redact(err.Error()))
	case inSession && status == http.StatusNotFound: // the protocol's word for a session that the server does not know
		s.drop(a)
		return chat.Output{}, errNoSession
	case inSession && status == http.StatusBadRequest && !answered: // what many servers say instead, but it proves less
		if s.drop(a); repeatable {
			return chat.Output{}, errNoSession
		}
	case answered:
		return failure(s.redact(answer.Message), call.MaxBytes), nil
	}
	if status/100 == 4 {
		return chat.Output{Failure: fmt.Sprintf("The tool's server refused the call with HTTP %d.", status)}, nil
	}
	return chat.Output{}, errors.New(s.redact(err.Error()))
}

// connected returns the attempt that has a link. If there is none it asks for one more attempt, and waits for that.
func (s *Server) connected(ctx context.Context) (*attempt, error) {
	a := s.current.Load()
	select {
	case <-a.done:
	default:
		nudge(s.wanted)
	}
	select {
	case <-a.done:
	case <-ctx.Done():
		return nil, fmt.Errorf("%w: %w", chat.ErrNotSent, ctx.Err())
	}
	if a.link == nil {
		return nil, fmt.Errorf("%w: its server is not connected", chat.ErrNotSent)
	}
	return a, nil
}
