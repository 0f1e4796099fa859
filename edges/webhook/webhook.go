// Package webhook tells a URL about turns and approvals, signed to the Standard Webhooks rules.
package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/outbox"
)

const (
	timeout = 20 * time.Second
	// minSecret is the length in base64 of the standard's smallest key, 24 bytes.
	minSecret    = 32
	secretPrefix = "whsec_"
)

// Events is every type of event.
var Events = []string{chat.TurnCompleted, chat.TurnFailed, chat.ApprovalRequested, chat.ApprovalClosed}

// NewSigner reads a secret as the receiver's library will: as base64, after any whsec_. Other text is the key itself.
func NewSigner(secret string) (*standard.Webhook, error) {
	key, prefixed := strings.CutPrefix(secret, secretPrefix)
	signer, err := standard.NewWebhook(secret)
	switch {
	case len(key) < minSecret:
		return nil, fmt.Errorf("must be at least %d characters, besides %s; `openssl rand -base64 32` makes one", minSecret, secretPrefix)
	case err != nil && prefixed:
		return nil, errors.New("must be base64 after " + secretPrefix)
	case err != nil:
		return standard.NewWebhookRaw([]byte(secret))
	}
	return signer, nil
}

// Hook is one receiver.
type Hook struct {
	url, tenant, destination string
	events                   []string
	signer                   *standard.Webhook
	transport                *http.Transport
}

// New returns the hook for a tenant's events.
func New(url, secret, tenant string, events []string) (*Hook, error) {
	signer, err := NewSigner(secret)
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = outbox.AtOnce
	return &Hook{
		url: url, tenant: tenant, events: events, signer: signer, transport: transport,
		destination: "webhook:" + chat.Digest(tenant + "\n" + url)[:16],
	}, err
}

// Destination names the hook in the outbox and the log. It outlasts a new secret or a reordered config, and hides the URL.
func (h *Hook) Destination() string { return h.destination }

// Close drops idle connections.
func (h *Hook) Close() { h.transport.CloseIdleConnections() }

type payload struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      data      `json:"data"`
}

// data holds no text and no tool input: a receiver is not a member of the conversation.
type data struct {
	RunID          string          `json:"runId"`
	ConversationID int64           `json:"conversationId"`
	ClientMsgID    string          `json:"clientMsgId"`
	RunStatus      chat.Status     `json:"runStatus"`
	Metadata       json.RawMessage `json:"metadata"`
	ErrorCode      string          `json:"errorCode,omitempty"`
	Retryable      bool            `json:"retryable,omitempty"`
	OutcomeUnknown bool            `json:"outcomeUnknown,omitempty"`

	PendingTurnID  string    `json:"pendingTurnId,omitempty"`
	ToolName       string    `json:"toolName,omitempty"`
	ExpiresAt      time.Time `json:"expiresAt,omitzero"`
	ApprovalStatus string    `json:"approvalStatus,omitempty"`
	DecidedBy      string    `json:"decidedBy,omitempty"`
}

// Announce is a chat.Announcer.
func (h *Hook) Announce(notice chat.Notice) []chat.Parcel {
	run := notice.Run
	if run.Key.Tenant != h.tenant || !slices.Contains(h.events, notice.Type) {
		return nil
	}
	d := data{
		RunID: run.ID, ConversationID: run.Key.ID, ClientMsgID: run.ClientMsgID, RunStatus: run.Status,
		Metadata: run.Metadata, OutcomeUnknown: run.OutcomeUnknown,
	}
	if run.Error != nil {
		d.ErrorCode, d.Retryable = run.Error.Code, run.Error.Retryable
	}
	if a := notice.Approval; a != nil {
		d.PendingTurnID, d.ToolName, d.ExpiresAt, d.ApprovalStatus, d.DecidedBy = a.ID, a.Call.Name, a.ExpiresAt, a.State, a.DecidedBy
	}
	body, _ := json.Marshal(payload{notice.Type, notice.Entry.At, d}) // metadata was parsed as JSON
	return []chat.Parcel{{Destination: h.destination, Body: body}}
}

// Deliver is an outbox.Courier. It follows no redirect, and its errors leave out the URL, which may hold a secret.
func (h *Hook) Deliver(ctx context.Context, parcel *chat.Parcel) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := h.request(ctx, parcel)
	if err != nil {
		return outbox.ErrUndeliverable
	}
	response, err := h.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	_, _ = io.CopyN(io.Discard, response.Body, 4096) // so that the connection can be used again

	refusal := fmt.Errorf("the receiver answered HTTP %d", response.StatusCode)
	switch seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 20); {
	case response.StatusCode/100 == 2:
		return nil
	case response.StatusCode == http.StatusGone:
		return fmt.Errorf("%w: %w", outbox.ErrUndeliverable, refusal)
	case seconds > 0:
		return fmt.Errorf("%w: %w", refusal, outbox.Later{Wait: time.Duration(seconds) * time.Second})
	default:
		return refusal
	}
}

func (h *Hook) request(ctx context.Context, parcel *chat.Parcel) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.url, bytes.NewReader(parcel.Body))
	if err != nil {
		return nil, err
	}
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	id, now := "msg_"+parcel.ID, time.Now()
	signature, err := h.signer.Sign(id, now, parcel.Body)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Parley")
	request.Header.Set(standard.HeaderWebhookID, id)
	request.Header.Set(standard.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standard.HeaderWebhookSignature, signature)
	return request, err
}
