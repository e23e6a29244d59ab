// Recorded text as it is, with the middle of a long one behind a button.

import { terminal } from "./terminal.js";
import { el, h } from "../app/dom.js";
import { number } from "../app/format.js";

/** @import { Child } from "../app/dom.js" */

/** Laying out more than this at once would stall the page. */
export const MAX_CHARS = 100_000;
/** Longer than the codes that set a colour. */
const SEQUENCE_CHARS = 32;

/** In a box, in a fixed-width font. @param {string} text */
export const output = (text) => el("pre", folded(text, terminal));

/** In the page's own font. @param {string} text */
export const plain = (text) => el(".plain", folded(text, terminal));

/**
 * A long text keeps its start and its end, which is where a command says why it failed. Each click shows more.
 * @param {string} text @param {(text: string) => Child} draw @param {number} most @returns {Child}
 */
export function folded(text, draw, most = MAX_CHARS) {
  if (text.length <= most + 2 * SEQUENCE_CHARS) return draw(text);
  const [from, to] = [boundary(text, Math.floor(most / 2)), boundary(text, text.length - Math.floor(most / 2))];
  const button = h("button.unfold", { type: "button" }, `${number(to - from)} more characters`);
  button.addEventListener("click", () => {
    const middle = h("span", { tabindex: -1 }, folded(text.slice(from, to), draw));
    button.replaceWith(middle);
    middle.focus({ preventScroll: true });
  });
  return [draw(text.slice(0, from)), button, draw(text.slice(to))];
}

/** A place at or just before `at` that splits neither a character nor a colour's code. @param {string} text @param {number} at */
function boundary(text, at) {
  const escape = text.slice(at - SEQUENCE_CHARS, at).lastIndexOf("\x1b");
  if (escape >= 0) return at - SEQUENCE_CHARS + escape;
  return /[\udc00-\udfff]/.test(text[at]) ? at - 1 : at;
}
