// Package httptool calls a tool that is an HTTP endpoint.
package httptool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	"github.com/parley/parley/actors/chat"
)

// Endpoint is where and how a tool is called.
type Endpoint struct {
	URL     string // may hold {field}
	Method  string
	Headers map[string]string
	// Repeatable says that a resend does no harm.
	Repeatable bool
}

// Client calls tools. It follows no redirect.
type Client struct {
	pooled, fresh *http.Transport
}

// NewClient returns a client with no connections.
func NewClient() *Client {
	pooled := http.DefaultTransport.(*http.Transport).Clone()
	pooled.MaxIdleConns, pooled.MaxIdleConnsPerHost = 1024, 256
	// net/http resends a request with an Idempotency-Key when a reused connection
	// dies, and a stale connection would make outcomes unknown for nothing. So a
	// call that must not repeat gets a connection of its own.
	fresh := pooled.Clone()
	fresh.DisableKeepAlives = true
	fresh.Protocols = new(http.Protocols)
	fresh.Protocols.SetHTTP1(true)
	fresh.TLSClientConfig = nil // the clone's offers HTTP/2
	return &Client{pooled: pooled, fresh: fresh}
}

// Close drops idle connections.
func (c *Client) Close() { c.pooled.CloseIdleConnections() }

// Send makes one request. Its error wraps chat.ErrNotSent if there never was a connection.
func (c *Client) Send(request *http.Request, repeatable bool) (*http.Response, error) {
	transport := c.fresh
	if repeatable {
		transport = c.pooled
	}
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	response, err := transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	if err != nil && !connected.Load() {
		err = fmt.Errorf("%w: %w", chat.ErrNotSent, err)
	}
	return response, err
}

// Invoker returns the Invoke function of a tool.
func (c *Client) Invoker(endpoint Endpoint) func(context.Context, chat.Invocation) (chat.Output, error) {
	return func(ctx context.Context, call chat.Invocation) (chat.Output, error) {
		request, err := endpoint.request(ctx, call)
		if err != nil {
			return chat.Output{Failure: "Not run: " + err.Error() + "."}, nil //nolint:nilerr // a failure that the model can mend
		}
		response, err := c.Send(request, endpoint.Repeatable)
		if err != nil {
			return chat.Output{}, err
		}
		defer func() { _ = response.Body.Close() }()
		return outputOf(response, call.MaxBytes)
	}
}

// SetHeaders adds an operator's headers, among which Host needs a field of its own.
func SetHeaders(request *http.Request, headers map[string]string) {
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
}

func (e Endpoint) request(ctx context.Context, call chat.Invocation) (*http.Request, error) {
	inQuery := e.Method == http.MethodGet
	target, err := expand(e.URL, call.Input, inQuery)
	if err != nil {
		return nil, err
	}
	var body io.Reader
	if !inQuery {
		body = bytes.NewReader(call.Input)
	}
	request, err := http.NewRequestWithContext(ctx, e.Method, target, body)
	if err != nil {
		return nil, errors.New("the input does not make a valid URL") // the error would show the address
	}
	header := request.Header
	header.Set("Accept", "application/json, */*;q=0.5")
	if body != nil {
		header.Set("Content-Type", "application/json")
	}
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	SetHeaders(request, e.Headers)
	header.Set("Idempotency-Key", call.CallID)
	header.Set("X-Parley-User", call.UserID)
	header.Set("X-Parley-Tenant", call.Tenant)
	header.Set("X-Parley-Run", call.RunID)
	header.Set("Traceparent", call.Traceparent)
	return request, nil
}

func outputOf(response *http.Response, limit int) (chat.Output, error) {
	status := response.StatusCode
	if status == http.StatusBadGateway || status == http.StatusGatewayTimeout {
		// A proxy says so when it has lost the tool's answer, which is a dropped connection.
		return chat.Output{}, fmt.Errorf("a gateway answered %d", status)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	output := chat.Output{Body: body[:min(len(body), limit)], Truncated: len(body) > limit}
	switch status / 100 {
	case 2:
	case 3:
		output = chat.Output{Failure: fmt.Sprintf("The tool answered HTTP %d, and redirects are not followed.", status)}
	default:
		output.Failure = fmt.Sprintf("The tool answered HTTP %d.", status)
	}
	return output, err
}
