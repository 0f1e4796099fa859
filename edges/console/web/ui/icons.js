import { svg } from '../lib/dom.js';

const RING = 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z';

const PATHS = {
  agent: 'M11 4c.6 4.8 3.2 7.4 8 8-4.8.6-7.4 3.2-8 8-.6-4.8-3.2-7.4-8-8 4.8-.6 7.4-3.2 8-8zM19 3v4M17 5h4',
  alert: 'M12 4 3 19.5h18zM12 10v4M12 17v.01',
  back: 'm14 6-6 6 6 6',
  chart: 'M4 4v16h16M9 16v-4M13.5 16V8M18 16v-6',
  chat: 'M20 12a8 8 0 0 0-16 0v8h8a8 8 0 0 0 8-8z',
  check: 'm5 12.5 4.5 4.5L19 7.5',
  clock: `${RING}M12 7.5V12l3 2`,
  close: 'M6 6l12 12M18 6 6 18',
  copy: 'M9 9h11v11H9zM15 5V4H4v11h1',
  down: 'M12 5v14m-6-6 6 6 6-6',
  edit: 'M4 20l1-4.5L16 4.5 19.5 8l-11 11zM13.5 7l3.5 3.5',
  group: 'M9 5a3.2 3.2 0 1 0 0 6.4A3.2 3.2 0 0 0 9 5zM3 19.5c.3-3 2.6-5 6-5s5.7 2 6 5M16 5.3a3.2 3.2 0 0 1 0 5.8M18 14.9c1.7.8 2.8 2.4 3 4.6',
  menu: 'M4 7h16M4 12h16M4 17h16',
  next: 'm10 6 6 6-6 6',
  plus: 'M12 5v14M5 12h14',
  retry: 'M19.5 13A7.6 7.6 0 1 1 18 7.4L20 10M20 5v5h-5',
  send: 'M12 19V5m-6 6 6-6 6 6',
  settings: 'M4 8h9m4 0h3M4 16h3m4 0h9M15 6a2 2 0 1 0 0 4 2 2 0 0 0 0-4zM9 14a2 2 0 1 0 0 4 2 2 0 0 0 0-4z',
  shield: 'M12 3 5 6v5.5c0 4.3 2.8 7.6 7 9.5 4.2-1.9 7-5.2 7-9.5V6zM9 12l2.2 2.2L15 10',
  signOut: 'M10 4H5v16h5M10 12h10m-4-4 4 4-4 4',
  steps: 'M10 7h10M10 12h10M10 17h10M5 7v.01M5 12v.01M5 17v.01',
  stop: 'M7 7h10v10H7z',
  thought: 'M9.5 17c0-3-3.5-3.5-3.5-8a6 6 0 0 1 12 0c0 4.5-3.5 5-3.5 8zM10 20.5h4',
  tool: 'm5 7 5 5-5 5M13 17h6',
};

/** @typedef {keyof typeof PATHS} Icon */

/** @param {Icon} name */
export const icon = (name) => svg('svg', { class: 'icon', viewBox: '0 0 24 24', 'aria-hidden': 'true' }, svg('path', { d: PATHS[name] }));
