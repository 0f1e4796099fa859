/** @import { Icon } from '../ui/icons.js' */
import { maySeeRuns, senderName } from '../api/session.js';
import { inbox } from '../approvals/inbox.js';
import { conversations, listMore, refreshConversations, titleOf, unread } from '../chat/directory.js';
import { openNewGroup } from '../chat/new-group.js';
import { arrange, fill, h } from '../lib/dom.js';
import { opening, recent } from '../lib/format.js';
import { t } from '../lib/i18n.js';
import { href, navigated } from '../lib/router.js';
import { button, iconButton } from '../ui/controls.js';
import { icon } from '../ui/icons.js';
import { counter } from '../ui/labels.js';
import { failure, loading } from '../ui/states.js';
import { account } from './account.js';
import { logo } from './sign-in.js';

/** @param {Conversation} conversation */
function line(conversation) {
  const { lastMessage: last, type } = conversation;
  const words = last && opening(last.content, 120).replace(last.sender === 'assistant' ? /[*`#|]/g : /$^/, '');
  return [
    icon(type === 'group' ? 'group' : 'chat'), h('strong', '', titleOf(conversation)), h('time', '', recent(conversation.updatedAt)),
    h('small', '', !last ? t('No messages yet') : type === 'group' ? `${senderName(last)}: ${words}` : words), counter(unread(conversation)),
  ];
}

function conversationList() {
  const node = h('nav', { class: 'conversations', 'aria-label': t('Conversations') }, loading());
  const more = button(t('Show more'), listMore, 'quiet');
  /** The links are kept, so that one with the focus keeps it. @type {Map<number, HTMLElement>} */
  let links = new Map();
  conversations.changed.listen(() => {
    const { items, hasMore, error } = conversations;
    if (!items && !error) return;
    if (!items?.length) return void fill(node, items ? h('small', '', t('Your conversations appear here.')) : failure(error, refreshConversations));
    links = new Map(items.map((item) => {
      const id = item.conversationId;
      return [id, fill(links.get(id) ?? h('a', { href: href('chat', id) }), line(item))];
    }));
    arrange(node, [...links.values(), ...(hasMore ? [more] : [])]);
    markCurrent();
  });
  return node;
}

function markCurrent() {
  for (const link of document.querySelectorAll('.sidebar nav a')) {
    const path = link.getAttribute('href');
    link.ariaCurrent = location.pathname === path || location.pathname.startsWith(`${path}/`) ? 'page' : null;
  }
}

export function sidebar() {
  /** @param {string} url @param {Icon} symbol @param {string} label */
  const place = (url, symbol, label) => h('a', { href: url }, icon(symbol), h('span', '', label));
  const waiting = h('span', 'waiting');
  const approvals = place(href('approvals'), 'shield', t('Approvals'));
  approvals.append(waiting);
  inbox.changed.listen(() => fill(waiting, counter(inbox.items?.length ?? 0)));
  navigated.listen(markCurrent);
  return h('aside', 'sidebar',
    h('div', 'brand', logo(), 'Parley'),
    h('nav', { class: 'places', 'aria-label': t('Menu') }, place(href(), 'edit', t('New chat')), approvals, maySeeRuns() && place(href('runs'), 'chart', t('Runs'))),
    h('div', 'list-title', h('h4', '', t('Conversations')), iconButton('plus', t('New group'), openNewGroup)),
    conversationList(),
    account());
}
