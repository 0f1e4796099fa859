import { fill, h } from '../lib/dom.js';
import { t } from '../lib/i18n.js';
import { agentAvatar, avatar } from '../ui/labels.js';

/** @typedef {{handle: string, name: string, agent?: boolean}} Mentionable */

const MAX_CHOICES = 8;

/** Completes the name after an @. @param {HTMLTextAreaElement} input @param {() => Mentionable[]} candidates */
export function mentionMenu(input, candidates) {
  const node = h('ul', { class: 'mentions', id: 'mentions', role: 'listbox', 'aria-label': t('Mention'), hidden: true });
  /** @type {Mentionable[]} */
  let choices = [];
  let chosen = 0;
  let start = 0;

  function search() {
    const found = /(?<![\w/])[@＠]([^\s@＠]*)$/.exec(input.value.slice(0, input.selectionStart));
    const typed = found?.[1].toLowerCase() ?? '';
    start = found?.index ?? 0;
    offer(found ? candidates().filter(({ handle, name }) => [handle, name].some((text) => text.toLowerCase().startsWith(typed))) : []);
  }

  /** @param {Mentionable[]} matches */
  function offer(matches, index = 0) {
    [choices, chosen] = [matches.slice(0, MAX_CHOICES), index];
    node.hidden = choices.length === 0;
    input.setAttribute('aria-activedescendant', node.hidden ? '' : `mention-${chosen}`);
    fill(node, choices.map((choice, i) => h('li',
      { id: `mention-${i}`, role: 'option', 'aria-selected': String(i === chosen), mousedown: (event) => accept(choice, event) },
      choice.agent ? agentAvatar() : avatar(choice.handle, choice.name), h('strong', '', choice.name), h('small', '', `@${choice.handle}`))));
  }

  /** @param {Mentionable} choice @param {Event} event */
  function accept(choice, event) {
    event.preventDefault();
    input.setRangeText(`@${choice.handle} `, start, input.selectionStart, 'end');
    input.dispatchEvent(new Event('input'));
  }

  /** Reports whether the menu took the key. @param {KeyboardEvent} event */
  function takes(event) {
    if (node.hidden) return false;
    const step = { ArrowDown: 1, ArrowUp: choices.length - 1 }[event.key];
    if (step !== undefined) offer(choices, (chosen + step) % choices.length);
    else if (event.key === 'Enter' || event.key === 'Tab') accept(choices[chosen], event);
    else if (event.key === 'Escape') offer([]);
    else return false;
    event.preventDefault();
    return true;
  }

  input.setAttribute('aria-controls', node.id);
  input.addEventListener('input', search);
  input.addEventListener('keyup', ({ key }) => ['ArrowLeft', 'ArrowRight', 'Home', 'End'].includes(key) && search());
  for (const leaving of ['blur', 'click']) input.addEventListener(leaving, () => offer([]));
  return { node, takes };
}
