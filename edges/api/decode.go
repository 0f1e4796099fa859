package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"regexp"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parley/parley/actors/chat"
)

// Decode reads a JSON body within the size limit. An empty body leaves into as it is.
func (c *Core) Decode(r *http.Request, into any) error {
	body, err := c.Body(r)
	if err != nil || len(body) == 0 {
		return err
	}
	return Unmarshal(body, into)
}

// Body reads a body within the size limit.
func (c *Core) Body(r *http.Request) ([]byte, error) {
	limit := int64(c.Limits.RequestBytes)
	tooLarge := func() error {
		return chat.ErrTooLarge.Withf("a request body is at most %d bytes (limits.request_bytes)", limit)
	}
	if r.ContentLength > limit {
		return nil, tooLarge()
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, limit+1))
	switch {
	case err != nil:
		return nil, chat.ErrInvalid.Withf("the request body did not arrive in full")
	case int64(len(body)) > limit:
		return nil, tooLarge()
	}
	return body, nil
}

// escapes matches each JSON escape that matters, and captures half of a surrogate pair that stands alone.
var escapes = regexp.MustCompile(`(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)`)

// Unmarshal parses a client's JSON. It refuses text that encoding/json would silently change.
func Unmarshal(body []byte, into any) error {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	if !utf8.Valid(body) {
		return chat.ErrInvalid.Withf("the JSON is not valid UTF-8")
	}
	if chat.TooDeep(body) {
		return chat.ErrInvalid.Withf("the JSON is nested more than %d levels deep", chat.MaxNesting)
	}
	if bytes.Contains(body, []byte(`\ud`)) || bytes.Contains(body, []byte(`\uD`)) {
		for _, match := range escapes.FindAllSubmatch(body, -1) {
			if match[1] != nil {
				return chat.ErrInvalid.Withf("the JSON holds %s, which is half of a surrogate pair", match[1])
			}
		}
	}
	err := json.Unmarshal(body, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "" {
			return chat.ErrInvalid.Withf("the JSON must be an object")
		}
		return chat.ErrInvalid.Withf("%s must be %s", mismatch.Field, describe(mismatch.Type))
	}
	if err != nil {
		return chat.ErrInvalid.Withf("the JSON is malformed: %v", err)
	}
	return nil
}

func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[ID]():
		return "a whole number from 1 to 2^53-1"
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Slice:
		return "an array"
	case kind == reflect.Struct || kind == reflect.Map:
		return "an object"
	default:
		return "a whole number"
	}
}

// ID is a conversation or message id: a number, or a string of digits.
type ID int64

// UnmarshalJSON implements json.Unmarshaler.
func (id *ID) UnmarshalJSON(raw []byte) error {
	if string(raw) == "null" {
		return nil
	}
	n, ok := parseID(string(bytes.Trim(raw, `"`)))
	if !ok {
		return &json.UnmarshalTypeError{Value: "id", Type: reflect.TypeFor[ID]()}
	}
	*id = ID(n)
	return nil
}

func parseID(text string) (int64, bool) {
	n, err := strconv.ParseUint(text, 10, 53)
	return int64(n), err == nil && n > 0
}

// ReadDeadline gives a request's body a limited time to arrive. Streams and sockets are not affected.
func ReadDeadline(limit time.Duration) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Body != http.NoBody {
				// net/http lifts the deadline when it has read the body.
				_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(limit))
			}
			next.ServeHTTP(w, r)
		})
	}
}
