/** @import { Phrase } from '../lib/i18n.js' */
import { agentName, agents } from '../api/session.js';
import { h } from '../lib/dom.js';
import { t } from '../lib/i18n.js';
import { select } from '../ui/controls.js';
import { SOURCES, stateName } from '../ui/labels.js';

/** @type {Map<string, {label: Phrase, stepMinutes: number, steps: number}>} */
const RANGES = new Map([
  ['1h', { label: 'Last hour', stepMinutes: 5, steps: 12 }],
  ['24h', { label: 'Last 24 hours', stepMinutes: 60, steps: 24 }],
  ['7d', { label: 'Last 7 days', stepMinutes: 360, steps: 28 }],
  ['30d', { label: 'Last 30 days', stepMinutes: 1440, steps: 30 }],
  ['all', { label: 'Any time', stepMinutes: 1440, steps: 90 }],
]);
const DEFAULT_RANGE = '24h';
const STATUSES = ['success', 'failed', 'pending', 'running', 'queued', 'denied', 'expired', 'cancelled'];

/** The API's query for the filters in the address. Steps begin on the local clock's round times. @param {URLSearchParams} filters @param {'list' | 'stats'} use */
export function queryOf(filters, use) {
  const name = filters.get('range') ?? DEFAULT_RANGE;
  const { stepMinutes, steps } = RANGES.get(name) ?? { stepMinutes: 60, steps: 24 };
  const [stepMs, zoneMs] = [stepMinutes * 60_000, new Date().getTimezoneOffset() * 60_000];
  const from = (Math.floor((Date.now() - zoneMs) / stepMs) - steps + 1) * stepMs + zoneMs;
  const query = new URLSearchParams(filters);
  if (use === 'stats') query.set('stepMinutes', String(stepMinutes));
  if (use === 'stats' || name !== 'all') query.set('from', new Date(from).toISOString());
  return query;
}

/** @param {URLSearchParams} filters @param {(name: string, value: string) => void} change */
export function filterBar(filters, change) {
  /** @param {string} name @param {string} label @param {[string, string][]} options */
  const choice = (name, label, options, otherwise = '') => select(options, filters.get(name) ?? otherwise, { name, 'aria-label': label });
  /** @param {string} name @param {string} label */
  const text = (name, label) => h('input', { name, type: 'search', value: filters.get(name) ?? '', placeholder: label, 'aria-label': label, autocapitalize: 'none' });
  return h('div', { class: 'filters', role: 'search', change: ({ target }) => change(target.name, target.value.trim()) },
    choice('range', t('Period'), [...RANGES].map(([name, { label }]) => [name, t(label)]), DEFAULT_RANGE),
    choice('agentCode', t('Agent'), [['', t('All agents')], ...agents.map(({ agentCode }) => pair(agentCode, agentName))]),
    choice('source', t('Source'), [['', t('All sources')], ...Object.entries(SOURCES)]),
    choice('status', t('Status'), [['', t('All statuses')], ...STATUSES.map((status) => pair(status, stateName))]),
    text('userId', t('User id')), text('conversationId', t('Conversation id')));
}

/** @param {string} value @param {(value: string) => string} label @returns {[string, string]} */
const pair = (value, label) => [value, label(value)];
