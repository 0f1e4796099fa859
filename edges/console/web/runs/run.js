import { ACP, call, get } from '../api/http.js';
import { agentName, senderName, userName } from '../api/session.js';
import { gateCard } from '../approvals/card.js';
import { fill, h } from '../lib/dom.js';
import { poll } from '../lib/events.js';
import { cost, count, duration, moment } from '../lib/format.js';
import { t } from '../lib/i18n.js';
import { href } from '../lib/router.js';
import { button, copyButton, fold } from '../ui/controls.js';
import { facts, jsonView, labelledJson } from '../ui/data.js';
import { badge, notice, SOURCES } from '../ui/labels.js';
import { markdown, setMarkdown } from '../ui/markdown.js';
import { section, sheet, topBar } from '../ui/page.js';
import { loadInto } from '../ui/states.js';
import { toolCall } from '../ui/tool-call.js';
import { waterfall } from './waterfall.js';

const POLL_MS = 2000;

/** @param {Run} run */
const isOpen = (run) => run.durationMs === null;

/** @param {string} id @param {AbortSignal} closed */
export function runPage(id, closed) {
  const body = h('div', 'stack run');
  /** @type {RunRecord | undefined} */
  let record;
  const progress = () => record && `${record.run.runStatus} ${record.spans.length}`;

  /** @returns {Promise<HTMLElement>} */
  async function load() {
    const before = progress();
    record = /** @type {RunRecord} */ (await get(`/api/admin/agent-runs/${id}`));
    return progress() === before ? body : fill(body, recordView(record, () => call('POST', `${ACP}/runs/${id}/cancel`).then(load)));
  }

  poll(() => record && isOpen(record.run) && load().catch(() => {}), POLL_MS, closed);
  return [topBar(t('Run'), h('a', { class: 'button quiet', href: href('runs') }, t('All runs'))), sheet('wide', loadInto(h('div'), load))];
}

/** @param {RunRecord} record @param {() => unknown} cancel */
function recordView({ run, spans, messages, prompt, toolCalls, approvals, audit }, cancel) {
  return [
    h('div', 'row run-title', h('h2', '', run.runId), badge(run.runStatus), isOpen(run) && button(t('Cancel run'), cancel, 'small')),
    run.runStatus === 'failed' && notice('bad', run.error ?? ''),
    run.outcomeUnknown && notice('warn', t('A tool was interrupted, and may or may not have done its work. Check before you repeat it.')),
    summary(run),
    section(t('Trace'), waterfall(spans)),
    h('div', 'columns',
      h('div', 'stack',
        section(t('Messages'), h('div', 'card stack', messages.map(said))),
        prompt && section(t('Prompt'), h('div', 'card folds', promptView(prompt))),
        section(t('Audit'), h('div', 'card folds', audit.length > 0 ? audit.map(audited) : h('small', '', t('Nothing yet'))))),
      h('div', 'stack',
        section(t('Tool calls'), h('div', 'card folds', toolCalls.length > 0 ? toolCalls.map(toolCall) : h('small', '', t('No tool was called.')))),
        approvals.length > 0 && section(t('Decisions'), approvals.map((approval) => gateCard(approval).node)),
        labelledJson(t('Metadata'), run.metadata))),
  ];
}

/** @param {Run} run */
const summary = (run) => facts([
  [t('Started'), moment(run.createdAt)],
  [t('Duration'), duration(run.durationMs)],
  [t('Tokens'), t('{input} in, {output} out', { input: count(run.inputTokens), output: count(run.outputTokens) })],
  [t('Cost'), cost(run.costUsd)],
  [t('User'), run.caller === run.userId ? userName(run.userId) : t('{user}, through {caller}', { user: userName(run.userId), caller: run.caller })],
  [t('Agent'), [agentName(run.agentCode), run.model].filter(Boolean).join(' · ')],
  [t('Source'), h('a', { href: `${href('runs')}?range=all&conversationId=${run.conversationId}` }, `${SOURCES[run.source] ?? run.source} · ${run.conversationId}`)],
  [t('Trace id'), h('span', 'row trace-id', h('code', '', run.traceId), copyButton(() => run.traceId))],
], 'card');

/** @param {Message} message */
const said = (message) => h('div', 'labelled', h('h4', '', senderName(message)),
  message.sender === 'assistant' ? setMarkdown(markdown(), message.content) : h('p', 'plain-text', message.content));

/** @param {Prompt} prompt */
const promptView = ({ system, messages }) => [{ role: 'system', content: system, calls: [] }, ...messages ?? []].map(({ role, content, calls = [] }) => fold(
  [h('code', '', role), h('small', 'excerpt', content.slice(0, 200) || calls.map(({ name }) => name).join(', '))],
  () => [content && h('pre', 'json', content), ...calls.map(({ name, input }) => labelledJson(name, input))],
));

/** @param {Audit} record */
const audited = ({ action, caller, at, detail }) => fold([h('code', '', action), h('small', 'excerpt', `${userName(caller)} · ${moment(at)}`)], () => jsonView(detail));
