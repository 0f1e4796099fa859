/** @import { View } from '../lib/dom.js' */
import { ACP, get } from '../api/http.js';
import { agentName, me, userName } from '../api/session.js';
import { socket } from '../api/socket.js';
import { fill, h, whenChanged } from '../lib/dom.js';
import { moment, relative } from '../lib/format.js';
import { t } from '../lib/i18n.js';
import { editable } from '../lib/json.js';
import { button, field, form, submit } from '../ui/controls.js';
import { labelledJson, revealed } from '../ui/data.js';
import { icon } from '../ui/icons.js';
import { badge } from '../ui/labels.js';

/** Returns an approval that the user may see. Of those, they cannot decide only their own that need a second person. @param {string} id */
export async function fetchApproval(id) {
  /** @type {Approval} */
  const approval = await get(`${ACP}/approvals/${id}`);
  return { ...approval, canDecide: !approval.approvers || approval.userId !== me.userId };
}

/** @param {Approval} approval */
export const isOpen = (approval) => (approval.status ?? 'pending') === 'pending';

/** A gate: what will run, for whom, and the means to decide. @param {Approval} approval @returns {Required<View>} */
export function gateCard(approval) {
  const node = h('section', { tabindex: -1, 'aria-label': t('Approval for {tool}', { tool: approval.toolName }) });
  const expiry = h('span', { title: moment(approval.expiresAt) });
  const footer = h('footer');

  const draw = whenChanged(() => [isOpen(approval) || approval.status, approval.canDecide, approval.userId, approval.editedInput, approval.reason], () => {
    const focused = node.contains(document.activeElement);
    node.className = isOpen(approval) ? 'gate open' : 'gate';
    fill(node,
      h('header', '', icon('shield'), h('h3', '', revealed(approval.toolName)), badge(approval.risk)),
      approval.description && h('p', '', approval.description),
      labelledJson(approval.editedInput ? t('Proposed input') : t('Input'), approval.input),
      labelledJson(t('Input as edited'), approval.editedInput),
      h('p', 'meta',
        approval.userId && h('span', '', t('Asked by {user} through {agent}', { user: userName(approval.userId), agent: agentName(approval.agentCode) })),
        isOpen(approval) && expiry),
      footer);
    offer();
    if (focused) node.focus();
  });

  function update() {
    fill(expiry, icon('clock'), t('Expires {when}', { when: relative(approval.expiresAt) }));
    draw();
  }

  function offer() {
    const mine = approval.userId === me.userId;
    if (!isOpen(approval)) {
      fill(footer, badge(approval.status ?? ''), approval.decidedBy && h('span', '', t('by {user}', { user: userName(approval.decidedBy) })),
        approval.reason && h('q', '', approval.reason));
    } else if (approval.canDecide) {
      fill(footer, button(t('Approve'), () => decide(true), 'primary', 'check'), button(t('Deny'), askWhy), mine && button(t('Edit'), edit, 'quiet', 'edit'));
    } else {
      fill(footer, badge('pending'), approval.canDecide === false && h('span', '', t('Someone else must decide.')),
        mine && approval.canDecide === false && button(t('Withdraw'), () => socket.request('cancel', { runId: approval.runId }).then(refresh), 'quiet'));
    }
  }

  /** @param {string} label @param {HTMLElement} control @param {HTMLElement} confirm @param {() => unknown} task */
  function ask(label, control, confirm, task) {
    const back = () => {
      offer();
      node.focus();
    };
    fill(footer, form(task, field(label, control), h('div', 'row', confirm, button(t('Back'), back, 'quiet'))));
    control.focus();
  }

  function askWhy() {
    const reason = h('input', { maxlength: 1000 });
    ask(t('Reason (optional)'), reason, submit(t('Deny'), 'danger'), () => decide(false, reason.value.trim()));
  }

  function edit() {
    const text = editable(approval.input ?? '{}');
    const input = h('textarea', { class: 'code', spellcheck: 'false', rows: Math.min(16, text.split('\n').length + 1) }, text);
    ask(t('Run with this input instead'), input, submit(t('Approve as edited')), () => {
      checkObject(input.value);
      return decide(true, '', input.value === text ? undefined : input.value);
    });
  }

  /** @param {boolean} confirmed @param {string} [reason] @param {JsonSource} [input] */
  async function decide(confirmed, reason, input) {
    const decision = JSON.stringify({ pendingTurnId: approval.pendingTurnId, toolId: approval.toolId, confirmed, reason });
    try {
      await socket.request('confirm', input ? `{"input":${input},${decision.slice(1)}` : decision);
    } finally {
      await refresh(); // after a refusal too: someone else may have been first
    }
  }

  async function refresh() {
    Object.assign(approval, await fetchApproval(approval.pendingTurnId));
    update();
  }

  update();
  return { node, update };
}

/** @param {string} text */
function checkObject(text) {
  try {
    JSON.parse(text);
  } catch (error) {
    throw new Error(t('This is not valid JSON: {reason}', { reason: /** @type {Error} */ (error).message }));
  }
  if (!text.trim().startsWith('{')) throw new Error(t('The input must be a JSON object.'));
}
