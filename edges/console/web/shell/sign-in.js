import { keepToken } from '../api/credentials.js';
import { get } from '../api/http.js';
import { beginSignIn } from '../api/oidc.js';
import { fill, h } from '../lib/dom.js';
import { t } from '../lib/i18n.js';
import { button, field, form, submit } from '../ui/controls.js';
import { notice } from '../ui/labels.js';
import { sampleSwitches } from './account.js';
import { preferences } from './preferences.js';

export const logo = () => h('img', { class: 'logo', src: '/console/logo.svg', alt: '' });

/** @param {string} reason why the user is here, if something went wrong */
export function signInPage(reason) {
  const token = h('input', { name: 'token', type: 'password', required: true, autocomplete: 'off' });
  const single = h('div', 'stack');
  get('/console/settings.json').then(
    ({ oidc }) => oidc && fill(single, button(t('Continue with single sign-on'), () => beginSignIn(oidc), 'primary')),
    (error) => fill(single, notice('warn', error.message)));

  function signIn() {
    const pasted = token.value.replace(/^\s*bearer\s/i, '').replace(/[\s"']/g, '');
    if (!/^[\w-]+\.[\w-]+\.[\w-]*$/.test(pasted)) throw new Error(t('A token is three runs of letters and digits, joined by dots.'));
    keepToken(pasted);
    location.reload();
  }

  return h('main', 'sign-in', h('div', 'card stack',
    logo(), h('h1', '', t('Sign in to Parley')), reason && notice('warn', reason), single, sampleSwitches(),
    form(signIn, field(t('Access token'), token, t('Make one with: parley token --user YOUR_ID')), submit(t('Sign in')))),
  preferences());
}
