package chat

import (
	"encoding/json"
	"hash/fnv"
	"strconv"
	"time"
)

const (
	// FirstServerID is where the server's own ids begin. Callers choose those below it.
	FirstServerID = 1 << 40
	// MaxID keeps ids exact in JavaScript.
	MaxID = 1<<53 - 1
	// Shards is the number of slices that conversations are spread over.
	Shards = 256
)

// Key names a conversation.
type Key struct {
	Tenant string `json:"tenant"`
	ID     int64  `json:"id"`
}

// Shard is the slice that the conversation belongs to. It is part of the storage format.
func (k Key) Shard() int {
	hash := fnv.New32a()
	_, _ = hash.Write(strconv.AppendInt(append([]byte(k.Tenant), 0), k.ID, 10))
	sum := hash.Sum32()
	return int((sum ^ sum>>16) % Shards)
}

// The types of conversation.
const (
	TypeBot   = "bot"
	TypeGroup = "group"
	// TypeCall holds one direct call of a tool. It is in nobody's list.
	TypeCall = "call"
)

// Conversation is a conversation's settings. A change makes a new value.
type Conversation struct {
	Key Key `json:"key"`
	// Ref is the storage key. It grows with time, so live conversations share index pages.
	Ref       int64     `json:"ref"`
	Type      string    `json:"type"`
	Name      string    `json:"name,omitempty"`
	Owner     string    `json:"owner"`
	Agents    []string  `json:"agents,omitempty"`
	Rules     []Rule    `json:"rules,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	Deleted   bool      `json:"deleted,omitempty"`
	// QuietUntil holds, by rule id, when a cooldown ends.
	QuietUntil map[string]time.Time `json:"quietUntil,omitempty"`
}

// Rule answers group messages that mention nobody.
type Rule struct {
	ID string `json:"id"`
	// When is the condition. The edge that matches messages owns its form.
	When     json.RawMessage `json:"when"`
	Agent    string          `json:"agent"`
	Tools    []string        `json:"tools,omitempty"`
	Cooldown time.Duration   `json:"cooldown,omitempty"`
	RunAs    Principal       `json:"runAs"`
}

// Who sent a message.
const (
	SenderUser      = "user"
	SenderAssistant = "assistant"
)

// Posted is what makes an entry a message. Its text is the entry's.
type Posted struct {
	ID          int64    `json:"id"`
	Seq         int64    `json:"seq"`
	Sender      string   `json:"sender"`
	SenderID    string   `json:"senderId"` // a user id or an agent code
	SenderName  string   `json:"senderName,omitempty"`
	ClientMsgID string   `json:"clientMsgId,omitempty"`
	ReplyToID   int64    `json:"replyToId,omitempty"`
	Category    string   `json:"category,omitempty"`
	Mentions    []string `json:"mentions,omitempty"`
}

// Message is a message as clients see it.
type Message struct {
	Posted
	Content   string    `json:"content"`
	RunID     string    `json:"runId,omitempty"`
	RunStatus Status    `json:"runStatus,omitempty"` // on an answer: how its turn ended
	CreatedAt time.Time `json:"createdAt"`
}

// Listing is one line of a user's list of conversations.
type Listing struct {
	Conversation *Conversation
	LastSeq      int64
	ReadSeq      int64
	Unread       int
	LastMessage  *Message
	UpdatedAt    time.Time
}
