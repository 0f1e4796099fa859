/** Something that happens, and those who listen for it. @template [T=void] */
export class Topic {
  /** @type {Set<(value: T) => void>} */
  #listeners = new Set();

  /** @param {(value: T) => void} listener @param {AbortSignal} [until] */
  listen(listener, until) {
    if (until?.aborted) return;
    this.#listeners.add(listener);
    until?.addEventListener('abort', () => this.#listeners.delete(listener));
  }

  /** @param {T} value */
  tell(value) {
    for (const listener of [...this.#listeners]) listener(value);
  }
}

/** @param {number} ms */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Returns a function that asks for the task to run: at once if it is idle, or else once more after this run and a rest.
 * @param {() => unknown} task @param {number} restMs
 */
export function coalesce(task, restMs) {
  let wanted = false;
  let busy = false;
  return async () => {
    wanted = true;
    if (busy) return;
    busy = true;
    try {
      while (wanted) {
        wanted = false;
        await task();
        await pause(restMs);
      }
    } finally {
      busy = false;
    }
  };
}

/** Runs the task every so often while the page is in view. @param {() => unknown} task @param {number} ms @param {AbortSignal} [until] */
export function poll(task, ms, until) {
  const ifVisible = () => document.hidden || task();
  const timer = setInterval(ifVisible, ms);
  document.addEventListener('visibilitychange', ifVisible, { signal: until });
  until?.addEventListener('abort', () => clearInterval(timer));
}
