# The HTTP API. openapi.go serves this as OpenAPI 3.1, after writing out these short forms:
#
#   a schema      string, integer, number, boolean, object, any, time or a name under schemas; Name[] for an array,
#                 Name|null if it may be null; or JSON Schema, in which `fields` and `page` may stand for an object
#   fields        properties, each required unless its name ends in ?
#   page          one page of a list of the schema
#   an operation  `body` is its JSON request, `data` the data of its 200 envelope, and `with` names its parameters
#                 other than the path's; every operation can also answer with a Failure

info:
  title: Parley
  description: >-
    Conversations with AI agents, with durable turns and approval gates. A JSON reply is {code, message, data}, where code is "0"
    for a success. Unknown request fields are ignored. Conversation and message ids are also accepted as strings of digits.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers: [{url: /}]
security: [{token: []}]

components:
  securitySchemes:
    token: {type: http, scheme: bearer, bearerFormat: JWT}

  parameters:
    X-On-Behalf-Of: {in: header, schema: string, description: Act as this directory user. Needs acp.user.impersonate.}
    Idempotency-Key: {in: header, schema: string, description: Stands for clientMsgId.}
    Last-Event-ID: {in: header, schema: string, description: Resume after the event with this id.}
    Prefer: {in: header, schema: {type: string, enum: [respond-async]}, description: Answer 202 and send no stream.}
    page: {in: query, schema: {type: integer, minimum: 1, default: 1}}
    size: {in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
    limit: {in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    after: {in: query, schema: string, description: The last pendingTurnId of the page before.}
    afterSeq: {in: query, schema: integer}
    beforeSeq: {in: query, schema: integer}
    from: {in: query, schema: string, description: A date in UTC or an RFC 3339 time.}
    to: {in: query, schema: string, description: "A date, which is included, or a time, which is not."}
    stepMinutes: {in: query, schema: {type: integer, default: 60}}
    type: {in: query, schema: ConversationType}
    status: {in: query, schema: RunStatus}
    source: {in: query, schema: string}
    action: {in: query, schema: string}
    agentCode: {in: query, schema: string}
    model: {in: query, schema: string}
    runId: {in: query, schema: string}
    userId: {in: query, schema: string}
    conversationId: {in: query, schema: Id}

  schemas:
    Id: {type: integer, format: int64, minimum: 1, maximum: 9007199254740991}
    RunStatus: {type: string, enum: [queued, running, pending, success, denied, expired, cancelled, failed]}
    ApprovalStatus: {type: string, enum: [pending, approved, denied, expired, cancelled]}
    ConversationType: {type: string, enum: [bot, group]}
    OnBusy: {type: string, enum: [queue, reject, interrupt]}
    Failure:
      description: code is a stable word. When a clientMsgId is reused for another message, data is the stored one.
      fields: {code: string, message: string, data: Message|null}
    Usage:
      description: costUsd is null for a model that has no price.
      fields: &usage {inputTokens: integer, outputTokens: integer, cacheReadTokens?: integer, cacheWriteTokens?: integer, costUsd: number|null}
    Message:
      fields:
        id: Id
        seq: integer
        sender: {type: string, enum: [user, assistant, system]}
        senderId: string
        senderName?: string
        content: string
        createdAt: time
        clientMsgId?: string
        replyToId?: Id
        category?: string
        mentions?: string[]
        runId?: string
        runStatus?: RunStatus
    Conversation:
      fields:
        conversationId: Id
        type: ConversationType
        name: string
        ownerId: string
        agentCodes: string[]
        lastSeq: integer
        readSeq: integer
        unreadCount: integer
        lastMessage: Message|null
        createdAt: time
        updatedAt: time
    Member:
      fields: {userId: string, name?: string, role: {type: string, enum: [owner, member]}}
    Rule:
      fields:
        when:
          description: Every part that is set must hold.
          fields: {keyword?: string, regex?: string, category?: string, always?: boolean, from?: {type: [string, array], items: string}}
        agentCode?: string
        tools?: string[]
        cooldown?: {type: [string, number], description: "A duration such as 5m, or seconds."}
        runAs?: string
    Rules:
      fields: {rules: "Rule[]"}
    Gate:
      fields: &gate
        pendingTurnId: string
        toolId: string
        toolName: string
        description: string
        input?: object
        risk: {type: string, enum: [read, write, destructive]}
        expiresAt: time
    Approval:
      fields:
        <<: *gate
        status: ApprovalStatus
        runId: string
        conversationId: Id
        agentCode: string
        userId: string
        approvers?: {type: string, description: The permission that a second person must hold.}
        createdAt: time
        decidedBy?: string
        decidedAt?: time
        reason?: string
        editedInput?: object
    Accepted:
      fields: {runId: string, conversationId: Id, messageId: Id, runStatus: RunStatus, duplicate: boolean}
    RunState:
      fields:
        <<: &outcome
          runId: string
          runStatus: RunStatus
          conversationId: Id
          outcomeUnknown?: {type: boolean, description: A tool may have acted without its result being known.}
          error?: string
          errorCode?: string
          retryable?: boolean
        content: string
        pendingTurnId?: string
        metadata?: any
    Run:
      fields:
        <<: [*outcome, *usage]
        source: {type: string, enum: [acp, im_dm, im_group, im_rule, agui, aisdk, mcp]}
        agentCode: string
        model: string
        userId: string
        caller: string
        traceId: string
        durationMs: integer|null
        createdAt: time
        completedAt: time|null
        clientMsgId?: string
        metadata?: any
    RunRecord:
      fields:
        run: Run
        traceId: string
        messages: Message[]
        prompt: Prompt|null
        toolCalls: ToolCall[]
        approvals: Approval[]
        audit: Audit[]
        spans: Span[]
    Prompt:
      fields:
        system: string
        messages:
          type: array
          items:
            fields: {role: string, content: string, calls?: "object[]", callId?: string, failed?: boolean}
    ToolCall:
      fields: {toolId: string, toolName: string, status: string, input: any, result: object|null, success: boolean, outcomeUnknown?: boolean, durationMs: integer}
    Span:
      fields: {spanId: string, parentSpanId: string, name: string, status: string, attributes: object, startTime: time, endTime: time, durationMs: number}
    Audit:
      fields:
        action: string
        source: string
        caller: string
        userId: string
        agentCode: string
        model: string
        traceId: string
        runId: string
        conversationId?: Id
        at: time
        detail: any
    Spend:
      fields: {<<: *usage, day: {type: string, format: date}, agentCode: string, model: string, userId: string, modelCalls: integer}
    RunStats:
      fields: {<<: *usage, at: time, turns: integer, failed: integer, p50Ms: integer|null, p95Ms: integer|null}
    Identities: {type: object, description: "By chat platform, the user's id there.", additionalProperties: {type: string}}
    User:
      fields: {tenant: string, id: string, name: string, roles: "string[]", permissions: "string[]", identities: Identities, disabled: boolean}
    Node:
      fields:
        id: string
        address?: string
        version: string
        startedAt: time
        state: {type: string, enum: [active, leaving, isolated, no_database]}
        reachable: boolean
        settled: boolean
        shards: integer[]
        finishing: integer[]
    Events:
      description: Server-sent events. Each has one of these names, and the property's JSON as its data. The last is done or error.
      fields:
        chunk?: {fields: {content: string}}
        thinking?: {fields: {content: string}}
        tool_start?: {fields: {toolId: string, toolName: string, input?: object}}
        tool_result?: {fields: {toolId: string, result?: object, success: boolean}}
        result_contract?:
          fields:
            toolId: string
            outputType: string
            renderHint: string
            textSummary: string
            table?: {fields: {columns: "string[]", rows: "object[]"}}
            data?: object
        confirm_required?: Gate
        warning?: {fields: {warnings: "string[]"}}
        reset?: {description: Drop this many trailing code points of text., fields: {discard: integer}}
        done?: {fields: {content: string, traceId: string, runId: string, conversationId: Id, status: RunStatus, usage: Usage, outcomeUnknown?: boolean}}
        error?: {fields: {error: string, code: string, retryable: boolean, traceId: string, runId: string, outcomeUnknown?: boolean}}
    Notice:
      fields:
        type: {type: string, enum: [turn.completed, turn.failed, approval.requested, approval.decided]}
        timestamp: time
        data:
          fields:
            runId: string
            conversationId: Id
            clientMsgId: string
            runStatus: RunStatus
            metadata: any
            errorCode?: string
            retryable?: boolean
            outcomeUnknown?: boolean
            pendingTurnId?: string
            toolName?: string
            expiresAt?: time
            approvalStatus?: ApprovalStatus
            decidedBy?: string

paths:
  /api/ai/aurabot/chat/stream:
    post:
      operationId: startTurn
      summary: Send a message and stream its turn
      description: With the same clientMsgId, a repeat follows, replays or retries the first run.
      tags: &acp [ACP]
      with: [Idempotency-Key, Last-Event-ID, Prefer]
      body:
        fields: {message: string, agentCode?: string, conversationId?: Id, sessionId?: string, clientMsgId?: string, pageContext?: any, metadata?: any, onBusy?: OnBusy}
      responses:
        "200": &events
          description: The run's events.
          headers: &ids {X-Run-Id: {schema: string}, X-Conversation-Id: {schema: Id}, X-Message-Id: {schema: Id}}
          content: {text/event-stream: {schema: Events}}
        "202": &accepted {description: "Stored, with Prefer: respond-async.", headers: *ids, data: Accepted}
  /api/ai/aurabot/execute:
    post:
      operationId: decide
      summary: Approve or deny a gate, and stream the rest of its run
      tags: *acp
      with: [Last-Event-ID, Prefer]
      body: {fields: {pendingTurnId: string, confirmed: boolean, toolId?: string, input?: object, reason?: string}}
      responses: {"200": *events, "202": *accepted}
  /api/ai/aurabot/runs/{runId}:
    get: {operationId: getRun, summary: "A run's status and text", tags: *acp, data: RunState}
  /api/ai/aurabot/runs/{runId}/stream:
    get: {operationId: followRun, summary: Stream a run from its start or a cursor, tags: *acp, with: [Last-Event-ID], responses: {"200": *events}}
  /api/ai/aurabot/runs/{runId}/cancel:
    post: {operationId: cancelRun, summary: "Stop a queued, running or paused turn", tags: *acp, data: {fields: {runId: string, runStatus: RunStatus}}}
  /api/ai/aurabot/approvals:
    get: {operationId: listApprovals, summary: Open gates that the caller may decide, tags: *acp, with: [after, limit], data: {fields: {items: "Approval[]"}}}
  /api/ai/aurabot/approvals/{pendingTurnId}:
    get: {operationId: getApproval, summary: A gate and its state, tags: *acp, data: Approval}
  /api/ai/aurabot/agents:
    get:
      operationId: listAgents
      summary: Agents that the caller may use
      tags: *acp
      data: {fields: {items: {type: array, items: {fields: {agentCode: string, name: string, default: boolean}}}}}
  /api/ai/aurabot/conversations:
    get: {operationId: listBotConversations, summary: "The caller's bot conversations", tags: *acp, with: [page, size], data: {page: Conversation}}
    post:
      operationId: openDirectConversation
      summary: Get or create the caller's standing conversation with an agent
      tags: *acp
      body: {fields: {agentCode?: string}}
      data: {fields: {conversationId: Id, agentCode: string}}
  /api/ai/aurabot/conversations/{id}/messages:
    get: {operationId: listBotMessages, summary: "Messages, oldest first", tags: *acp, with: [afterSeq, beforeSeq, limit], data: "Message[]"}

  /api/im/conversations:
    get: {operationId: listConversations, summary: "The caller's conversations", tags: &im [Conversations], with: [type, page, size], data: {page: Conversation}}
    post:
      operationId: createConversation
      summary: Create a conversation that the caller owns
      tags: *im
      body: {fields: {type: ConversationType, name?: string, memberIds?: "string[]", agentCodes?: "string[]"}}
      data: Conversation
  /api/im/conversations/{id}:
    get: {operationId: getConversation, summary: One conversation, tags: *im, data: Conversation}
    patch: {operationId: renameConversation, summary: Rename it, tags: *im, body: {fields: {name: string}}, data: Conversation}
    delete: {operationId: deleteConversation, summary: Cancel its runs and erase its messages, tags: *im, data: {fields: {conversationId: Id, deleted: boolean}}}
  /api/im/conversations/{id}/members:
    get: {operationId: listMembers, summary: Its members, tags: *im, with: [page, size], data: {page: Member}}
    post: {operationId: addMembers, summary: Add members, tags: *im, body: {fields: {memberIds: "string[]"}}, data: {page: Member}}
  /api/im/conversations/{id}/members/{userId}:
    delete: {operationId: removeMember, summary: Remove a member or leave, tags: *im, data: {fields: {conversationId: Id, userId: string, removed: boolean}}}
  /api/im/conversations/{id}/messages:
    get: {operationId: listMessages, summary: "Messages, oldest first", tags: *im, with: [afterSeq, beforeSeq, limit], data: "Message[]"}
    post:
      operationId: sendMessage
      summary: Store a message and start any turn that it asks for
      tags: *im
      with: [Idempotency-Key]
      body:
        fields: {content: string, clientMsgId?: string, mentions?: "string[]", replyToId?: Id, category?: string, onBusy?: OnBusy, pageContext?: any, metadata?: any}
      data: {fields: {conversationId: Id, clientMsgId: string, messageId: Id, seq: integer, runId?: string, duplicate: boolean}}
  /api/im/conversations/{id}/read:
    post: {operationId: markRead, summary: Move the read mark forward, tags: *im, body: {fields: {seq: integer}}, data: Conversation}
  /api/im/conversations/{id}/rules:
    get: {operationId: getRules, summary: "The owner's auto-reply rules", tags: *im, data: Rules}
    put: {operationId: setRules, summary: Replace the rules, tags: *im, body: Rules, data: Rules}
  /api/im/ws:
    get:
      operationId: openSocket
      summary: Open a WebSocket
      description: A browser sends its token in the subprotocols parley and bearer.<JWT>.
      tags: *im
      responses: {"101": {description: "One JSON object a frame: {type, requestId?, id?, data}."}}

  /api/agui/{agentCode}:
    post:
      operationId: runAgui
      summary: Run a turn or answer an interrupt, in AG-UI 1.0
      tags: &protocols [Other protocols]
      body:
        description: A RunAgentInput. Of its messages, only the user's last is used.
        fields:
          threadId: string
          runId?: string
          messages?: object[]
          context?: object[]
          resume?:
            type: array
            items:
              fields:
                interruptId: string
                status: {type: string, enum: [resolved, cancelled]}
                payload?: {fields: {approved: boolean, reason?: string, editedArgs?: object}}
      responses: {"200": {description: AG-UI events., headers: *ids, content: &stream {text/event-stream: {schema: string}}}}
  /api/aisdk/{agentCode}:
    post:
      operationId: runAiSdk
      summary: Run a turn or answer an approval, for the Vercel AI SDK
      tags: *protocols
      body:
        description: Of the messages, only the new one or an answered approval is used.
        fields: {id: string, messages?: "object[]", message?: object, trigger?: string, messageId?: string, pageContext?: any, metadata?: any}
      responses: {"200": &chunks {description: A UI message stream., headers: *ids, content: *stream}}
  /api/aisdk/{agentCode}/{chatId}/stream:
    get:
      operationId: resumeAiSdk
      summary: Replay a chat's open turn from its start
      tags: *protocols
      responses: {"200": *chunks, "204": {description: The chat has no open turn.}}
  /api/mcp:
    post:
      operationId: callMcp
      summary: The caller's tools, as an MCP server over streamable HTTP
      description: Accept must list application/json and text/event-stream. A message that breaks the protocol is refused in MCP's own form.
      tags: *protocols
      body: {fields: {jsonrpc: {type: string, const: "2.0"}, id?: {type: [string, integer]}, method: string, params?: object}}
      responses: {"200": {description: The JSON-RPC response., content: *stream}, "202": {description: A notification was taken.}}
  /channels/{name}/events:
    post:
      operationId: receiveChannelEvent
      summary: Events from Slack, Feishu or Telegram, for a channel in webhook mode
      description: The platform's signature stands in for a token. The request and the reply are in the platform's own form.
      tags: *protocols
      security: []
      body: object
      responses: {"200": {description: Stored. The body is empty unless the platform expects one., content: {application/json: {schema: object}}}}

  /api/admin/agent-runs:
    get:
      operationId: listRuns
      summary: The tenant's runs
      <<: &runAdmin {tags: [Administration], description: Needs acp.agent_run.admin.}
      with: [status, agentCode, source, conversationId, userId, from, to, page, size]
      data: {page: Run}
  /api/admin/agent-runs/{runId}:
    get: {<<: *runAdmin, operationId: getRunRecord, summary: Everything about a run, data: RunRecord}
  /api/admin/run-stats:
    get:
      <<: *runAdmin
      operationId: getRunStats
      summary: Turns, latency and cost over time
      with: [agentCode, source, from, to, stepMinutes]
      data: {fields: {stepMinutes: integer, items: "RunStats[]", totals: RunStats}}
  /api/admin/audit:
    get: {<<: *runAdmin, operationId: listAudit, summary: Audit records, with: [runId, action, userId, source, from, to, page, size], data: {page: Audit}}
  /api/admin/usage:
    get:
      <<: *runAdmin
      operationId: getUsage
      summary: Tokens and cost by day, agent, model and user
      with: [agentCode, model, userId, from, to]
      data: {fields: {items: "Spend[]", totals: Usage}}
  /api/admin/users:
    get:
      <<: &userAdmin {tags: [Administration], description: Needs acp.user.admin.}
      operationId: listUsers
      summary: The tenant's directory
      with: [page, size]
      data: {page: User}
  /api/admin/users/{id}:
    parameters: [{name: id, in: path, required: true, schema: string}]
    get: {<<: *userAdmin, operationId: getUser, summary: One user, data: User}
    put:
      <<: *userAdmin
      operationId: putUser
      summary: Add or replace a user, with grants that the caller holds
      body: {fields: {name?: string, roles?: "string[]", permissions?: "string[]", identities?: Identities, disabled?: boolean}}
      data: User
    delete: {<<: *userAdmin, operationId: deleteUser, summary: Remove a user, data: {type: "null"}}
  /api/admin/cluster:
    get:
      operationId: getCluster
      summary: Nodes and their shards
      description: Needs acp.cluster.read.
      tags: [Administration]
      data: {fields: {self: string, shards: integer, unowned: integer, etcd?: {type: string, enum: [connected, away]}, nodes: "Node[]"}}

  /api/me:
    get:
      operationId: getCaller
      summary: Who the token stands for
      tags: &console [Console]
      data: {fields: {userId: string, name: string, tenant: string, permissions: "string[]", builtInPermissions: "string[]"}}
  /api/markdown:
    post:
      operationId: renderMarkdown
      summary: Render Markdown as safe HTML
      description: A text that is too long or too intricate comes back as null.
      tags: *console
      body: {fields: {texts: "string[]"}}
      data: {fields: {html: {type: array, items: string|null}}}
  /console/settings.json:
    get:
      operationId: getSignIn
      summary: How the console signs in
      tags: *console
      security: []
      data: {fields: {oidc: {type: [object, "null"], fields: {authorizationEndpoint: string, tokenEndpoint: string, clientId: string, audience: string}}}}

  /healthz:
    get: {<<: &public {tags: [Server], security: []}, operationId: getHealth, summary: 200 while the process is alive, data: string}
  /readyz:
    get: {<<: *public, operationId: getReadiness, summary: 200 while the node can take turns, data: string}
  /metrics:
    get: {<<: *public, operationId: getMetrics, summary: Prometheus metrics, responses: {"200": {description: Metrics., content: {text/plain: {schema: string}}}}}
  /openapi.json:
    get: {<<: *public, operationId: getOpenApi, summary: This document, responses: {"200": {description: OpenAPI 3.1., content: {application/json: {schema: object}}}}}

webhooks:
  notice:
    post:
      operationId: receiveNotice
      summary: A turn ended, or a gate opened or was decided
      description: Signed to the Standard Webhooks rules, and delivered at least once with a stable webhook-id.
      security: []
      requestBody: {required: true, content: {application/json: {schema: Notice}}}
      responses: {2XX: {description: Received.}}
