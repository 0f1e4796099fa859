/** @import { Child } from '../lib/dom.js' */
/** @import { Icon } from './icons.js' */
import { fill, h } from '../lib/dom.js';
import { t } from '../lib/i18n.js';
import { icon } from './icons.js';

const TOAST_MS = 6000;

export const loading = () => h('div', { class: 'loading', role: 'status', 'aria-label': t('Loading') }, h('i'), h('i'), h('i'));

/** @param {Icon} symbol @param {string} title @param {string} text @param {Child} [action] */
export const empty = (symbol, title, text, action) => h('div', 'empty', icon(symbol), h('h2', '', title), h('p', '', text), action);

/** @param {unknown} error @param {() => unknown} retry */
export const failure = (error, retry) =>
  empty('alert', t('This could not be loaded'), /** @type {Error} */ (error).message, h('button', { class: 'button', click: retry }, t('Try again')));

/** Shows that an element's content is loading, and then the content or why there is none. @param {HTMLElement} node @param {() => Promise<Child | Child[]>} load */
export function loadInto(node, load) {
  fill(node, loading());
  load().catch((error) => failure(error, () => loadInto(node, load))).then((content) => fill(node, content));
  return node;
}

/** @param {string} message */
export function toast(message) {
  const node = h('div', { class: 'toast', role: 'alert', popover: 'manual' }, icon('alert'), message);
  (document.querySelector('dialog[open]') ?? document.body).append(node);
  node.showPopover();
  setTimeout(() => node.remove(), TOAST_MS);
}
