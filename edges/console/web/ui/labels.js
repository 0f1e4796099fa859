/** @import { Phrase } from '../lib/i18n.js' */
import { h } from '../lib/dom.js';
import { t } from '../lib/i18n.js';
import { icon } from './icons.js';

/** The states of runs, approvals and tool calls, and the risks of tools. @type {Record<string, [Phrase, string]>} */
const STATES = {
  queued: ['Queued', 'plain'], running: ['Running', 'info'], pending: ['Awaiting approval', 'warn'], success: ['Succeeded', 'good'],
  approved: ['Approved', 'good'], denied: ['Denied', 'plain'], expired: ['Expired', 'plain'], cancelled: ['Cancelled', 'plain'],
  failed: ['Failed', 'bad'], refused: ['Refused', 'bad'], unknown: ['Outcome unknown', 'warn'], not_run: ['Not run', 'plain'],
  read: ['Reads data', 'plain'], write: ['Changes data', 'warn'], destructive: ['Destructive', 'bad'],
};

/** @param {string} state */
export const stateName = (state) => (STATES[state] ? t(STATES[state][0]) : state);

/** @param {string} state */
export const badge = (state) => h('span', `badge ${STATES[state]?.[1] ?? 'plain'}`, stateName(state));

/** @type {Record<string, string>} */
export const SOURCES = { acp: 'ACP', im_dm: t('Direct message'), im_group: t('Group'), im_rule: t('Rule'), agui: 'AG-UI', aisdk: 'AI SDK', mcp: 'MCP' };

/** A person's initial, on a colour that their id decides. @param {string} id @param {string} name */
export function avatar(id, name) {
  const hue = [...id].reduce((sum, letter) => (sum * 47 + (letter.codePointAt(0) ?? 0)) % 360, 0);
  return h('span', { class: 'avatar', '--hue': hue, 'aria-hidden': 'true' }, ([...name][0] ?? '').toUpperCase());
}

export const agentAvatar = () => h('span', 'avatar agent', icon('agent'));

/** @param {number} n */
export const counter = (n) => n > 0 && h('span', 'counter', n > 99 ? '99+' : String(n));

/** @param {'warn' | 'bad'} tone @param {string} text */
export const notice = (tone, text) => h('p', `notice ${tone}`, icon('alert'), h('span', '', text));
