/** @typedef {Node | string | false | null | undefined} Child A string is always text, never markup. */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/**
 * Builds an element.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} [attributes] a string is the class; a function listens to the event of its name
 * @param {...(Child | Child[])} children
 */
export const h = (tag, attributes = {}, ...children) => fill(dress(document.createElement(tag), attributes), ...children);

/** @param {string} tag @param {Attributes} attributes @param {...(Child | Child[])} children */
export const svg = (tag, attributes, ...children) =>
  fill(dress(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes), ...children);

/** @template {HTMLElement | SVGElement} E @param {E} element @param {Attributes | string} attributes */
function dress(element, attributes) {
  for (const [name, value] of Object.entries(typeof attributes === 'string' ? { class: attributes || undefined } : attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else if (name.startsWith('--')) element.style.setProperty(name, String(value));
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? '' : String(value));
  }
  return element;
}

/** Replaces an element's children. @template {Element} E @param {E} element @param {...(Child | Child[])} children */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * Like fill, but moves only what it must, so that focus and selection survive.
 * @param {Element} parent @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const old of [...parent.children]) if (!wanted.has(old)) old.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/** @typedef {{node: HTMLElement, update?: () => void}} View */

/**
 * Returns a function that gives each object's up-to-date node, building its view only once.
 * @template {object} T @param {(item: T) => View} build
 */
export function viewCache(build) {
  /** @type {WeakMap<T, View>} */
  const views = new WeakMap();
  return (/** @type {T} */ item) => {
    const view = views.get(item) ?? build(item);
    views.set(item, view);
    view.update?.();
    return view.node;
  };
}

/** Returns a function that draws only when what it watches has changed. @param {() => unknown[]} watch @param {() => void} draw */
export function whenChanged(watch, draw) {
  /** @type {unknown[] | undefined} */
  let last;
  return () => {
    const now = watch();
    if (now.some((value, i) => !last || value !== last[i])) draw();
    last = now;
  };
}
