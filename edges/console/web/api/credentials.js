// Tokens live in sessionStorage: they end with the tab, and two tabs can be two users.

const TOKEN = 'parley.token';
const SAMPLES = 'parley.samples';
const NOTICE = 'parley.notice';

export const token = () => sessionStorage.getItem(TOKEN);

/** @param {string} value */
export const keepToken = (value) => sessionStorage.setItem(TOKEN, value);

/** Takes the tokens of a sign-in link out of the address, and reports whether there were any. */
export function takeTokensFromLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  const linked = link.get('token');
  if (!linked) return false;
  keepToken(linked);
  sessionStorage.setItem(SAMPLES, link.get('users') ?? '');
  history.replaceState(null, '', location.pathname + location.search);
  return true;
}

/** The demo's users. Their claims are read only to label the switcher. @returns {{userId: string, name: string, token: string}[]} */
export function sampleUsers() {
  return (sessionStorage.getItem(SAMPLES) ?? '').split(',').flatMap((sample) => {
    try {
      const payload = atob(sample.split('.')[1].replaceAll('-', '+').replaceAll('_', '/'));
      const claims = JSON.parse(new TextDecoder().decode(Uint8Array.from(payload, (byte) => byte.charCodeAt(0))));
      return [{ userId: String(claims.sub), name: String(claims.name ?? claims.sub), token: sample }];
    } catch {
      return [];
    }
  });
}

/** Forgets everything that the tab holds. */
export function signOut() {
  sessionStorage.clear();
  location.assign('/console/');
}

/** Asks for a new sign-in, and keeps the address and the unsent messages for after it. @param {string} reason */
export function signInAgain(reason) {
  sessionStorage.removeItem(TOKEN);
  sessionStorage.setItem(NOTICE, reason);
  location.reload();
}

/** Why the last sign-in ended, once. */
export function takeNotice() {
  const notice = sessionStorage.getItem(NOTICE);
  sessionStorage.removeItem(NOTICE);
  return notice ?? '';
}
