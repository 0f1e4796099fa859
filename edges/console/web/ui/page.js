/** @import { Child } from '../lib/dom.js' */
import { h } from '../lib/dom.js';
import { t } from '../lib/i18n.js';
import { iconButton } from './controls.js';

/** Opens or closes the sidebar, where the screen is too narrow to keep it. @param {boolean} open */
export function showDrawer(open) {
  document.body.classList.toggle('drawer-open', open);
  document.querySelector('main')?.toggleAttribute('inert', open);
  if (open) /** @type {HTMLElement} */ (document.querySelector('.sidebar nav a')).focus();
}

/** The bar at the top of a view. @param {string} title @param {...(Child | Child[])} extras */
export function topBar(title, ...extras) {
  document.title = `${title} · Parley`;
  return h('header', 'top-bar', iconButton('menu', t('Menu'), () => showDrawer(true), 'narrow-only'), h('h1', '', title), ...extras);
}

/** A view's scrolling body. @param {string} look @param {...(Child | Child[])} children */
export const sheet = (look, ...children) => h('div', 'scroller', h('div', `sheet ${look}`, ...children));

/** @param {string} title @param {...(Child | Child[])} children */
export const section = (title, ...children) => h('section', 'stack', h('h2', '', title), ...children);
