import { h } from '../lib/dom.js';
import { language, t } from '../lib/i18n.js';
import { field, select } from '../ui/controls.js';

const theme = () => localStorage.getItem('parley.theme') ?? 'system';

export function applyPreferences() {
  document.documentElement.lang = language;
  document.documentElement.dataset.theme = theme();
}

export function preferences() {
  /** @param {string} name @param {() => void} then */
  const keep = (name, then) => ({
    name,
    change(/** @type {{target: HTMLSelectElement}} */ { target }) {
      localStorage.setItem(`parley.${name}`, target.value);
      then();
    },
  });
  return h('div', 'preferences',
    field(t('Theme'), select([['system', t('System')], ['light', t('Light')], ['dark', t('Dark')]], theme(), keep('theme', applyPreferences))),
    field(t('Language'), select([['en', 'English'], ['zh-CN', '简体中文']], language, keep('language', () => location.reload()))));
}
