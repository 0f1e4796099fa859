import { Topic } from './events.js';

const BASE = '/console/';

/** @type {Topic} */
export const navigated = new Topic();

/** @param {...(string | number)} parts */
export const href = (...parts) => BASE + parts.map(encodeURIComponent).join('/');

/** The parts of the current path, such as ['runs', ID]. */
export const currentPath = () => location.pathname.slice(BASE.length).split('/');

/** @param {string} url */
export function navigate(url) {
  if (url !== location.pathname + location.search) history.pushState(null, '', url);
  navigated.tell();
}

/** Follows the console's own links without loading the page again. */
export function startRouter() {
  addEventListener('popstate', () => navigated.tell());
  addEventListener('click', (event) => {
    const url = /** @type {Element} */ (event.target).closest('a')?.getAttribute('href');
    if (!url?.startsWith(BASE) || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(url);
  });
  navigated.tell();
}
