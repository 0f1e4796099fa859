package chat

// Requests, replies and updates cross between nodes as MessagePack arrays of their exported fields.
// The codec is generated, since one that reflects takes four times as long, a twentieth of a cluster's CPU.
// So that nodes of two versions can talk during an upgrade, add a field only at the end of its
// struct, and never remove one. Then run `go generate ./actors/...`. Tests in cluster check both.

//go:generate go run github.com/tinylib/msgp@v1.6.5 -file . -o wire_gen.go -io=false -tests=false

//msgp:timezone utc
//msgp:replace json.RawMessage with:[]byte
//msgp:vartuple Approval Call Cancel Conversation Create Decide Dispatch Draft Edit End Entry Error Input Key Look Message ModelCall
//msgp:vartuple Post Posted Presence Principal Reply Request Result Rule Run Sidebar Snapshot Trace Turn TurnStarted Update Usage

// These stay on their node.
//
//msgp:ignore Agent Agents Announcer ApprovalDecided Audit AuditQuery Change Clearance ClusterStatus Completion ConfirmRequired
//msgp:ignore ConversationQuery Cursor Done EntryQuery Epochs Event Failure FixedTools Invocation Latencies Limits Listing
//msgp:ignore MessageQuery Model ModelError NodeStatus Notice Observer Output Page Parcel Period Piece Policy Price Prompt
//msgp:ignore PromptMessage Provider RawCall Reader Reset ResultContract Router RunQuery Sink Spend Stats StatsQuery Store Stored
//msgp:ignore Table Text Tool ToolOffer ToolResult ToolSource ToolStart UsageQuery User Warning
