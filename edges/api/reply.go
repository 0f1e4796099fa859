// Package api is what the HTTP edges share: the reply envelope, request decoding and event streams.
package api

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/parley/parley/actors"
	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/directory"
)

// Core is all that an edge may use of Parley. Only Turns can change a conversation.
type Core struct {
	Turns     *actors.Turns
	Store     chat.Reader
	Agents    *chat.Agents
	Directory *directory.Directory
	Limits    chat.Limits
	Log       *slog.Logger
}

type envelope struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data"`
}

// List is one page of a longer list.
type List[T any] struct {
	Items []T `json:"items"`
	Total int `json:"total"`
	Page  int `json:"page"`
	Size  int `json:"size"`
}

// ListOf builds a page from records.
func ListOf[From, To any](records []From, total int, page chat.Page, view func(From) To) List[To] {
	items := make([]To, len(records))
	for i, record := range records {
		items[i] = view(record)
	}
	return List[To]{Items: items, Total: total, Page: page.Number, Size: page.Size}
}

type callerKey struct{}

// WithCaller attaches the authenticated principal.
func WithCaller(ctx context.Context, p *chat.Principal) context.Context {
	return context.WithValue(ctx, callerKey{}, p)
}

// Caller is the principal of a request under /api.
func Caller(r *http.Request) *chat.Principal { return r.Context().Value(callerKey{}).(*chat.Principal) }

// JSON makes a handler of a function that returns a reply's data.
func (c *Core) JSON(answer func(*http.Request) (any, error)) http.HandlerFunc {
	return c.Handle(func(w http.ResponseWriter, r *http.Request) error {
		data, err := answer(r)
		if err == nil {
			Reply(patient{w, c.Limits.ClientTimeout}, http.StatusOK, data)
		}
		return err
	})
}

// patient gives a client the timeout for each piece of a reply, so a large one is cut only if the client stops reading.
type patient struct {
	http.ResponseWriter
	timeout time.Duration
}

func (p patient) Write(body []byte) (written int, err error) {
	for piece := range slices.Chunk(body, 256<<10) {
		_ = http.NewResponseController(p.ResponseWriter).SetWriteDeadline(time.Now().Add(p.timeout)) // every connection supports it
		n, err := p.ResponseWriter.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// Handle makes a handler of a function that returns an error only before it has written anything.
func (c *Core) Handle(serve func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := serve(w, r); err != nil {
			if chat.Public(err) == chat.ErrInternal && r.Context().Err() == nil {
				c.Log.Error("a request failed", "method", r.Method, "path", r.URL.Path, "error", err)
			}
			Fail(w, err)
		}
	}
}

// Reply writes a success.
func Reply(w http.ResponseWriter, status int, data any) {
	write(w, status, envelope{Code: "0", Message: "OK", Data: data})
}

// Fail writes a failure, hiding any error that is not meant for clients.
func Fail(w http.ResponseWriter, err error) {
	failure := chat.Public(err)
	body, status := envelope{Code: failure.Code, Message: failure.Message}, failure.Status
	if failure.Stored != nil {
		body.Data = failure.Stored
	}
	switch status {
	case 0:
		status = http.StatusInternalServerError
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	write(w, status, body)
}

func write(w http.ResponseWriter, status int, body envelope) {
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has left
}
