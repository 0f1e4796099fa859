import { sampleUsers } from '../api/credentials.js';
import { call, IM } from '../api/http.js';
import { agents, me } from '../api/session.js';
import { h } from '../lib/dom.js';
import { splitList } from '../lib/format.js';
import { t } from '../lib/i18n.js';
import { href, navigate } from '../lib/router.js';
import { dialog, field, form, submit } from '../ui/controls.js';
import { refreshConversations } from './directory.js';
import { agentSelect } from './welcome.js';

export function openNewGroup() {
  const others = sampleUsers().map(({ userId }) => userId).filter((userId) => userId !== me.userId);
  const name = h('input', { name: 'name', required: true, autofocus: true, maxlength: 255, autocomplete: 'off' });
  const members = h('input', { name: 'members', value: others.join(', '), autocapitalize: 'none', autocomplete: 'off' });
  const agent = agentSelect();

  async function create() {
    const { conversationId } = await call('POST', IM, { type: 'group', name: name.value, memberIds: splitList(members.value), agentCodes: agent.value ? [agent.value] : [] });
    node.close();
    refreshConversations();
    navigate(href('chat', conversationId));
  }

  const node = dialog(t('New group'), form(create,
    field(t('Name'), name), field(t('Members'), members, t('User ids, separated by commas.')), agents.length > 1 && field(t('Agent'), agent),
    h('div', 'row end', submit(t('Create group')))));
}
