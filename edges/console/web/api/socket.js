import { Topic } from '../lib/events.js';
import { t } from '../lib/i18n.js';
import { parseReply } from '../lib/json.js';
import { signInAgain, token } from './credentials.js';
import { ApiError, get, offline } from './http.js';

const TOKEN_EXPIRED = 4401;
const REPLY_MS = 20_000;
const PING_MS = 25_000;
const MAX_BACKOFF_MS = 8000;

/** The tab's one WebSocket. It comes back by itself; listeners then subscribe again from their cursors. */
class Socket {
  /** Every frame that is not a reply. @type {Topic<Frame>} */
  pushed = new Topic();
  /** True when it connects, false when it drops. @type {Topic<boolean>} */
  connected = new Topic();

  /** @type {WebSocket | undefined} */
  #wire;
  /** @type {Map<string, (reply?: Frame) => void>} */
  #waiting = new Map();
  #requests = 0;
  #failures = 0;

  get isOpen() {
    return this.#wire?.readyState === WebSocket.OPEN;
  }

  start() {
    this.#connect();
    setInterval(() => this.request('ping', {}).catch(() => {}), PING_MS); // silence drops the connection
  }

  #connect() {
    const wire = new WebSocket(`${location.origin.replace('http', 'ws')}/api/im/ws`, ['parley', `bearer.${token()}`]);
    this.#wire = wire;
    wire.onopen = () => this.connected.tell(true);
    wire.onmessage = ({ data }) => this.#receive(parseReply(data));
    wire.onclose = ({ code }) => (code === TOKEN_EXPIRED ? signInAgain(t('Your sign-in has expired.')) : this.#drop());
  }

  /** @param {Frame} frame */
  #receive(frame) {
    this.#failures = 0;
    // A frame that was too large to read is refused without its id. Replies come in order, so it was the oldest that waits.
    const requestId = frame.requestId ?? (frame.type === 'rejected' && [...this.#waiting.keys()][0]);
    if (requestId) this.#waiting.get(requestId)?.(frame);
    else this.pushed.tell(frame);
  }

  #drop() {
    const wire = this.#wire;
    if (!wire) return;
    this.#wire = undefined;
    wire.onclose = null;
    wire.close();
    for (const settle of this.#waiting.values()) settle();
    this.connected.tell(false);
    if (this.#failures > 1) get('/api/me').catch(() => {}); // a browser hides why a handshake failed, and a 401 here asks for a new sign-in
    const backoff = Math.min(MAX_BACKOFF_MS, 250 * 2 ** this.#failures++);
    setTimeout(() => this.#connect(), backoff * (0.5 + Math.random() / 2));
  }

  /** Sends a frame that has no reply, if connected. @param {string} type @param {object} data */
  notify(type, data) {
    if (this.isOpen) this.#wire?.send(JSON.stringify({ type, requestId: 'none', data }));
  }

  /** Returns the data of the reply. @param {string} type @param {object | JsonSource} data @returns {Promise<any>} */
  request(type, data) {
    if (!this.isOpen) return Promise.reject(offline());
    const requestId = String(++this.#requests);
    this.#wire?.send(`{"type":"${type}","requestId":"${requestId}","data":${typeof data === 'string' ? data : JSON.stringify(data)}}`);
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => this.#drop(), REPLY_MS);
      this.#waiting.set(requestId, (reply) => {
        clearTimeout(timer);
        this.#waiting.delete(requestId);
        if (!reply) reject(offline());
        else if (reply.type === 'rejected') reject(new ApiError(reply.data));
        else resolve(reply.data);
      });
    });
  }
}

export const socket = new Socket();
