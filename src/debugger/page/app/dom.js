// Builds elements. A string only ever becomes a text node or an attribute's value.

/** @typedef {Node | string | number | false | null | undefined | Child[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/**
 * @param {string} name A tag, with classes after dots.
 * @param {Attributes} attributes A name that begins with `--` is a custom property.
 * @param {Child[]} children
 */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) {
    if (value === null || value === undefined) continue;
    if (key.startsWith("--")) element.style.setProperty(key, String(value));
    else element.setAttribute(key, String(value));
  }
  append(element, children);
  return element;
}

/** @param {string} name @param {Child[]} children */
export const el = (name, ...children) => h(name, {}, ...children);

/** @param {ParentNode} parent @param {Child[]} children */
function append(parent, children) {
  for (const child of children) {
    if (Array.isArray(child)) append(parent, child);
    else if (child instanceof Node) parent.append(child);
    else if (child || child === 0) parent.append(legible(String(child)));
  }
}

/**
 * Leaves alone what would not change, so that focus and selected text outlast a refresh.
 * @param {Element} parent @param {Child[]} children
 */
export function fill(parent, ...children) {
  const fresh = document.createDocumentFragment();
  append(fresh, children);
  const old = parent.childNodes;
  if (old.length === fresh.childNodes.length && [...old].every((it, nth) => it.isEqualNode(fresh.childNodes[nth]))) return;
  const focused = parent.contains(document.activeElement) && document.activeElement?.getAttribute("href");
  parent.replaceChildren(fresh);
  if (focused) [...parent.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus();
}

/**
 * Without a terminal's colours, and with the marks shown that could reorder a command as it is read.
 * @param {string} text
 */
export function legible(text) {
  // eslint-disable-next-line no-control-regex
  return text.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, "").replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd");
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** An input or a select. @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {Event} event @param {string} selector @returns {HTMLElement | null} */
export const closest = (event, selector) => (event.target instanceof Element ? event.target.closest(selector) : null);

/** Scrolls no further than it takes to show that stretch. @param {Element} pane @param {number} top @param {number} height */
export function reveal(pane, top, height) {
  const margin = Math.max(0, Math.min(66, (pane.clientHeight - height) / 2));
  const isFar = top < pane.scrollTop - pane.clientHeight / 2 || top > pane.scrollTop + pane.clientHeight * 1.5;
  if (isFar) pane.scrollTop = top - pane.clientHeight / 2;
  pane.scrollTop = Math.min(top - margin, Math.max(pane.scrollTop, top + height + margin - pane.clientHeight));
}
