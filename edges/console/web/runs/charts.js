import { fill, h, svg } from '../lib/dom.js';
import { cost, count, day, dayAndClock, duration } from '../lib/format.js';
import { t } from '../lib/i18n.js';

const HEIGHT = 100;

/**
 * @typedef {object} Measure
 * @property {string} title
 * @property {string} tone
 * @property {(sums: Sums) => (number | null)[]} bars the heights of a step, from back to front
 * @property {(sums: Sums) => [string, string]} read a figure and its note
 */

/** @type {Measure[]} */
const MEASURES = [
  { title: t('Turns'), tone: 'info', bars: (s) => [s.turns], read: (s) => [count(s.turns), ''] },
  { title: t('Median latency'), tone: 'info', bars: (s) => [s.p95Ms, s.p50Ms], read: (s) => (s.p50Ms === null ? [duration(null), ''] : [`≈${duration(s.p50Ms)}`, `p95 ≈${duration(s.p95Ms)}`]) },
  { title: t('Errors'), tone: 'bad', bars: (s) => [s.failed], read: (s) => [count(s.failed), s.turns ? `${((100 * s.failed) / s.turns).toFixed(1)}%` : ''] },
  { title: t('Cost'), tone: 'good', bars: (s) => [s.costUsd], read: (s) => [cost(s.costUsd), t('{n} tokens', { n: count(s.inputTokens + s.outputTokens) })] },
];

/** Bars over time. The figure above them is the total, or the step that the pointer or the arrow keys pick. @param {Measure} measure @param {Stats} stats */
function chart({ title, tone, bars, read }, { items, totals, stepMinutes }) {
  const top = Math.max(...items.flatMap(bars).map(Number)) || 1;
  const columns = items.map((sums, i) => svg('g', {},
    svg('rect', { class: 'lane', x: i, width: 1, height: HEIGHT }),
    bars(sums).map((value, layer, all) => {
      const height = value ? Math.max(2, (HEIGHT * value) / top) : 0;
      return svg('rect', { class: layer < all.length - 1 ? 'bar behind' : 'bar', x: i + 0.14, width: 0.72, y: HEIGHT - height, height });
    })));
  const [figure, when] = [h('p', { class: 'figure', 'aria-live': 'polite' }), h('small')];
  let picked = -1;

  /** @param {number} index -1 for the total */
  function pick(index) {
    columns[picked]?.classList.remove('picked');
    picked = index;
    columns[picked]?.classList.add('picked');
    const [value, note] = read(items[picked] ?? totals);
    fill(figure, h('strong', '', value), h('small', '', note));
    fill(when, picked >= 0 && dayAndClock(items[picked].at));
  }

  /** @param {number} index */
  const pickWithin = (index) => pick(Math.min(items.length - 1, Math.max(0, index)));
  /** @type {HTMLElement} */
  const plot = h('div', {
    class: 'plot', tabindex: 0, role: 'img', 'aria-label': t('{measure} over time. The arrow keys pick a step.', { measure: title }),
    pointermove: (event) => pickWithin(Math.floor((items.length * (event.clientX - plot.getBoundingClientRect().left)) / plot.clientWidth)),
    keydown: ({ key }) => ['ArrowLeft', 'ArrowRight'].includes(key) && pickWithin(picked < 0 ? items.length : picked + (key === 'ArrowLeft' ? -1 : 1)),
    pointerleave: () => pick(-1),
    blur: () => pick(-1),
  });
  fill(plot, svg('svg', { viewBox: `0 0 ${items.length} ${HEIGHT}`, preserveAspectRatio: 'none' }, columns));
  pick(-1);
  const since = (stepMinutes * items.length <= 24 * 60 ? dayAndClock : day)(items[0].at);
  return h('section', `card chart ${tone}`, h('header', '', h('h2', '', title), when), figure, plot, h('footer', '', h('small', '', since), h('small', '', t('now'))));
}

/** @param {Stats} stats */
export const charts = (stats) => MEASURES.map((measure) => chart(measure, stats));
