import { call, IM } from '../api/http.js';
import { me } from '../api/session.js';
import { fill, h } from '../lib/dom.js';
import { t } from '../lib/i18n.js';
import { href, navigate } from '../lib/router.js';
import { button, dialog, form, submit } from '../ui/controls.js';
import { section } from '../ui/page.js';
import { refreshConversations } from './directory.js';
import { membersSection, removeMember } from './members.js';
import { rulesSection } from './rules.js';

/** @param {Conversation} conversation @param {List<Member>} members */
export function openSettings(conversation, members) {
  const id = conversation.conversationId;
  const [owner, group] = [conversation.ownerId === me.userId, conversation.type === 'group'];
  const name = h('input', { name: 'name', value: conversation.name, maxlength: 255, 'aria-label': t('Name'), autocomplete: 'off' });
  const exit = h('div', 'row exit');

  async function rename() {
    Object.assign(conversation, await call('PATCH', `${IM}/${id}`, { name: name.value }));
    refreshConversations();
    node.close();
  }

  async function leave() {
    await (owner ? call('DELETE', `${IM}/${id}`) : removeMember(id, me.userId));
    node.close();
    refreshConversations();
    navigate(href());
  }

  const offerExit = () => fill(exit, button(owner ? t('Delete conversation') : t('Leave group'), askFirst, 'quiet bad'));
  function askFirst() {
    const keep = button(t('Back'), offerExit);
    fill(exit, h('p', '', owner ? t('Its messages are erased for everyone, for good.') : t('Only the owner can add you again.')),
      keep, button(owner ? t('Delete') : t('Leave'), leave, 'danger'));
    keep.focus();
  }

  const node = dialog(t('Conversation settings'),
    owner && section(t('Name'), form(rename, h('div', 'row', name, submit(t('Rename'), '')))),
    group && membersSection(id, members, owner),
    group && owner && rulesSection(id),
    offerExit());
  return node;
}
