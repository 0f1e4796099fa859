package chat

import "time"

// Limits bounds everything that a client or a model can make grow.
type Limits struct {
	RequestBytes     int           `yaml:"request_bytes"`
	ToolResultBytes  int           `yaml:"tool_result_bytes"`
	ReplyBytes       int           `yaml:"reply_bytes"`
	KeyBytes         int           `yaml:"key_bytes"`
	QueuedTurns      int           `yaml:"queued_turns"`
	PausedTurns      int           `yaml:"paused_turns"`
	RunningTurns     int           `yaml:"running_turns"`
	UserTurns        int           `yaml:"user_turns"`
	ModelRounds      int           `yaml:"model_rounds"`
	TurnTime         time.Duration `yaml:"turn_time"`
	ModelSilence     time.Duration `yaml:"model_silence"`
	GroupMembers     int           `yaml:"group_members"`
	Subscriptions    int           `yaml:"subscriptions"`
	SubscriberBytes  int           `yaml:"subscriber_bytes"`
	ClientTimeout    time.Duration `yaml:"client_timeout"`
	Heartbeat        time.Duration `yaml:"heartbeat"`
	IdleConversation time.Duration `yaml:"idle_conversation"`
	ShutdownGrace    time.Duration `yaml:"shutdown_grace"`
}

// DefaultLimits are the limits of a config that sets none.
func DefaultLimits() Limits {
	return Limits{
		RequestBytes:     1 << 20,
		ToolResultBytes:  1 << 20,
		ReplyBytes:       1 << 20,
		KeyBytes:         255,
		QueuedTurns:      64,
		PausedTurns:      1_000,
		RunningTurns:     10_000,
		UserTurns:        100,
		ModelRounds:      20,
		TurnTime:         15 * time.Minute,
		ModelSilence:     2 * time.Minute,
		GroupMembers:     20_000,
		Subscriptions:    1_000,
		SubscriberBytes:  4 << 20,
		ClientTimeout:    30 * time.Second,
		Heartbeat:        15 * time.Second,
		IdleConversation: 30 * time.Second,
		ShutdownGrace:    25 * time.Second,
	}
}
