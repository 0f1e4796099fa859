package connector

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

// HTTP is the client for platforms. It follows no redirect, which could take credentials elsewhere.
var HTTP = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// WithoutURL drops the address from a request's error, for an address that holds a secret.
func WithoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

// Self is who the bot is. It is asked when first needed, so that Parley starts while a platform is down.
type Self[T any] struct {
	Ask   func(context.Context) (*T, error)
	known atomic.Pointer[T]
}

// Get returns the answer, and asks again after a failure.
func (s *Self[T]) Get(ctx context.Context) (*T, error) {
	if known := s.known.Load(); known != nil {
		return known, nil
	}
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	answer, err := s.Ask(ctx)
	if err == nil {
		s.known.Store(answer)
	}
	return answer, err
}

// Strings returns, in order, the text under the given keys in a platform's nested message format.
func Strings(value gjson.Result, keys ...string) []string {
	const deepest = 16
	var (
		found []string
		walk  func(gjson.Result, int)
	)
	walk = func(parent gjson.Result, depth int) {
		for key, child := range parent.ForEach {
			if child.Type == gjson.JSON && depth < deepest {
				walk(child, depth+1)
			} else if child.Str != "" && slices.Contains(keys, key.Str) {
				found = append(found, child.Str)
			}
		}
	}
	walk(value, 0)
	return found
}
