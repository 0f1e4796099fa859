import { h } from '../lib/dom.js';
import { duration } from '../lib/format.js';
import { t } from '../lib/i18n.js';
import { fold } from './controls.js';
import { labelledJson } from './data.js';
import { icon } from './icons.js';
import { badge } from './labels.js';

/** A tool call, folded. @param {ToolCall} call */
export const toolCall = (call) => fold(
  [icon('tool'), h('code', '', call.toolName), badge(call.status), !!call.durationMs && h('small', '', duration(call.durationMs))],
  () => (call.input || call.result
    ? [labelledJson(t('Input'), call.input), labelledJson(t('Result'), call.result)]
    : h('small', '', t('Only the person who asked can see the input and the result.'))),
);
