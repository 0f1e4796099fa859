import { get } from '../api/http.js';
import { agentName, userName } from '../api/session.js';
import { h } from '../lib/dom.js';
import { cost, count, dayAndClock, duration, moment } from '../lib/format.js';
import { t } from '../lib/i18n.js';
import { href } from '../lib/router.js';
import { iconButton } from '../ui/controls.js';
import { table } from '../ui/data.js';
import { badge, SOURCES } from '../ui/labels.js';
import { sheet, topBar } from '../ui/page.js';
import { empty, loadInto } from '../ui/states.js';
import { charts } from './charts.js';
import { filterBar, queryOf } from './filters.js';

const PAGE_SIZE = 25;
const UNCHARTED_FILTERS = ['status', 'userId', 'conversationId'];

/** @param {Run} run */
const row = (run) => [
  h('a', { href: href('runs', run.runId), title: moment(run.createdAt) }, dayAndClock(run.createdAt)),
  badge(run.runStatus), userName(run.userId), agentName(run.agentCode), SOURCES[run.source] ?? run.source,
  duration(run.durationMs), count(run.inputTokens + run.outputTokens), cost(run.costUsd),
];

export function runsPage() {
  const filters = new URLSearchParams(location.search);
  // Each load has an element of its own, so a slow reply cannot overwrite a later one.
  const loadCharts = () => loadInto(h('div', 'charts'), async () => charts(await get(`/api/admin/run-stats?${queryOf(filters, 'stats')}`)));
  const loadList = () => loadInto(h('div', 'stack'), async () => listView(await get(`/api/admin/agent-runs?size=${PAGE_SIZE}&${queryOf(filters, 'list')}`)));
  const [chartArea, listArea] = [h('div', '', loadCharts()), h('div', { tabindex: -1 }, loadList())];
  const scope = h('small', '', t('The charts follow only the period, the agent and the source.'));
  const explainScope = () => scope.toggleAttribute('hidden', !UNCHARTED_FILTERS.some((name) => filters.has(name)));
  explainScope();

  /** @param {string} name @param {string} value */
  function change(name, value) {
    filters.delete('page');
    if (value) filters.set(name, value);
    else filters.delete(name);
    history.pushState(null, '', href('runs') + (filters.size > 0 ? `?${filters}` : ''));
    if (name === 'page') listArea.focus(); // the button that had the focus is about to go
    reload(name !== 'page' && !UNCHARTED_FILTERS.includes(name));
    explainScope();
  }

  function reload(withCharts = true) {
    if (withCharts) chartArea.replaceChildren(loadCharts());
    listArea.replaceChildren(loadList());
  }

  /** @param {List<Run>} list */
  function listView({ items, total, page }) {
    if (total === 0) return empty('chart', t('No runs match'), t('Every turn leaves a run here. Try a longer period or fewer filters.'));
    const pages = Math.ceil(total / PAGE_SIZE);
    const previous = iconButton('back', t('Previous page'), () => change('page', String(Math.min(pages, page - 1))));
    const next = iconButton('next', t('Next page'), () => change('page', String(page + 1)));
    [previous.disabled, next.disabled] = [page === 1, page >= pages];
    const headings = [t('Started'), t('Status'), t('User'), t('Agent'), t('Source'), t('Duration'), t('Tokens'), t('Cost')];
    return [table(headings, items.map(row), 'runs'),
      h('div', 'row pager', h('small', '', total === 1 ? t('1 run') : t('{n} runs', { n: count(total) })), previous, h('small', '', `${count(page)} / ${count(pages)}`), next)];
  }

  return [topBar(t('Runs'), iconButton('retry', t('Refresh'), () => reload())), sheet('wide', filterBar(filters, change), chartArea, scope, listArea)];
}
