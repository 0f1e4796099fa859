// Package connector is what the Slack, Feishu and Telegram connectors share:
// who a sender is, what starts a turn, and how answers and gates get back.
//
// An event is stored, then acknowledged, then worked on. Whatever must arrive
// is a parcel in the outbox, in order within its conversation. The answer that
// grows meanwhile is only a preview, and may be dropped.
package connector

import (
	"context"
	"net/http"
	"time"
)

// Platform is one bot account on one chat service.
//
// A failed call returns outbox.Later if the service asked to wait, and wraps
// outbox.ErrUndeliverable if it refused for good.
type Platform interface {
	// Check tries the credentials.
	Check(context.Context) error
	// Listen holds a connection that needs no public URL until it fails or ctx is done.
	Listen(context.Context, Inbox) error
	// Webhook verifies and handles one request, and returns the JSON to answer with.
	Webhook(ctx context.Context, header http.Header, body []byte, inbox Inbox) (reply any, err error)

	Pace() Pace
	// Fits reports whether the text can be one message, which may be edited later if editable is set.
	Fits(text Text, editable bool) bool
	Post(context.Context, Place, Outgoing) (Posted, error)
	Edit(context.Context, Posted, Outgoing) error
}

// Inbox takes a platform's events. An error means that the event is not stored and must not be acknowledged.
type Inbox interface {
	Message(context.Context, Message) error
	Click(context.Context, Click) error
}

// Message is something that was said where the bot can hear it.
type Message struct {
	// ID is the same in every delivery, and unique in its chat.
	ID string
	// Place is where the answer goes.
	Place Place
	// Sender is the platform's id of a person or a bot. Alias is another that a rule may know them by.
	Sender, Alias, SenderName string
	// Text is empty for a kind of message that cannot be read. The bot's own mention is taken out.
	Text string

	Bot       bool // the sender is another bot
	Mentioned bool
	Reply     bool // it answers an earlier message
	Private   bool // it is in a DM between several people, where rules do not apply
}

// Click is a press of a gate's button.
type Click struct {
	ID, Sender, ApprovalID string
	Confirmed              bool
}

// Place is a chat, or a thread in one.
type Place struct {
	Chat   string `json:"chat,omitempty"`
	Thread string `json:"thread,omitempty"`
	// ReplyTo is the message to quote, where there are no threads.
	ReplyTo string `json:"replyTo,omitempty"`
	// Person is set for a DM, in which case Chat may be unknown.
	Person string `json:"person,omitempty"`
}

// Outgoing is one message from the bot.
type Outgoing struct {
	Text Text
	// ApprovalID adds the buttons that decide that gate.
	ApprovalID string
	// Key is the same whenever this message is posted again, for a platform that can drop repeats.
	Key string
}

// Posted is what a platform needs to find a message again.
type Posted struct {
	Chat string `json:"chat,omitempty"`
	ID   string `json:"id"`
}

// Pace is the least time between two posts or edits.
type Pace struct {
	Direct, Group time.Duration // in one chat
	Edits, All    time.Duration // over all chats
}
