/** @import { Child } from '../lib/dom.js' */
import { h } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { t } from '../lib/i18n.js';
import { editable, layOut, parseRecords, reveal } from '../lib/json.js';

const MAX_COLOURED = 20_000;
const MAX_ROWS = 100;
const MAX_COLUMNS = 30;

/** Text with each invisible or direction-changing character spelled out. @param {string} text */
export const revealed = (text) => reveal(text).map((piece, i) => (i % 2 ? h('mark', { title: t('An invisible character') }, piece) : piece));

/** All of a JSON value, exactly. @param {JsonSource} source */
export function jsonView(source) {
  if (source.length > MAX_COLOURED) return h('pre', 'json', editable(source));
  return h('pre', 'json', layOut(source).map(({ text, kind }) => (kind ? h('span', kind, revealed(text)) : text)));
}

/** @param {string} label @param {JsonSource} [source] */
export const labelledJson = (label, source) => source && source !== 'null' && h('div', 'labelled', h('h4', '', label), jsonView(source));

/** @param {string[]} headings @param {Child[][]} rows @param {string} [look] */
export const table = (headings, rows, look = '') =>
  h('div', { class: `table ${look}`, tabindex: 0 }, h('table', '',
    h('thead', '', h('tr', '', headings.map((heading) => h('th', { scope: 'col' }, heading)))),
    h('tbody', '', rows.map((cells) => h('tr', '', cells.map((cell) => h('td', '', cell)))))));

/** A tool's list of records. @param {NonNullable<ToolCall['table']>} result */
export function resultTable({ columns, rows }) {
  const records = parseRecords(rows);
  const shown = columns.slice(0, MAX_COLUMNS);
  const cell = (/** @type {JsonSource} */ source) => (source[0] === '"' ? JSON.parse(source) : source);
  const cells = records.slice(0, MAX_ROWS).map((record) => shown.map((column) => Object.hasOwn(record, column) && cell(record[column])));
  const cut = records.length > MAX_ROWS || columns.length > MAX_COLUMNS;
  return h('div', 'result', table(shown, cells),
    cut && h('small', '', t('This table is cut short. Open the tool call for all {n} records.', { n: count(records.length) })));
}

/** @param {[string, Child][]} pairs @param {string} [look] */
export const facts = (pairs, look = '') => h('dl', `facts ${look}`, pairs.map(([name, value]) => h('div', '', h('dt', '', name), h('dd', '', value))));
