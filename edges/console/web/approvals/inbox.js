import { ACP, get } from '../api/http.js';
import { socket } from '../api/socket.js';
import { coalesce, poll, Topic } from '../lib/events.js';

export const INBOX_SIZE = 200;
const POLL_MS = 5000;

/** What the user may decide, oldest first. */
export const inbox = {
  /** @type {Approval[] | undefined} */
  items: undefined,
  /** @type {unknown} */
  error: undefined,
  /** @type {Topic} */
  changed: new Topic(),
};

export const refreshInbox = coalesce(async () => {
  try {
    inbox.items = (await get(`${ACP}/approvals?limit=${INBOX_SIZE}`)).items;
  } catch (error) {
    inbox.error = error;
  }
  inbox.changed.tell();
}, 500);

/** The socket tells only of the user's own conversations, and an approver need not be a member, so this polls too. */
export function watchInbox() {
  socket.pushed.listen(({ type }) => ['confirm_required', 'approval_decided'].includes(type) && refreshInbox());
  poll(refreshInbox, POLL_MS);
  refreshInbox();
}
