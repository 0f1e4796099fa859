/** @import { Child } from '../lib/dom.js' */
/** @import { Mentionable } from './mentions.js' */
import { h } from '../lib/dom.js';
import { t } from '../lib/i18n.js';
import { iconButton } from '../ui/controls.js';
import { mentionMenu } from './mentions.js';

/** Safari ends a composition before the key that ends it arrives, and marks that key only by this code. */
const INPUT_METHOD_KEY = 229;

/**
 * The box that one writes in. The draft outlives a reload.
 * @param {{placeholder: string, draftKey: string, send: (text: string) => unknown, typing?: () => void, mentionable?: () => Mentionable[], extra?: Child}} options
 */
export function composer({ placeholder, draftKey, send, typing, mentionable = () => [], extra }) {
  const input = h('textarea', { rows: 1, placeholder, 'aria-label': placeholder, dir: 'auto', enterkeyhint: 'send' }, sessionStorage.getItem(draftKey));
  const mentions = mentionMenu(input, mentionable);
  const sendButton = iconButton('send', t('Send'), async () => {
    await send(input.value.replace(/^\s*\n/, '').trimEnd());
    input.value = '';
    input.focus();
    edited();
  }, 'send');

  function edited() {
    sendButton.disabled = input.value.trim() === '';
    input.style.height = 'auto';
    if (input.isConnected) input.style.height = `${input.scrollHeight}px`;
    sessionStorage.setItem(draftKey, input.value);
  }

  input.addEventListener('input', () => {
    edited();
    if (input.value) typing?.();
  });
  input.addEventListener('keydown', (event) => {
    if (event.isComposing || event.keyCode === INPUT_METHOD_KEY || mentions.takes(event)) return;
    if (event.key !== 'Enter' || event.shiftKey) return;
    event.preventDefault();
    sendButton.click();
  });
  edited();
  setTimeout(() => {
    edited();
    if (matchMedia('(hover: hover)').matches) input.focus(); // on a phone, the keyboard would cover the conversation
  });
  return h('div', 'composer', mentions.node, input, extra, sendButton);
}
