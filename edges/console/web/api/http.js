import { t } from '../lib/i18n.js';
import { parseReply } from '../lib/json.js';
import { signInAgain, token } from './credentials.js';

export const ACP = '/api/ai/aurabot';
export const IM = '/api/im/conversations';
const TIMEOUT_MS = 60_000;

/** A refusal by the server or, with the code "offline", a failure to reach it. */
export class ApiError extends Error {
  /** @param {{code: string, message: string, retryable?: boolean}} failure */
  constructor({ code, message, retryable = false }) {
    super(message);
    this.code = code;
    this.retryable = retryable;
  }
}

export const offline = () => new ApiError({ code: 'offline', message: t('The server cannot be reached.'), retryable: true });

/** @param {string} method @param {string} path @param {unknown} [body] @returns {Promise<string>} */
async function request(method, path, body) {
  const headers = { Authorization: `Bearer ${token()}`, 'Content-Type': 'application/json' };
  let failure;
  try {
    const response = await fetch(path, { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (response.ok) return await response.text();
    failure = new ApiError(await response.json());
    if (response.status === 401 && token()) signInAgain(failure.message);
  } catch {
    throw offline();
  }
  throw failure;
}

/** Returns the data of a JSON reply. @param {string} method @param {string} path @param {unknown} [body] @returns {Promise<any>} */
export const call = async (method, path, body) => parseReply(await request(method, path, body)).data;

/** @param {string} path */
export const get = (path) => call('GET', path);

/** Returns every event of a run that has ended or paused. @param {string} runId @returns {Promise<Frame[]>} */
export async function replay(runId) {
  const stream = await request('GET', `${ACP}/runs/${runId}/stream`);
  return [...stream.matchAll(/event: (\w+)\ndata: ([^\n]*)\n/g)].map(([, type, data]) => ({ type, data: parseReply(data) }));
}
