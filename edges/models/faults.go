package models

import (
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/actors/chat"
)

// What a decoder finds wrong with a reply.
var (
	ErrNotJSON    = errors.New("an event is not valid JSON")
	ErrUnfinished = errors.New("the stream ended before the reply did")
	ErrTooMuch    = errors.New("the reply's tool calls or reasoning are too many or too large")
)

// Bounds on what a decoder keeps of one reply.
const (
	MaxParts     = 256
	MaxKeptBytes = 16 << 20
)

// Servers agree on no codes, so most failures are known by their wording.
var (
	tooLong = regexp.MustCompile(`(?i)context[_ ]length[_ ]exceeded|maximum (context|prompt|model) length|(prompt|input) (is )?too long|` +
		`exceed\w* (the )?(available |model'?s? )?context|(greater|longer) than the (model's )?context|input token count.*exceeds|` +
		`range of input length|reduce the length of the messages|exceeded model token limit|context size has been exceeded`)
	unpaid = regexp.MustCompile(`(?i)insufficient_quota|credit balance is too low|insufficient balance|arrearage|billing_error`)
	// Qwen calls its limit on tokens a minute insufficient_quota too.
	perMinute    = regexp.MustCompile(`(?i)allocated quota|#token-limit`)
	filtered     = regexp.MustCompile(`(?i)"content_filter"|content_policy_violation|data_?inspection_?failed|content exists risk|requires moderation`)
	badKey       = regexp.MustCompile(`(?i)api key not valid|pass a valid api key`) // Gemini's is a 400
	tooManyTools = regexp.MustCompile(`'tools': array too long`)
	retryDelay   = regexp.MustCompile(`"retryDelay":\s*"([\d.]+)s"`)
)

func kindOf(status int, text []byte) *chat.Error {
	switch {
	case status == http.StatusPaymentRequired || unpaid.Match(text) && !perMinute.Match(text):
		return chat.ErrModelQuota
	case status == http.StatusTooManyRequests:
		return chat.ErrModelRateLimited
	case status == http.StatusRequestEntityTooLarge || tooLong.Match(text):
		return chat.ErrContextTooLong
	case filtered.Match(text):
		return chat.ErrModelFiltered
	case status == http.StatusUnauthorized || status == http.StatusForbidden || badKey.Match(text):
		return chat.ErrModelAuth
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == http.StatusConflict:
		return chat.ErrModelUnavailable
	case status == http.StatusNotFound || status < http.StatusBadRequest:
		return chat.ErrModelNotFound
	case tooManyTools.Match(text):
		return chat.ErrModelRejected.Withf("the agent has more tools than the model server accepts")
	default:
		return chat.ErrModelRejected
	}
}

// Reported is an error that a server sent with a 200, as it was written.
type Reported string

func (r Reported) Error() string { return "the reply held an error: " + string(r) }

func (r Reported) kind() *chat.Error {
	status := int(gjson.Get(string(r), "code").Int())
	switch {
	case gjson.Get(string(r), "type").Str == "rate_limit_error":
		status = http.StatusTooManyRequests
	case status < http.StatusBadRequest:
		status = http.StatusBadGateway
	}
	return kindOf(status, []byte(r))
}

func retryAfter(header http.Header, text []byte) time.Duration {
	if wait := duration(header.Get("Retry-After-Ms"), time.Millisecond); wait > 0 {
		return wait
	}
	value := header.Get("Retry-After")
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	if match := retryDelay.FindSubmatch(text); value == "" && match != nil {
		value = string(match[1])
	}
	return duration(value, time.Second)
}

func duration(number string, unit time.Duration) time.Duration {
	if n, err := strconv.ParseFloat(number, 64); err == nil && n > 0 {
		return time.Duration(min(n*float64(unit), float64(24*time.Hour)))
	}
	return 0
}
