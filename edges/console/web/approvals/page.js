import { arrange, fill, h, viewCache } from '../lib/dom.js';
import { poll } from '../lib/events.js';
import { dayAndClock } from '../lib/format.js';
import { t } from '../lib/i18n.js';
import { href } from '../lib/router.js';
import { notice } from '../ui/labels.js';
import { sheet, topBar } from '../ui/page.js';
import { empty, failure, loading, loadInto } from '../ui/states.js';
import { fetchApproval, gateCard, isOpen } from './card.js';
import { INBOX_SIZE, inbox, refreshInbox } from './inbox.js';

/** @param {AbortSignal} closed */
export function approvalsPage(closed) {
  const list = h('div', 'stack approvals', loading());
  /** A card stays when it is decided, so that the next Approve button never slides under the pointer. @type {Map<string, Approval>} */
  const shown = new Map();
  const more = notice('warn', t('More are waiting. They appear as these are decided.'));
  const cardOf = viewCache((/** @type {Approval} */ approval) => {
    const card = gateCard(approval);
    const link = h('a', { class: 'permalink', href: href('approvals', approval.pendingTurnId) }, dayAndClock(approval.createdAt ?? ''));
    return { node: h('div', '', link, card.node), update: card.update };
  });
  const drawCards = () => arrange(list, [...[...shown.values()].map(cardOf), ...(inbox.items?.length === INBOX_SIZE ? [more] : [])]);

  inbox.changed.listen(() => {
    if (!inbox.items) return void fill(list, failure(inbox.error, refreshInbox));
    const open = new Set(inbox.items.map((item) => item.pendingTurnId));
    for (const item of inbox.items) if (!shown.has(item.pendingTurnId)) shown.set(item.pendingTurnId, { ...item, canDecide: true });
    for (const [id, approval] of shown) {
      if (open.has(id) || !isOpen(approval)) continue;
      fetchApproval(id).catch((error) => (error.retryable ? {} : { status: 'cancelled' })).then((latest) => Object.assign(approval, latest)).then(drawCards);
    }
    if (shown.size > 0) drawCards();
    else fill(list, empty('shield', t('Nothing to decide'), t('When an agent wants to do something that needs your approval, it waits here.')));
  }, closed);
  refreshInbox();
  return [topBar(t('Approvals')), sheet('narrow', list)];
}

/** @param {string} id @param {AbortSignal} closed */
export function approvalPage(id, closed) {
  const body = loadInto(h('div'), async () => {
    const approval = await fetchApproval(id);
    const card = gateCard(approval);
    const refresh = () => fetchApproval(id).then((latest) => Object.assign(approval, latest)).then(card.update, () => {});
    poll(() => isOpen(approval) && refresh(), 5000, closed);
    return card.node;
  });
  return [topBar(t('Approval'), h('a', { class: 'button quiet', href: href('approvals') }, t('All approvals'))), sheet('narrow', body)];
}
