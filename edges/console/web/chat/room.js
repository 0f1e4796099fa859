/** @import { ApiError } from '../api/http.js' */
import { get, IM, replay } from '../api/http.js';
import { learnNames, me } from '../api/session.js';
import { socket } from '../api/socket.js';
import { fetchApproval, isOpen } from '../approvals/card.js';
import { Topic } from '../lib/events.js';
import { t } from '../lib/i18n.js';
import { Outbox } from './outbox.js';
import { Turn } from './turn.js';

const PAGE = 50;
const REPLAYED_ANSWERS = 3;
const TYPING_MS = 4000;
const RETRY_MS = 1000;

/** One open conversation: its latest history, kept level with the server through a subscription. */
export class Room {
  /** @type {Topic} */
  changed = new Topic();
  /** Oldest first. @type {Message[]} */
  messages = [];
  /** @type {Map<string, Turn>} */
  turns = new Map();
  /** A timer for each user who is typing. @type {Map<string, number>} */
  typing = new Map();
  hasEarlier = false;
  /** Why the room can no longer be followed. */
  ended = '';

  #closed;
  #subscribed = false;
  /** The id of the last event received. @type {string | undefined} */
  #cursor;

  /** @param {number} id @param {AbortSignal} closed */
  constructor(id, closed) {
    this.id = id;
    this.outbox = new Outbox(id);
    this.#closed = closed;
  }

  get lastSeq() {
    return this.messages.at(-1)?.seq ?? 0;
  }

  /** Subscribes to everything after the history that is loaded. */
  follow() {
    socket.pushed.listen((frame) => frame.data?.conversationId === this.id && this.#receive(frame), this.#closed);
    socket.connected.listen(() => this.#subscribe(), this.#closed);
    this.#closed.addEventListener('abort', () => socket.notify('unsubscribe', { conversationId: this.id }));
    this.#subscribe();
    for (const turn of [...this.turns.values()].slice(-REPLAYED_ANSWERS)) this.loadSteps(turn).catch(() => {}); // the answer stands without them
  }

  async loadEarlier() {
    const before = this.messages.length > 0 ? `&beforeSeq=${this.messages[0].seq}` : '';
    /** @type {Message[]} */
    const page = await get(`${IM}/${this.id}/messages?limit=${PAGE}${before}`);
    this.hasEarlier = page.length === PAGE && page[0].seq > 1;
    for (const message of page) this.#keep(message);
    this.changed.tell();
  }

  /** Fetches the thinking and tool calls of a turn that ran before the room was opened. @param {Turn} turn */
  async loadSteps(turn) {
    const seen = turn.events;
    const events = await replay(turn.runId);
    if (turn.events === seen) turn.adopt(events);
    this.changed.tell();
  }

  /** @param {string} content */
  send(content) {
    this.outbox.add(content);
    this.flush();
  }

  async flush() {
    this.changed.tell();
    await this.outbox.flush(() => this.#subscribed && !this.#closed.aborted);
    this.changed.tell();
  }

  /** The user's own message that began a turn. Sending it again continues a turn that failed. @param {Turn} turn */
  ownQuestion(turn) {
    return this.messages.find((message) => message.id === turn.answer?.replyToId && message.senderId === me.userId && message.clientMsgId);
  }

  async #subscribe() {
    this.#subscribed = false;
    if (!socket.isOpen || this.#closed.aborted) return;
    const resumed = this.#cursor !== undefined;
    try {
      const state = await socket.request('subscribe', { conversationId: this.id, ...(resumed ? { after: this.#cursor } : { afterSeq: this.lastSeq }) });
      this.#subscribed = true;
      this.#cursor = state.cursor;
      if (!resumed) this.#begin(state);
    } catch (error) {
      const { code, retryable, message } = /** @type {ApiError} */ (error);
      if (!retryable) this.ended = message;
      else if (code !== 'offline') setTimeout(() => this.#subscribed || this.#subscribe(), RETRY_MS);
    }
    this.flush();
  }

  /** @param {{activeRuns: Run[], pendingApprovals: (Approval & {runId: string})[]}} state */
  #begin({ activeRuns, pendingApprovals }) {
    for (const approval of pendingApprovals) {
      const turn = Object.assign(this.#turn(approval.runId), { userId: approval.userId });
      this.#apply(turn, { type: 'confirm_required', data: approval });
      this.loadSteps(turn).catch(() => {}); // the gate stands without them
    }
    for (const { runId, runStatus, agentCode, userId } of activeRuns) {
      Object.assign(this.#turn(runId), { status: runStatus, agentCode, userId, complete: runStatus === 'running' });
    }
  }

  /** @param {Frame} frame */
  #receive(frame) {
    const { type, data } = frame;
    if (type === 'conversation_updated' && data.removed) this.ended = t('You are no longer in this conversation.');
    else if (!this.#subscribed) return; // left over from an earlier subscription
    this.#cursor = frame.id || this.#cursor;
    if (type === 'message') this.#arrive(data);
    else if (type === 'typing') this.#setTyping(data.userId, true);
    else if (data.runId) this.#apply(this.#turn(data.runId), frame);
    this.changed.tell();
  }

  /** @param {Turn} turn @param {Frame} event */
  #apply(turn, event) {
    turn.apply(event);
    const gate = turn.gate(event.data.pendingTurnId);
    if (!gate) return;
    if (gate.input === undefined) gate.canDecide = false;
    else this.#describe(turn, gate);
  }

  /** Learns what events leave out: who may decide, the reason, an edit. @param {Turn} turn @param {Approval} gate */
  async #describe(turn, gate) {
    const wasOpen = isOpen(gate);
    const details = await fetchApproval(gate.pendingTurnId).catch(() => ({ canDecide: gate.canDecide ?? true })); // the server has the last word
    if (isOpen(gate) === wasOpen) Object.assign(gate, details); // or else it was decided meanwhile, and newer details follow
    turn.agentCode ||= gate.agentCode ?? '';
    this.changed.tell();
  }

  /** @param {Message} message */
  #arrive(message) {
    if (message.sender === 'user') {
      if (message.senderId === me.userId) this.outbox.remove(message.clientMsgId);
      if (message.runId && !this.turns.has(message.runId)) Object.assign(this.#turn(message.runId), { userId: message.senderId, complete: true });
      this.#setTyping(message.senderId, false);
    }
    this.#keep(message);
  }

  /** @param {Message} message */
  #keep(message) {
    // A retried answer keeps its id and takes a new place.
    this.messages = this.messages.filter((other) => other.id !== message.id);
    this.messages.splice(this.messages.findLastIndex((other) => other.seq < message.seq) + 1, 0, message);
    if (message.sender === 'assistant' && message.runId) this.#turn(message.runId).finish(message);
    else learnNames([{ userId: message.senderId, name: message.senderName }]);
  }

  /** @param {string} userId @param {boolean} typing */
  #setTyping(userId, typing) {
    clearTimeout(this.typing.get(userId));
    if (typing) this.typing.set(userId, setTimeout(() => this.#setTyping(userId, false), TYPING_MS));
    else if (this.typing.delete(userId)) this.changed.tell();
  }

  /** @param {string} runId */
  #turn(runId) {
    const turn = this.turns.get(runId) ?? new Turn(runId);
    this.turns.set(runId, turn);
    return turn;
  }
}
