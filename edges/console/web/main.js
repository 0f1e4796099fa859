import { signOut, takeNotice, takeTokensFromLink, token } from './api/credentials.js';
import { finishSignIn } from './api/oidc.js';
import { loadSession } from './api/session.js';
import { fill, h } from './lib/dom.js';
import { t } from './lib/i18n.js';
import { currentPath } from './lib/router.js';
import { applyPreferences } from './shell/preferences.js';
import { startShell } from './shell/shell.js';
import { signInPage } from './shell/sign-in.js';
import { button } from './ui/controls.js';
import { failure } from './ui/states.js';

applyPreferences();
takeTokensFromLink();
addEventListener('hashchange', () => takeTokensFromLink() && location.reload());

const refusal = currentPath()[0] === 'callback' ? await finishSignIn().catch((error) => error.message) : '';
if (token()) {
  await loadSession().then(startShell, (error) =>
    fill(document.body, h('main', 'sign-in', failure(error, () => location.reload()), button(t('Sign out'), signOut, 'quiet'))));
} else {
  fill(document.body, signInPage(refusal || takeNotice()));
}
