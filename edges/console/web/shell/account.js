import { keepToken, sampleUsers, signOut } from '../api/credentials.js';
import { me, userName } from '../api/session.js';
import { h } from '../lib/dom.js';
import { t } from '../lib/i18n.js';
import { currentPath, href } from '../lib/router.js';
import { button } from '../ui/controls.js';
import { icon } from '../ui/icons.js';
import { avatar } from '../ui/labels.js';
import { preferences } from './preferences.js';

/** A button for each of the demo's other users. @param {string} [except] */
export const sampleSwitches = (except) => sampleUsers().filter(({ userId }) => userId !== except).map(({ userId, name, token }) => h('button', {
  class: 'person',
  click() {
    keepToken(token);
    location.assign(currentPath()[0] === 'approvals' ? href('approvals') : href());
  },
}, avatar(userId, name), h('strong', '', name)));

/** Who is signed in, and their menu. */
export function account() {
  const name = userName(me.userId);
  const others = sampleSwitches(me.userId);
  return [
    h('button', { class: 'person account', popovertarget: 'account-menu' }, avatar(me.userId, name),
      h('span', '', h('strong', '', name), h('small', '', others.length > 0 ? t('Switch user') : `${me.userId} · ${me.tenant}`)), icon('settings')),
    h('div', { id: 'account-menu', class: 'menu', popover: 'auto' },
      others.length > 0 && h('div', '', h('h4', '', t('Sample users')), others),
      preferences(),
      button(t('Sign out'), signOut, 'quiet', 'signOut')),
  ];
}
