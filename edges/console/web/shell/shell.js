import { socket } from '../api/socket.js';
import { watchInbox } from '../approvals/inbox.js';
import { approvalPage, approvalsPage } from '../approvals/page.js';
import { watchConversations } from '../chat/directory.js';
import { chatPage } from '../chat/page.js';
import { welcomePage } from '../chat/welcome.js';
import { fill, h } from '../lib/dom.js';
import { t } from '../lib/i18n.js';
import { currentPath, navigated, startRouter } from '../lib/router.js';
import { runsPage } from '../runs/list.js';
import { runPage } from '../runs/run.js';
import { button } from '../ui/controls.js';
import { showDrawer, topBar } from '../ui/page.js';
import { empty } from '../ui/states.js';
import { sidebar } from './sidebar.js';

/** The view of the current address. @param {AbortSignal} closed aborts when another takes its place */
function currentView(closed) {
  const [area, id] = currentPath();
  if (area === '' || (area === 'chat' && !id)) return welcomePage();
  if (area === 'chat' && /^\d+$/.test(id)) return chatPage(Number(id), closed);
  if (area === 'approvals') return id ? approvalPage(id, closed) : approvalsPage(closed);
  if (area === 'runs') return id ? runPage(id, closed) : runsPage();
  return [topBar(t('Not found')), empty('alert', t('Not found'), t('There is nothing at this address.'))];
}

/** Draws the signed-in console and keeps it live. */
export function startShell() {
  const main = h('main', { tabindex: -1 });
  const connection = h('div', { class: 'connection', role: 'status' });
  fill(document.body, button(t('Skip to content'), () => main.focus(), 'skip'), sidebar(), h('div', { class: 'scrim', click: () => showDrawer(false) }), main, connection);

  /** @type {AbortController | undefined} */
  let view;
  navigated.listen(() => {
    view?.abort();
    view = new AbortController();
    showDrawer(false);
    fill(main, currentView(view.signal)).focus();
  });
  addEventListener('keydown', ({ key }) => key === 'Escape' && showDrawer(false));
  matchMedia('(max-width: 52rem)').addEventListener('change', () => showDrawer(false));
  socket.connected.listen((open) => fill(connection, !open && t('Reconnecting…')));
  socket.start();
  watchConversations();
  watchInbox();
  startRouter();
}
