import { sampleUsers } from '../api/credentials.js';
import { call, IM } from '../api/http.js';
import { agentName, agents, me, userName } from '../api/session.js';
import { h } from '../lib/dom.js';
import { opening } from '../lib/format.js';
import { t } from '../lib/i18n.js';
import { href, navigate } from '../lib/router.js';
import { button, select } from '../ui/controls.js';
import { agentAvatar } from '../ui/labels.js';
import { sheet, topBar } from '../ui/page.js';
import { empty } from '../ui/states.js';
import { composer } from './composer.js';
import { Outbox, storageKey } from './outbox.js';

const TITLE_LENGTH = 60;

/** @param {string} [chosen] */
export const agentSelect = (chosen = agents[0]?.agentCode ?? '') =>
  select(agents.map(({ agentCode }) => [agentCode, agentName(agentCode)]), chosen, { 'aria-label': t('Agent') });

/** Begins a conversation with an agent. Its first message names it. */
export function welcomePage() {
  if (agents.length === 0) return [topBar(t('New chat')), empty('agent', t('No agent to talk to'), t('Your account may not use any agent. Ask an administrator.'))];
  const agent = agentSelect();

  /** @param {string} text */
  async function send(text) {
    const { conversationId } = await call('POST', IM, { type: 'bot', name: opening(text, TITLE_LENGTH), agentCodes: [agent.value] });
    new Outbox(conversationId).add(text);
    navigate(href('chat', conversationId));
  }

  const samples = [t('Which customers match Acme?'), t('Archive the Acme customers'), t('Show the orders'), t('Refund order 1002')];
  return [topBar(t('New chat')), sheet('welcome',
    agentAvatar(),
    h('h2', '', t('Hello, {user}', { user: userName(me.userId) })),
    h('p', '', t('Ask a question, or say what you need done.')),
    composer({ placeholder: t('Write a message…'), draftKey: storageKey('draft', 0), send, extra: agents.length > 1 && agent }),
    sampleUsers().length > 0 && h('div', 'samples', samples.map((text) => button(text, () => send(text)))))];
}
