import { call, get, IM } from '../api/http.js';
import { learnNames, userName } from '../api/session.js';
import { fill, h } from '../lib/dom.js';
import { count, splitList } from '../lib/format.js';
import { t } from '../lib/i18n.js';
import { form, iconButton, submit } from '../ui/controls.js';
import { avatar } from '../ui/labels.js';
import { section } from '../ui/page.js';

const MAX_LISTED = 1000;

/** @param {number} conversationId */
export async function fetchMembers(conversationId) {
  /** @type {List<Member>} */
  const members = await get(`${IM}/${conversationId}/members?size=${MAX_LISTED}`);
  learnNames(members.items);
  return members;
}

/** @param {number} conversationId @param {string} userId */
export const removeMember = (conversationId, userId) => call('DELETE', `${IM}/${conversationId}/members/${encodeURIComponent(userId)}`);

/** Lists a group's members, and keeps the list that it is given up to date. @param {number} id @param {List<Member>} members @param {boolean} owner */
export function membersSection(id, members, owner) {
  const list = h('ul', 'people');
  const added = h('input', { name: 'members', required: true, placeholder: t('User ids, separated by commas.'), 'aria-label': t('Add members'), autocapitalize: 'none' });

  function draw() {
    fill(list, members.items.map(({ userId, role }) => h('li', '',
      avatar(userId, userName(userId)), h('strong', '', userName(userId)), h('small', '', userId),
      role === 'owner' ? h('span', 'badge plain', t('Owner'))
        : owner && iconButton('close', t('Remove {user}', { user: userName(userId) }), () => removeMember(id, userId).then(refresh)))),
    members.total > MAX_LISTED && h('li', '', h('small', '', t('and {n} more', { n: count(members.total - MAX_LISTED) }))));
  }

  async function refresh() {
    Object.assign(members, await fetchMembers(id));
    draw();
  }

  async function add() {
    await call('POST', `${IM}/${id}/members`, { memberIds: splitList(added.value) });
    added.value = '';
    await refresh();
  }

  draw();
  refresh().catch(() => {}); // the list from when the conversation was opened stays
  return section(t('Members'), list, owner && form(add, h('div', 'row', added, submit(t('Add'), ''))));
}
