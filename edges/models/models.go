// Package models is what the model providers share: the HTTP call, its errors, the event stream and its JSON.
package models

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/parley/parley/actors/chat"
)

// Settings is how to reach and ask one model. The config has checked it.
type Settings struct {
	BaseURL      string
	APIKey       string
	Model        string
	Temperature  *float64
	OutputTokens int
	Headers      map[string]string
	// Body is added to each request. A nil value removes the field.
	Body map[string]any
}

// Head begins a request body with the fields that never change, and leaves the object open.
func (s Settings) Head(fields map[string]any) []byte {
	fields["model"], fields["stream"] = s.Model, true
	if s.Temperature != nil {
		fields["temperature"] = *s.Temperature
	}
	maps.Copy(fields, s.Body)
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil })
	head, _ := json.Marshal(fields)
	return head[:len(head)-1]
}

// URL is BaseURL, query included, with whatever it lacks of the path.
func (s Settings) URL(path ...string) *url.URL {
	u, _ := url.Parse(s.BaseURL)
	u.Path = strings.TrimRight(u.Path, "/")
	for i := range path {
		if rest := "/" + strings.Join(path[:len(path)-i], "/"); strings.HasSuffix(u.Path, rest) {
			u.Path = strings.TrimSuffix(u.Path, rest)
			break
		}
	}
	u.Path += "/" + strings.Join(path, "/")
	return u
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

// Endpoint is where one model's requests go.
type Endpoint struct {
	transport *http.Transport
	request   *http.Request
	secrets   *strings.Replacer
}

// Endpoint returns the endpoint at u. The settings' headers win over the protocol's.
func (c *Client) Endpoint(settings Settings, u *url.URL, header http.Header) *Endpoint {
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "text/event-stream")
	header.Set("User-Agent", "parley")
	for name, value := range settings.Headers {
		header.Set(name, value)
	}
	request := &http.Request{Method: http.MethodPost, URL: u, Host: header.Get("Host"), Header: header}
	return &Endpoint{transport: c.transport, request: request, secrets: secretsOf(settings, u)}
}

// secretsOf strikes out the key, and whatever in a header or the query is long enough to be one.
func secretsOf(settings Settings, u *url.URL) *strings.Replacer {
	const shortest = 8
	var pairs, words []string
	if settings.APIKey != "" {
		pairs = append(pairs, settings.APIKey, "[key]")
	}
	for _, value := range settings.Headers {
		words = append(words, strings.Fields(value)...)
	}
	for name, values := range u.Query() {
		if name != "api-version" {
			words = append(words, values...)
		}
	}
	for _, word := range words {
		if len(word) >= shortest {
			pairs = append(pairs, word, "[key]")
		}
	}
	return strings.NewReplacer(pairs...)
}

// Decoder reads one reply.
type Decoder interface {
	// Decode takes one event, or a whole reply that was not streamed. The data is valid only during the call.
	Decode(data []byte, into *Gathered) (end bool, err error)
	// Finish returns what was read, and an error unless that is a whole reply.
	Finish() (*chat.Completion, error)
}

// Call posts a request and reads the reply, as chat.Provider's Complete does.
func (e *Endpoint) Call(ctx context.Context, body []byte, decoder Decoder, emit func(chat.Piece)) (*chat.Completion, error) {
	request := e.request.WithContext(ctx)
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	response, err := e.transport.RoundTrip(request)
	if err != nil {
		return nil, e.fault(chat.ErrModelUnavailable, err.Error())
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status says enough without it
		fault := e.fault(kindOf(response.StatusCode, text), fmt.Sprintf("HTTP %d: %s", response.StatusCode, bytes.TrimSpace(text)))
		fault.RetryAfter = retryAfter(response.Header, text)
		return nil, fault
	}
	read, mediaType := ReadStream, response.Header.Get("Content-Type")
	if strings.HasPrefix(mediaType, "application/json") {
		read = readWhole
	}
	err = read(response.Body, decoder, emit)
	completion, unfinished := decoder.Finish()
	completion.Usage = plausible(completion.Usage)
	switch reported, ok := errors.AsType[Reported](err); {
	case ok:
		return completion, e.fault(reported.kind(), reported.Error())
	case unfinished == nil && (err == nil || errors.Is(err, errCut)): // a cut after the end loses only the usage
		return completion, nil
	case err == nil:
		err = fmt.Errorf("%w (Content-Type %q)", unfinished, mediaType)
	}
	return completion, e.fault(chat.ErrModelUnavailable, err.Error())
}

func (e *Endpoint) fault(kind *chat.Error, cause string) *chat.ModelError {
	return &chat.ModelError{Public: kind, Cause: fmt.Sprintf("%.2000s", e.secrets.Replace(cause))}
}

// plausible keeps a server's nonsense from lowering or overflowing the day's spend.
func plausible(u chat.Usage) chat.Usage {
	const most = 1 << 32
	u.InputTokens, u.OutputTokens = min(max(u.InputTokens, 0), most), min(max(u.OutputTokens, 0), most)
	u.CacheReadTokens = min(max(u.CacheReadTokens, 0), u.InputTokens)
	u.CacheWriteTokens = min(max(u.CacheWriteTokens, 0), u.InputTokens-u.CacheReadTokens)
	return u
}
