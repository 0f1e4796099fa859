/** @import { View } from '../lib/dom.js' */
/** @import { Room } from './room.js' */
/** @import { Part, Turn } from './turn.js' */
import { agentName, maySeeRuns } from '../api/session.js';
import { socket } from '../api/socket.js';
import { gateCard } from '../approvals/card.js';
import { arrange, fill, h, viewCache, whenChanged } from '../lib/dom.js';
import { t } from '../lib/i18n.js';
import { href } from '../lib/router.js';
import { button, copyButton, fold, iconButton } from '../ui/controls.js';
import { resultTable } from '../ui/data.js';
import { icon } from '../ui/icons.js';
import { agentAvatar, badge, notice } from '../ui/labels.js';
import { markdown, setMarkdown } from '../ui/markdown.js';
import { toolCall } from '../ui/tool-call.js';
import { byline } from './message-view.js';

const partNode = viewCache(/** @param {Part} part @returns {View} */ (part) => {
  switch (part.kind) {
    case 'text': {
      const node = markdown();
      return { node, update: whenChanged(() => [part.text], () => setMarkdown(node, part.text)) };
    }
    case 'thinking': {
      const text = h('p', 'plain-text thinking');
      return { node: fold([icon('thought'), t('Thinking')], () => text), update: whenChanged(() => [part.text], () => fill(text, part.text)) };
    }
    case 'tool': {
      const { call } = part;
      const node = h('div', 'step');
      return { node, update: whenChanged(() => [call.status, call.table], () => fill(node, toolCall(call), call.table && resultTable(call.table))) };
    }
    case 'gate':
      return gateCard(part.approval);
    case 'warning':
      return { node: notice('warn', part.text) };
  }
});

/** An agent's turn, from its first word to its answer. @param {Room} room @param {Turn} turn @returns {View} */
export function turnView(room, turn) {
  const [header, parts, footer] = [h('header'), h('div', 'parts'), h('footer')];
  const node = h('article', 'message turn', agentAvatar(), h('div', 'content', header, parts, footer));

  const drawFrame = whenChanged(() => [turn.status, turn.answer, turn.agentCode, turn.complete, turn.failure], () => {
    const { answer, failure } = turn;
    const question = failure?.retryable && room.ownQuestion(turn);
    const retry = question && (() => socket.request('send', { conversationId: room.id, clientMsgId: question.clientMsgId, content: question.content }));
    node.setAttribute('aria-busy', String(turn.active));
    fill(header, byline(turn.agentCode ? agentName(turn.agentCode) : 'AI', answer?.createdAt), turn.status !== 'success' && turn.status !== 'running' && badge(turn.status));
    fill(footer,
      turn.status === 'running' && h('span', { class: 'working', role: 'img', 'aria-label': t('Running') }, h('i'), h('i'), h('i')),
      turn.status === 'failed' && failure && !answer?.content.includes(failure.error) && notice('bad', failure.error),
      retry && button(t('Try again'), retry, 'small', 'retry'),
      answer && h('div', 'actions',
        copyButton(() => answer.content),
        !turn.complete && iconButton('steps', t('Show steps'), () => room.loadSteps(turn)),
        maySeeRuns() && h('a', { class: 'icon-button', href: href('runs', turn.runId), title: t('Open the run'), 'aria-label': t('Open the run') }, icon('chart'))));
  });

  return {
    node,
    update() {
      drawFrame();
      arrange(parts, turn.shown.map(partNode));
    },
  };
}
