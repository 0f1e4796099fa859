import { me } from '../api/session.js';
import { socket } from '../api/socket.js';
import { pause } from '../lib/events.js';

const RETRY_MS = 1000;

/** @typedef {{clientMsgId: string, content: string, refusal?: string}} Unsent */

/** Where the tab keeps something of this user's in this conversation. @param {string} what @param {number} conversationId */
export const storageKey = (what, conversationId) => JSON.stringify(['parley', what, me.tenant, me.userId, conversationId]);

/** A conversation's messages that the server has not acknowledged. Each keeps its id, so sending it again repeats nothing. */
export class Outbox {
  #conversationId;
  #key;
  #sending = false;

  /** @param {number} conversationId */
  constructor(conversationId) {
    this.#conversationId = conversationId;
    this.#key = storageKey('outbox', conversationId);
    /** @type {Unsent[]} */
    this.items = JSON.parse(sessionStorage.getItem(this.#key) ?? '[]');
  }

  /** @param {string} content */
  add(content) {
    this.#keep([...this.items, { clientMsgId: crypto.getRandomValues(new Uint32Array(4)).join('-'), content: content.toWellFormed() }]);
  }

  /** @param {string} [clientMsgId] */
  remove(clientMsgId) {
    this.#keep(this.items.filter((item) => item.clientMsgId !== clientMsgId));
  }

  /** @param {Unsent[]} items */
  #keep(items) {
    sessionStorage.setItem(this.#key, JSON.stringify(items));
    this.items = items;
  }

  /** Sends in order, while the conversation is subscribed. @param {() => boolean} subscribed */
  async flush(subscribed) {
    if (this.#sending) return;
    this.#sending = true;
    const next = () => subscribed() && this.items.find((item) => !item.refusal);
    for (let item = next(); item; item = next()) {
      try {
        await socket.request('send', { conversationId: this.#conversationId, clientMsgId: item.clientMsgId, content: item.content });
        this.remove(item.clientMsgId);
      } catch (error) {
        const { code, message, retryable } = /** @type {import('../api/http.js').ApiError} */ (error);
        if (code === 'offline') break;
        if (retryable && code !== 'limit_exceeded') await pause(RETRY_MS); // the server is stopping, or its database is away
        else item.refusal = message;
      }
    }
    this.#sending = false;
  }
}
