import { call, get, IM } from '../api/http.js';
import { fill, h } from '../lib/dom.js';
import { splitList } from '../lib/format.js';
import { t } from '../lib/i18n.js';
import { button, field, form, submit } from '../ui/controls.js';
import { section } from '../ui/page.js';
import { loadInto } from '../ui/states.js';
import { agentSelect } from './welcome.js';

/** How to read each editor's rule. @type {WeakMap<Element, () => Rule>} */
const readers = new WeakMap();

/** @param {Rule} rule */
function ruleEditor(rule) {
  const text = (/** @type {string} */ name, value = '', placeholder = '') => h('input', { name, value, placeholder, autocapitalize: 'none', autocomplete: 'off' });
  const { when } = rule;
  const [keyword, regex, category] = [text('keyword', when.keyword), text('regex', when.regex), text('category', when.category)];
  const [from, tools] = [text('from', when.from?.join(', '), t('anyone')), text('tools', rule.tools?.join(', '), t('none'))];
  const [cooldown, runAs] = [text('cooldown', rule.cooldown, '5m'), text('runAs', rule.runAs, t('you'))];
  const always = h('input', { type: 'checkbox', checked: when.always === true });
  const agent = agentSelect(rule.agentCode);
  /** @type {HTMLElement} */
  const node = h('fieldset', { class: 'rule', 'aria-label': t('Rule') },
    field(t('Keyword'), keyword), field(t('Regular expression'), regex), field(t('Category'), category), field(t('From'), from),
    field(t('Agent'), agent), field(t('Tools'), tools), field(t('Cooldown'), cooldown), field(t('Runs as'), runAs),
    h('label', 'row', always, t('Every message')), button(t('Remove rule'), () => node.remove(), 'small quiet'));
  readers.set(node, () => ({
    ...rule,
    when: { keyword: keyword.value, regex: regex.value, category: category.value.trim(), always: always.checked, from: splitList(from.value) },
    agentCode: agent.value, tools: splitList(tools.value), cooldown: cooldown.value.trim() || undefined, runAs: runAs.value.trim(),
  }));
  return node;
}

/** The owner's auto-reply rules. @param {number} id */
export function rulesSection(id) {
  const path = `${IM}/${id}/rules`;
  const list = h('div', 'stack');
  const saved = h('small', { role: 'status' });
  const show = (/** @type {{rules: Rule[]}} */ { rules }) => fill(list, rules.map(ruleEditor));

  async function save() {
    show(await call('PUT', path, { rules: [...list.children].map((editor) => readers.get(editor)?.()) }));
    fill(saved, t('Saved'));
  }

  function add() {
    list.appendChild(ruleEditor({ when: {} })).querySelector('input')?.focus();
    fill(saved);
  }

  list.addEventListener('input', () => fill(saved));
  return section(t('Auto-reply rules'),
    h('small', '', t('The first rule that matches a message answers it. A rule acts with your rights for whoever writes, so give it only the tools that it needs.')),
    loadInto(h('div'), async () => form(save, show(await get(path)), h('div', 'row', button(t('Add rule'), add, '', 'plus'), submit(t('Save rules'), ''), saved))));
}
