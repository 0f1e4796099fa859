// The server renders Markdown. Its HTML is the only markup that the console ever writes, and the
// page's Trusted Types policy makes the browser hold every other module to that.
import { call } from '../api/http.js';
import { fill, h } from '../lib/dom.js';
import { coalesce, pause } from '../lib/events.js';
import { copyButton } from './controls.js';

const MAX_TEXTS = 100;
const MAX_CHARACTERS = 128 * 1024;
const REST_MS = 80;
const RETRY_MS = 2000;

const asIs = { createHTML: (/** @type {string} */ html) => html };
const policy = /** @type {any} */ (window).trustedTypes?.createPolicy('markdown', asIs) ?? asIs;

/** The latest text of each element that waits to be rendered. @type {Map<HTMLElement, string>} */
const waiting = new Map();

const flush = coalesce(async () => {
  await pause(0); // everything that one update draws goes in one batch
  const batch = takeBatch();
  if (batch.length === 0) return;
  try {
    const { html } = await call('POST', '/api/markdown', { texts: batch.map(([, text]) => text) });
    for (const [i, [node, text]] of batch.entries()) show(node, text, html[i]);
    await pause(Math.max(...batch.map(([, text]) => text.length)) / 200); // a long answer is redrawn less often
  } catch (error) {
    const mayPass = ['offline', 'limit_exceeded'].includes(/** @type {{code: string}} */ (error).code);
    for (const [node, text] of batch) {
      const latest = waiting.get(node) ?? text;
      show(node, latest, null);
      if (mayPass && node.isConnected) waiting.set(node, latest);
    }
    await pause(RETRY_MS);
  }
  if (waiting.size > 0) flush();
}, REST_MS);

function takeBatch() {
  const batch = [];
  let room = MAX_CHARACTERS;
  for (const [node, text] of waiting) {
    if (text.length > MAX_CHARACTERS) {
      show(node, text, null);
    } else {
      room -= text.length;
      if (room < 0 || batch.length === MAX_TEXTS) break;
      batch.push(/** @type {const} */ ([node, text]));
    }
    waiting.delete(node);
  }
  return batch;
}

/** @param {HTMLElement} node @param {string} text @param {string | null} html */
function show(node, text, html) {
  node.className = html === null ? 'prose plain-text' : 'prose';
  if (html === null) {
    fill(node, text);
    return;
  }
  node.innerHTML = policy.createHTML(html);
  for (const block of node.querySelectorAll('pre')) block.append(copyButton(() => block.textContent ?? '') ?? '');
}

/** Shows the text in an element that markdown made, soon. @param {HTMLElement} node @param {string} text */
export function setMarkdown(node, text) {
  if (node.classList.contains('unrendered')) fill(node, text);
  waiting.set(node, text);
  flush();
  return node;
}

export const markdown = () => h('div', 'prose plain-text unrendered');
