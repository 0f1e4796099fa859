// What the console reads of the API.

/** JSON as the server wrote it, so that big numbers keep their digits. */
type JsonSource = string;

type RunStatus = 'queued' | 'running' | 'pending' | 'success' | 'denied' | 'expired' | 'cancelled' | 'failed';

interface Me { userId: string; name: string; tenant: string; builtInPermissions: string[] }
interface Agent { agentCode: string; name: string; default: boolean }
interface Member { userId: string; name?: string; role: 'owner' | 'member' }
interface List<T> { items: T[]; total: number; page: number; size: number }
interface Frame { type: string; requestId?: string; id?: string; data: any }

interface Message {
  id: number; seq: number; sender: 'user' | 'assistant' | 'system'; senderId: string; senderName?: string; content: string; createdAt: string;
  clientMsgId?: string; replyToId?: number; category?: string; runId?: string; runStatus?: RunStatus;
}

interface Conversation {
  conversationId: number; type: 'bot' | 'group'; name: string; ownerId: string; agentCodes: string[];
  lastSeq: number; unreadCount: number; lastMessage: Message | null; updatedAt: string;
}

interface Rule {
  when: { keyword?: string; regex?: string; category?: string; always?: boolean; from?: string[] };
  agentCode?: string; tools?: string[]; cooldown?: string; runAs?: string;
}

interface Approval {
  pendingTurnId: string; toolId: string; toolName: string; description: string; risk: 'read' | 'write' | 'destructive'; expiresAt: string;
  input?: JsonSource; editedInput?: JsonSource; status?: 'pending' | 'approved' | 'denied' | 'expired' | 'cancelled';
  runId?: string; agentCode?: string; userId?: string; approvers?: string; createdAt?: string; decidedBy?: string; reason?: string;
  canDecide?: boolean;
}

interface ToolCall {
  toolId: string; toolName: string; status: string; input?: JsonSource; result?: JsonSource; durationMs?: number;
  table?: { columns: string[]; rows: JsonSource };
}

interface Usage { inputTokens: number; outputTokens: number; costUsd: number | null }
interface Sums extends Usage { at: string; turns: number; failed: number; p50Ms: number | null; p95Ms: number | null }
interface Stats { stepMinutes: number; items: Sums[]; totals: Sums }

interface Run extends Usage {
  runId: string; runStatus: RunStatus; source: string; agentCode: string; model: string; conversationId: number; userId: string; caller: string;
  traceId: string; durationMs: number | null; createdAt: string; error?: string; outcomeUnknown?: boolean; metadata?: JsonSource;
}

interface Span { name: string; status: 'ok' | 'error'; startTime: string; durationMs: number; attributes: Record<string, unknown> }
interface Audit { action: string; caller: string; at: string; detail: JsonSource }
interface Prompt { system: string; messages: { role: string; content: string; calls?: { name: string; input: JsonSource }[] }[] }

interface RunRecord {
  run: Run; messages: Message[]; prompt: Prompt | null; toolCalls: ToolCall[]; approvals: Approval[]; audit: Audit[]; spans: Span[];
}
