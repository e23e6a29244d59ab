// A reply or a thought: the server's tree of its Markdown as elements, with a switch to the raw text.

import { exact, terminal } from "./terminal.js";
import { folded } from "./text.js";
import { isEmpty, messageBody } from "./values.js";
import { el, h } from "../app/dom.js";

/** @import { Child } from "../app/dom.js" */
/** @import { Prose, View } from "./types.js" */

const ELEMENTS = new Set("div p h4 blockquote pre code ul li tr em strong del br hr".split(" "));
/** A cell up to this long, such as a number or a date, is never wrapped. */
const SHORT_CELL_CHARS = 24;

/** The keys of the texts that are switched to raw. Elements cannot hold this, since a redraw replaces them. */
const rawKeys = new Set();

/**
 * Markdown where the server found some, and else the value as it is.
 * @param {Prose | null | undefined} tree @param {unknown} given
 * @param {string} [key] Names the text, so that its switch is remembered while it grows.
 */
export function prose(tree, given, key) {
  if (isEmpty(given)) return false;
  if (!tree || typeof given !== "string") return messageBody(given);
  const [name, body] = [key ?? given, el("div")];
  const button = h("button.raw", { type: "button", title: "Show the text as it was recorded" }, "Raw");
  const draw = (/** @type {boolean} */ isRaw) => {
    button.setAttribute("aria-pressed", String(isRaw));
    body.replaceChildren(isRaw ? el("pre", folded(given, exact)) : el(".prose", node(tree)));
  };
  button.addEventListener("click", () => {
    const isRaw = button.getAttribute("aria-pressed") === "false";
    if (isRaw) rawKeys.add(name);
    else rawKeys.delete(name);
    draw(isRaw);
  });
  draw(rawKeys.has(name));
  return el(".switchable", button, body);
}

/** The key of one of an event's texts. @param {View} view @param {string} field */
export const proseKey = ({ event }, field) => JSON.stringify([event.session_id, event.id, field]);

/** @param {Prose} tree @returns {Child} */
function node([name, ...children]) {
  const [first, ...rest] = children;
  switch (name) {
    case "a":
      return link(String(first), nodes(rest));
    case "ol":
      return el("ol", nodes(rest));
    case "marker":
    case "info":
      return el(`span.${name}`, nodes(children));
    case "table":
      return h(".unwrapped", { tabindex: 0 }, el("table", nodes(children)));
    case "thead":
      return el("tr.head", nodes(children));
    case "td": {
      const cell = el("td", nodes(children));
      if ((cell.textContent ?? "").length <= SHORT_CELL_CHARS) cell.classList.add("short");
      return cell;
    }
    default:
      return el(ELEMENTS.has(name) ? name : "span", nodes(children));
  }
}

/** Neighbouring strings are joined, because the parser splits a colour's code at its bracket. @param {(string | Prose)[]} children */
function nodes(children) {
  /** @type {Child[]} */
  const drawn = [];
  let text = "";
  for (const child of children) {
    if (typeof child === "string") {
      text += child;
    } else {
      drawn.push(terminal(text), node(child));
      text = "";
    }
  }
  return [drawn, terminal(text)];
}

/** What is not a web address stays as it was written, since it may be code such as `calls[0](x)`. @param {string} address @param {Child} words */
function link(address, words) {
  if (!/^https?:\/\//i.test(address)) return ["[", words, `](${address})`];
  return [words, " (", h("a", { href: address, target: "_blank", rel: "noopener noreferrer" }, address), ")"];
}
