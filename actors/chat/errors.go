package chat

import (
	"errors"
	"fmt"
	"net/http"
)

// Error is a failure that is safe to show to a client.
type Error struct {
	Status    int      `json:"status,omitempty"`
	Code      string   `json:"code"`
	Message   string   `json:"message"`
	Retryable bool     `json:"retryable,omitempty"`
	Stored    *Message `json:"stored,omitempty"` // the message that a reused clientMsgId belongs to
}

func (e *Error) Error() string { return e.Message }

// Is compares codes, which survive a trip between nodes.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

// Withf returns the same kind of error with a message that names the cause.
func (e *Error) Withf(format string, args ...any) *Error {
	detailed := *e
	detailed.Message = fmt.Sprintf(format, args...)
	return &detailed
}

// Refusals of a request.
var (
	ErrInvalid      = &Error{Status: http.StatusBadRequest, Code: "invalid_request", Message: "the request is not valid"}
	ErrUnauthorized = &Error{Status: http.StatusUnauthorized, Code: "unauthorized", Message: "a valid bearer token is required"}
	ErrForbidden    = &Error{Status: http.StatusForbidden, Code: "forbidden", Message: "not allowed"}
	ErrNotFound     = &Error{Status: http.StatusNotFound, Code: "not_found", Message: "not found"}
	ErrUnknownAgent = &Error{Status: http.StatusNotFound, Code: "unknown_agent", Message: "no such agent"}
	ErrConflict     = &Error{Status: http.StatusConflict, Code: "conflict", Message: "the request conflicts with an earlier one"}
	ErrBusy         = &Error{Status: http.StatusConflict, Code: "conversation_busy", Message: "the conversation is running another turn", Retryable: true}
	ErrDeleted      = &Error{Status: http.StatusGone, Code: "conversation_deleted", Message: "the conversation was deleted"}
	ErrExpired      = &Error{Status: http.StatusGone, Code: "expired", Message: "the approval expired before anyone decided"}
	ErrPruned       = &Error{Status: http.StatusGone, Code: "cursor_expired", Message: "what follows the cursor is older than retention.messages; subscribe again without it"}
	ErrTooLarge     = &Error{Status: http.StatusRequestEntityTooLarge, Code: "too_large", Message: "the request is too large"}
	ErrLimit        = &Error{Status: http.StatusTooManyRequests, Code: "limit_exceeded", Message: "a limit was reached", Retryable: true}
	ErrInternal     = &Error{Status: http.StatusInternalServerError, Code: "internal", Message: "internal error"}
	ErrUnavailable  = &Error{Status: http.StatusServiceUnavailable, Code: "unavailable", Message: "the database is not available; try again", Retryable: true}
	ErrDraining     = &Error{Status: http.StatusServiceUnavailable, Code: "shutting_down", Message: "the server is shutting down; try again", Retryable: true}
	ErrMoved        = &Error{Status: http.StatusServiceUnavailable, Code: "moving", Message: "the conversation is moving to another node; try again", Retryable: true}
)

// Endings of a turn or a stream.
var (
	ErrCancelled   = &Error{Code: "cancelled", Message: "the turn was cancelled"}
	ErrTurnTimeout = &Error{Code: "turn_timeout", Message: "the turn ran longer than limits.turn_time"}
	ErrRounds      = &Error{Code: "too_many_rounds", Message: "the turn needed more model calls than limits.model_rounds"}
	ErrCrashLoop   = &Error{Code: "crashed", Message: "the turn was interrupted too many times", Retryable: true}
	ErrInterrupted = &Error{Code: "interrupted", Message: "the answer was interrupted and starts again; repeat the request to follow it", Retryable: true}
	ErrTooSlow     = &Error{Code: "too_slow", Message: "the client fell behind by more than limits.subscriber_bytes", Retryable: true}
	ErrRemoved     = &Error{Status: http.StatusForbidden, Code: "removed", Message: "you are no longer a member of the conversation"}
)

// Public returns the client's view of err: anything unforeseen is hidden.
func Public(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return ErrInternal
}
