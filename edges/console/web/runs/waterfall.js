import { h } from '../lib/dom.js';
import { duration } from '../lib/format.js';
import { fold } from '../ui/controls.js';
import { facts } from '../ui/data.js';

/** @type {Record<string, string>} */
const TONES = { invoke_agent: 'plain', chat: 'info', execute_tool: 'good', approval: 'warn' };

/** A run's spans on one time line. Each opens to its attributes. @param {Span[]} spans */
export function waterfall(spans) {
  const startOf = (/** @type {Span} */ span) => Date.parse(span.startTime);
  const start = Math.min(...spans.map(startOf));
  const length = Math.max(1, ...spans.map((span) => startOf(span) + span.durationMs - start));
  return h('div', 'card waterfall', spans.map((span) => {
    const [operation, ...subject] = span.name.split(' ');
    const bar = h('i', {
      class: span.status === 'error' ? 'bad' : TONES[operation],
      '--from': `${(100 * (startOf(span) - start)) / length}%`, '--width': `${(100 * span.durationMs) / length}%`,
    });
    return fold([
      h('span', operation === 'invoke_agent' ? 'span-name' : 'span-name child', h('small', '', operation), ` ${subject.join(' ')}`),
      h('span', 'track', bar), h('small', 'took', duration(span.durationMs)),
    ], () => facts(Object.entries(span.attributes).map(([name, value]) => [name, String(value)]), 'attributes'));
  }));
}
