// What the timeline and the tree share: a sheet that holds only the steps in sight, and keeps those that stay in sight.

import { closest, h } from "../app/dom.js";
import { isFolded } from "./outline.js";
import { ROW_KEYS, derived, state } from "../app/state.js";
import { goTo, toggleFold } from "../session/travel.js";

/** @import { Step } from "../session/model.js" */
/** @typedef {[key: string, make: () => Element]} Piece */

/** A new one whenever any step may look different. */
const edition = derived([...ROW_KEYS, "marks", "tick"], () => ({}));

/** @param {HTMLElement} pane */
export function sheetIn(pane) {
  const element = pane.appendChild(h(".sheet", { role: "none" }));
  /** @type {Map<string, Element>} */
  let shown = new Map();
  let drawn = {};

  /** @param {Piece[]} pieces In the order of reading. */
  function show(pieces) {
    const reusable = drawn === edition() ? shown : new Map();
    const next = new Map(pieces.map(([key, make]) => [key, reusable.get(key) ?? make()]));
    for (const [key, old] of shown) if (next.get(key) !== old) old.remove();
    let following = element.firstChild;
    for (const piece of next.values()) {
      if (piece === following) following = piece.nextSibling;
      else element.insertBefore(piece, following);
    }
    [shown, drawn] = [next, edition()];
    element.querySelector('[aria-selected="true"]')?.setAttribute("aria-selected", "false");
    const cursor = element.querySelector(`[data-index="${state.step?.index}"]`);
    cursor?.setAttribute("aria-selected", "true");
    if (cursor) pane.setAttribute("aria-activedescendant", cursor.id);
    else pane.removeAttribute("aria-activedescendant");
  }

  // On the press, since a live row may be drawn anew before the release.
  pane.addEventListener("mousedown", (event) => {
    const step = state.story?.steps[Number(closest(event, "[data-index]")?.dataset.index)];
    if (!step) return;
    event.preventDefault();
    pane.focus();
    if (closest(event, ".twisty")) toggleFold(step);
    else goTo(step);
  });
  return { element, show };
}

/** What makes an element one of a tree's items. @param {Step} step @param {string} prefix */
export const treeItem = (step, prefix) => ({
  id: `${prefix}-${step.index}`,
  role: "treeitem",
  "data-index": step.index,
  "data-kind": step.kind,
  "aria-level": step.depth + 1,
  "aria-selected": false,
  "aria-expanded": step.last > step.index ? !isFolded(step, state.toggled) : null,
});

/** @param {Step} step */
export const twisty = (step) => h("span.twisty", { "aria-hidden": true }, step.last > step.index && (isFolded(step, state.toggled) ? "▸" : "▾"));
