/** @import { Attributes, Child } from '../lib/dom.js' */
/** @import { Icon } from './icons.js' */
import { fill, h } from '../lib/dom.js';
import { t } from '../lib/i18n.js';
import { icon } from './icons.js';
import { toast } from './states.js';

/** Makes a listener of a task: a failure is shown, and a second press is ignored meanwhile. @param {() => unknown} task @param {(message: string) => void} [show] */
function guarded(task, show = toast) {
  let busy = false;
  return async (/** @type {Event} */ event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    try {
      await task();
    } catch (error) {
      show(/** @type {Error} */ (error).message);
    }
    busy = false;
  };
}

/** @param {string} label @param {() => unknown} task @param {string} [look] @param {Icon} [symbol] */
export const button = (label, task, look = '', symbol) =>
  h('button', { type: 'button', class: `button ${look}`, click: guarded(task) }, symbol && icon(symbol), label);

/** @param {Icon} symbol @param {string} label @param {() => unknown} task @param {string} [look] */
export const iconButton = (symbol, label, task, look = '') =>
  h('button', { type: 'button', class: `icon-button ${look}`, title: label, 'aria-label': label, click: guarded(task) }, icon(symbol));

/** @param {string} label @param {string} [look] */
export const submit = (label, look = 'primary') => h('button', `button ${look}`, label);

/** @param {() => string} text */
export function copyButton(text) {
  const node = iconButton('copy', t('Copy'), async () => {
    await navigator.clipboard.writeText(text());
    fill(node, icon('check'));
    setTimeout(() => fill(node, icon('copy')), 1500);
  });
  return navigator.clipboard ? node : null; // browsers offer none over plain HTTP
}

/** A form that shows its task's failure in place. @param {() => unknown} task @param {...(Child | Child[])} children */
export function form(task, ...children) {
  const problem = h('p', { class: 'problem', role: 'alert' });
  const attempt = () => {
    fill(problem);
    return task();
  };
  return h('form', { class: 'stack', submit: guarded(attempt, (message) => fill(problem, message)) }, ...children, problem);
}

/** @param {string} label @param {HTMLElement} control @param {string} [hint] */
export const field = (label, control, hint) => h('label', 'field', h('span', '', label), control, hint && h('small', '', hint));

/** @param {[value: string, label: string][]} options @param {string} chosen @param {Attributes} [attributes] */
export function select(options, chosen, attributes) {
  const all = options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]];
  return h('select', attributes, all.map(([value, label]) => h('option', { value, selected: value === chosen }, label)));
}

/** Opens a modal dialog, which is removed when it closes. @param {string} title @param {...(Child | Child[])} children */
export function dialog(title, ...children) {
  /** @type {HTMLDialogElement} */
  const node = h('dialog', { 'aria-label': title, close: () => node.remove() });
  fill(node, h('header', '', h('h2', '', title), iconButton('close', t('Close'), () => node.close())), h('div', 'stack', ...children));
  document.body.append(node);
  node.showModal();
  return node;
}

/** A disclosure whose content is built when it is first opened. @param {Child[]} summary @param {() => Child | Child[]} content */
export function fold(summary, content) {
  const body = h('div', 'fold-body');
  const toggle = () => body.hasChildNodes() || fill(body, content());
  return h('details', { class: 'fold', toggle }, h('summary', '', summary, icon('next')), body);
}
