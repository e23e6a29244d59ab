// What the reports have in common.

import { el, h } from "../app/dom.js";
import { hashOf } from "../app/url.js";

/** @import { Child } from "../app/dom.js" */

/** The same report with some of its settings changed. @param {URLSearchParams} place @param {Record<string, string>} changes */
export const hashWith = (place, changes) => hashOf({ ...Object.fromEntries(place), ...changes });

/**
 * Links that each give one setting a value.
 * @param {URLSearchParams} place @param {string} setting @param {Record<string, string>} choices The words for each value.
 * @param {string} chosen
 */
export function switcher(place, setting, choices, chosen) {
  const link = (/** @type {[string, string]} */ [value, words]) =>
    h("a", { href: hashWith(place, { [setting]: value }), "aria-current": value === chosen ? "true" : null }, words);
  return el("span.switcher", Object.entries(choices).map(link));
}

/** @param {string} id @param {string} title @param {Child[]} content */
export const section = (id, title, ...content) => h("section", { id, "aria-label": title }, el("h3", title), content);
