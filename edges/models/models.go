// Package models is what the model providers share: the HTTP call, its errors and the event stream.
package models

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/parley/parley/actors/chat"
)

// Settings is how to reach and ask one model.
type Settings struct {
	BaseURL string
	APIKey  string
	Model   string
}

// Client holds the connections to model servers. It follows no redirect, so a key goes nowhere else.
type Client struct {
	transport *http.Transport
}

// NewClient returns a client with no connections.
func NewClient() *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, 4096
	transport.DisableCompression = true // a compressing proxy would hold tokens back
	return &Client{transport: transport}
}

// Close drops idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Post sends a request and returns a 200's body. The key is kept out of any error.
func (c *Client) Post(ctx context.Context, url string, header http.Header, key string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, Fault(chat.ErrModelRejected, "base_url is not valid", key)
	}
	request.Header = header
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, Fault(chat.ErrModelUnavailable, err.Error(), key)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(io.LimitReader(response.Body, 2048)) // the status says enough without it
	fault := Fault(kindOf(response.StatusCode), fmt.Sprintf("HTTP %d: %s", response.StatusCode, bytes.TrimSpace(text)), key)
	fault.RetryAfter = retryAfter(response.Header.Get("Retry-After"))
	return nil, fault
}

// Fault returns a model's failure, with the key struck from its cause.
func Fault(kind *chat.Error, cause, key string) *chat.ModelError {
	if key != "" {
		cause = strings.ReplaceAll(cause, key, "[key]")
	}
	return &chat.ModelError{Public: kind, Cause: cause}
}

func kindOf(status int) *chat.Error {
	switch {
	case status == http.StatusTooManyRequests:
		return chat.ErrModelRateLimited
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return chat.ErrModelAuth
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout:
		return chat.ErrModelUnavailable
	default:
		return chat.ErrModelRejected
	}
}

func retryAfter(value string) time.Duration {
	if seconds, err := strconv.ParseFloat(value, 64); err == nil {
		return time.Duration(min(seconds, 86400) * float64(time.Second))
	}
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	return 0
}
