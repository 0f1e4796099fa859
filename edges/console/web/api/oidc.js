// The authorization code flow with PKCE, as a public client.
import { t } from '../lib/i18n.js';
import { href } from '../lib/router.js';
import { keepToken } from './credentials.js';

/** @typedef {{authorizationEndpoint: string, tokenEndpoint: string, clientId: string, audience: string}} Provider */

const ATTEMPT = 'parley.oidc';
const redirectUri = location.origin + href('callback');

/** @param {Uint8Array} bytes */
const base64url = (bytes) => btoa(String.fromCharCode(...bytes)).replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');
const secret = () => base64url(crypto.getRandomValues(new Uint8Array(32)));

/** Leaves for the provider's page. @param {Provider} provider */
export async function beginSignIn(provider) {
  if (!isSecureContext) throw new Error(t('Single sign-on needs HTTPS.'));
  const attempt = { provider, state: secret(), verifier: secret(), from: location.pathname + location.search };
  sessionStorage.setItem(ATTEMPT, JSON.stringify(attempt));
  const challenge = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(attempt.verifier));
  const url = new URL(provider.authorizationEndpoint);
  for (const [name, value] of Object.entries({
    response_type: 'code', client_id: provider.clientId, redirect_uri: redirectUri, scope: 'openid profile', state: attempt.state,
    code_challenge: base64url(new Uint8Array(challenge)), code_challenge_method: 'S256',
  })) url.searchParams.set(name, value);
  if (provider.audience !== provider.clientId) url.searchParams.set('audience', provider.audience);
  location.assign(url);
}

/** Trades the code in the address for a token, and goes back to the view where sign-in began. */
export async function finishSignIn() {
  const answer = new URLSearchParams(location.search);
  /** @type {{provider: Provider, state: string, verifier: string, from: string} | null} */
  const attempt = JSON.parse(sessionStorage.getItem(ATTEMPT) ?? 'null');
  sessionStorage.removeItem(ATTEMPT);
  history.replaceState(null, '', attempt?.from ?? href());
  if (!attempt || attempt.state !== answer.get('state')) throw new Error(t('This sign-in did not begin here. Try again.'));
  const code = answer.get('code');
  if (!code) throw refusal(Object.fromEntries(answer));
  const { provider } = attempt;
  const body = new URLSearchParams({
    grant_type: 'authorization_code', code, client_id: provider.clientId, redirect_uri: redirectUri, code_verifier: attempt.verifier,
  });
  const tokens = await (await fetch(provider.tokenEndpoint, { method: 'POST', body })).json();
  // An ID token's audience is the client. Any other audience is found only in an access token.
  const token = provider.audience === provider.clientId ? tokens.id_token : tokens.access_token;
  if (!token) throw refusal(tokens);
  keepToken(token);
}

/** @param {Record<string, string>} answer */
const refusal = (answer) => new Error(t('The identity provider refused: {reason}', { reason: answer.error_description ?? answer.error ?? '?' }));
