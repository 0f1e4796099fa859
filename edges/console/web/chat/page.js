/** @import { Mentionable } from './mentions.js' */
import { get, IM } from '../api/http.js';
import { agentName, agents, me, userName } from '../api/session.js';
import { socket } from '../api/socket.js';
import { fill, h } from '../lib/dom.js';
import { coalesce, poll } from '../lib/events.js';
import { count } from '../lib/format.js';
import { t } from '../lib/i18n.js';
import { iconButton } from '../ui/controls.js';
import { notice } from '../ui/labels.js';
import { topBar } from '../ui/page.js';
import { empty, loadInto } from '../ui/states.js';
import { composer } from './composer.js';
import { conversations, markRead, titleOf } from './directory.js';
import { fetchMembers } from './members.js';
import { storageKey } from './outbox.js';
import { Room } from './room.js';
import { openSettings } from './settings.js';
import { timeline } from './timeline.js';

const FRAME_MS = 30;
const TYPING_EVERY_MS = 2500;
const TICK_MS = 15_000;

/** @param {number} n */
const headCount = (n) => (n === 1 ? t('1 member') : t('{n} members', { n: count(n) }));

/** @param {number} id @param {AbortSignal} closed */
export function chatPage(id, closed) {
  const bar = h('div', '', topBar(t('Chat')));
  return [bar, loadInto(h('div', 'chat'), async () => {
    const room = new Room(id, closed);
    /** @type {[Conversation, List<Member>, void]} */
    const [conversation, members] = await Promise.all([get(`${IM}/${id}`), fetchMembers(id), room.loadEarlier()]);
    if (closed.aborted) return null;
    room.follow();
    const drawBar = () => fill(bar, topBar(titleOf(conversation),
      h('small', '', conversation.type === 'group' ? headCount(members.total) : agentName(conversation.agentCodes[0])),
      iconButton('settings', t('Conversation settings'), () => openSettings(conversation, members).addEventListener('close', drawBar))));
    conversations.changed.listen(() => {
      const listed = conversations.items?.find((item) => item.conversationId === id);
      if (!listed || listed.name === conversation.name) return;
      conversation.name = listed.name;
      drawBar();
    }, closed);
    drawBar();
    return roomView(room, conversation, members, closed);
  })];
}

/** @param {Conversation} conversation @param {Member[]} members @returns {Mentionable[]} */
const mentionable = (conversation, members) => [
  { handle: 'AI', name: agentName(conversation.agentCodes[0]), agent: true },
  ...agents.filter(({ agentCode }) => agentName(agentCode) !== agentName(conversation.agentCodes[0]))
    .map(({ agentCode }) => ({ handle: agentCode, name: agentName(agentCode), agent: true })),
  ...members.filter(({ userId }) => userId !== me.userId).map(({ userId }) => ({ handle: userId, name: userName(userId) })),
];

/** @param {Room} room @param {Conversation} conversation @param {List<Member>} members @param {AbortSignal} closed */
function roomView(room, conversation, members, closed) {
  const group = conversation.type === 'group';
  const hint = group ? t('Write to the group, or mention @AI to ask the agent.') : t('Ask {agent}…', { agent: agentName(conversation.agentCodes[0]) });
  const log = timeline(room, empty('chat', t('No messages yet'), hint), closed);
  const ownTurn = () => [...room.turns.values()].find((turn) => turn.active && turn.userId === me.userId);
  const stop = iconButton('stop', t('Stop'), () => socket.request('cancel', { runId: ownTurn()?.runId }), 'stop');
  const status = h('p', 'typing');
  let typedAt = 0;
  const dock = h('div', 'dock', status, composer({
    placeholder: hint,
    draftKey: storageKey('draft', room.id),
    extra: stop,
    mentionable: () => (group ? mentionable(conversation, members.items) : []),
    send(text) {
      room.send(text);
      log.toLatest();
    },
    typing() {
      if (!group || Date.now() - typedAt < TYPING_EVERY_MS) return;
      typedAt = Date.now();
      socket.notify('typing', { conversationId: room.id });
    },
  }));

  const draw = coalesce(() => {
    if (closed.aborted) return;
    log.update();
    stop.hidden = !ownTurn();
    fill(status, room.typing.size > 0 && t('Typing: {users}', { users: [...room.typing.keys()].slice(0, 3).map(userName).join(', ') }));
    if (room.ended) fill(dock, notice('warn', room.ended));
    else markRead(room.id, room.lastSeq);
  }, FRAME_MS);
  room.changed.listen(draw, closed);
  poll(draw, TICK_MS, closed);
  draw();
  return [log.node, dock];
}
