package api

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-chi/chi/v5"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/parley/parley/actors/chat"
)

const (
	defaultPageSize = 50
	maxPageSize     = 1000
)

// Path returns a part of the path, unescaped.
func Path(r *http.Request, name string) string {
	value := chi.URLParam(r, name)
	if r.URL.RawPath != "" { // chi matched the escaped form
		value, _ = url.PathUnescape(value)
	}
	return value
}

// PathID returns a part of the path that is a conversation's id.
func PathID(r *http.Request, name string) (int64, error) {
	id, ok := parseID(Path(r, name))
	if !ok {
		return 0, chat.ErrInvalid.Withf("a conversation id is a whole number from 1 to 2^53-1")
	}
	return id, nil
}

// Parent is the caller's span, from traceparent.
func Parent(r *http.Request) trace.SpanContext {
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header)))
}

// LastEventID returns the cursor that a client resumes from, or nil.
func LastEventID(r *http.Request) (*chat.Cursor, error) {
	id := r.Header.Get("Last-Event-Id")
	if id == "" {
		return nil, nil
	}
	cursor, err := chat.ParseCursor(id)
	return &cursor, err
}

// Query reads query parameters, and keeps the first mistake in Err.
type Query struct {
	values url.Values
	Err    error
}

// QueryOf returns the request's query.
func QueryOf(r *http.Request) *Query { return &Query{values: r.URL.Query()} }

func (q *Query) fail(format string, args ...any) {
	if q.Err == nil {
		q.Err = chat.ErrInvalid.Withf(format, args...)
	}
}

// Name returns a parameter that is an id or a code, or "".
func (q *Query) Name(key string) string {
	value := q.values.Get(key)
	if value != "" && !chat.ValidName(value) {
		q.fail("%s is too long or holds a control character", key)
		return ""
	}
	return value
}

// Number returns a parameter from least to most, or otherwise if it is absent.
func (q *Query) Number(key string, least, most, otherwise int64) int64 {
	if q.values.Get(key) == "" {
		return otherwise
	}
	n, err := strconv.ParseInt(q.values.Get(key), 10, 64)
	if err != nil || n < least || n > most {
		q.fail("%s must be a whole number from %d to %d", key, least, most)
		return otherwise
	}
	return n
}

// Page reads page and size.
func (q *Query) Page() chat.Page {
	return chat.Page{Number: int(q.Number("page", 1, 1<<20, 1)), Size: int(q.Number("size", 1, maxPageSize, defaultPageSize))}
}

// Messages reads afterSeq, beforeSeq and limit.
func (q *Query) Messages() chat.MessageQuery {
	query := chat.MessageQuery{BeforeSeq: q.Number("beforeSeq", 1, chat.MaxID, 0), Limit: int(q.Number("limit", 1, maxPageSize, 100))}
	if after := q.Number("afterSeq", 0, chat.MaxID, -1); after >= 0 {
		query.AfterSeq = &after
	}
	return query
}

// Period reads from and to. A date stands for its whole day in UTC.
func (q *Query) Period() chat.Period {
	return chat.Period{From: q.time("from", 0), To: q.time("to", 1)}
}

func (q *Query) time(key string, daysOn int) time.Time {
	text := q.values.Get(key)
	day, notDay := time.Parse(time.DateOnly, text)
	moment, notMoment := time.Parse(time.RFC3339, text)
	if notDay == nil {
		day = day.AddDate(0, 0, daysOn)
	} else if notMoment != nil && text != "" {
		q.fail("%s must be a date (2026-05-28) or a time (2026-05-28T09:00:00Z)", key)
	}
	return cmp.Or(day, moment)
}
