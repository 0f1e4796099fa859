/** @import { Unsent } from './outbox.js' */
/** @import { Room } from './room.js' */
/** @import { Turn } from './turn.js' */
import { arrange, h, viewCache } from '../lib/dom.js';
import { fullDay } from '../lib/format.js';
import { t } from '../lib/i18n.js';
import { button, iconButton } from '../ui/controls.js';
import { messageView, unsentView } from './message-view.js';
import { turnView } from './turn-view.js';

const AWAY_PX = 240;

/**
 * A conversation's messages, then its open turns, then what is not sent yet.
 * It is laid out from the bottom, so the browser itself follows a growing answer.
 * @param {Room} room @param {HTMLElement} whenEmpty @param {AbortSignal} closed
 */
export function timeline(room, whenEmpty, closed) {
  const turnNode = viewCache((/** @type {Turn} */ turn) => turnView(room, turn));
  const unsentNode = viewCache((/** @type {Unsent} */ unsent) => unsentView(room, unsent));
  const messageNode = viewCache(messageView);
  const dayNode = viewCache((/** @type {Message} */ first) => ({ node: h('div', 'day', fullDay(first.createdAt)) }));

  const earlier = button(t('Earlier messages'), () => room.loadEarlier(), 'quiet earlier');
  const log = h('div', { class: 'log', role: 'log', 'aria-label': t('Messages') });
  const toLatest = () => scroller.scrollTo({ top: 0 });
  const jump = iconButton('down', t('Go to the latest'), toLatest, 'jump');
  /** @type {HTMLElement} */
  const scroller = h('div', { class: 'timeline', tabindex: 0, scroll: () => jump.classList.toggle('shown', scroller.scrollTop < -AWAY_PX) }, log);
  const nearTop = new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && earlier.click(), { root: scroller, rootMargin: '400px' });
  nearTop.observe(earlier);
  closed.addEventListener('abort', () => nearTop.disconnect());

  function update() {
    /** @type {HTMLElement[]} */
    const nodes = room.hasEarlier ? [earlier] : [];
    let lastDay = '';
    for (const message of room.messages) {
      const turn = message.sender === 'assistant' ? room.turns.get(message.runId ?? '') : undefined;
      if (turn && turn.answer !== message) continue; // withdrawn by a retry
      const day = new Date(message.createdAt).toDateString();
      if (day !== lastDay) nodes.push(dayNode(message));
      lastDay = day;
      nodes.push(turn ? turnNode(turn) : messageNode(message));
    }
    nodes.push(...[...room.turns.values()].filter((turn) => !turn.answer).map(turnNode), ...room.outbox.items.map(unsentNode));
    arrange(log, nodes.length > 0 ? nodes : [whenEmpty]);
  }

  return { node: h('div', 'timeline-frame', scroller, jump), update, toLatest };
}
