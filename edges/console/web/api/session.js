import { sampleUsers } from './credentials.js';
import { ACP, get } from './http.js';

/** @type {Me} */
export let me;
/** The agents that the user may use, the default first. @type {Agent[]} */
export let agents = [];

/** @type {Map<string, string>} */
const names = new Map();

export async function loadSession() {
  [me, { items: agents }] = await Promise.all([get('/api/me'), get(`${ACP}/agents`)]);
  agents.sort((a, b) => Number(b.default) - Number(a.default));
  learnNames([...sampleUsers(), me]);
}

/** @param {{userId: string, name?: string}[]} users */
export function learnNames(users) {
  for (const { userId, name } of users) if (name) names.set(userId, name);
}

export const userName = (userId = '') => names.get(userId) ?? userId;

/** @param {string} [code] the default agent if it is absent */
export const agentName = (code) => agents.find((agent) => !code || agent.agentCode === code)?.name || code || 'AI';

/** @param {Message} message */
export const senderName = (message) => (message.sender === 'assistant' ? agentName(message.senderId) : message.senderName || userName(message.senderId));

export const maySeeRuns = () => me.builtInPermissions.includes('acp.agent_run.admin');
