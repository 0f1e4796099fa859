import { get, IM } from '../api/http.js';
import { agentName } from '../api/session.js';
import { socket } from '../api/socket.js';
import { coalesce, Topic } from '../lib/events.js';
import { t } from '../lib/i18n.js';

const PAGE = 50;
const MAX_LISTED = 1000;

/** The user's conversations, the latest active first. */
export const conversations = {
  /** @type {Conversation[] | undefined} */
  items: undefined,
  hasMore: false,
  /** @type {unknown} */
  error: undefined,
  /** @type {Topic} */
  changed: new Topic(),
};

let size = PAGE;
/** How far this tab has read, which a list that is on its way may not know yet. @type {Map<number, number>} */
const readHere = new Map();

export const refreshConversations = coalesce(async () => {
  try {
    /** @type {List<Conversation>} */
    const { items, total } = await get(`${IM}?size=${size}`);
    Object.assign(conversations, { items, hasMore: total > size && size < MAX_LISTED });
  } catch (error) {
    conversations.error = error;
  }
  conversations.changed.tell();
}, 400);

export function listMore() {
  size = Math.min(MAX_LISTED, size + PAGE);
  refreshConversations();
}

export function watchConversations() {
  socket.pushed.listen(({ type }) => (type === 'conversation_updated' || type === 'message') && refreshConversations());
  socket.connected.listen((open) => open && refreshConversations());
  refreshConversations();
}

/** @param {number} conversationId @param {number} seq */
export function markRead(conversationId, seq) {
  if (document.hidden || !socket.isOpen || seq <= (readHere.get(conversationId) ?? 0)) return;
  readHere.set(conversationId, seq);
  socket.notify('read', { conversationId, seq });
  conversations.changed.tell();
}

/** @param {Conversation} conversation */
export const unread = ({ conversationId, lastSeq, unreadCount }) => ((readHere.get(conversationId) ?? 0) >= lastSeq ? 0 : unreadCount);

/** @param {Conversation} conversation */
export const titleOf = ({ name, type, agentCodes }) => name || (type === 'group' ? t('Group') : agentName(agentCodes[0]));
