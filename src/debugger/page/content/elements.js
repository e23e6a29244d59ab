// Recorded content as elements: Markdown, diffs, output and values.

import { el, h } from "../app/dom.js";
import { asText, number } from "../app/format.js";

/** @import { Diff, Origin, Prose, View } from "./types.js" */
/** @import { Child } from "../app/dom.js" */

const ELEMENTS = new Set("div p h4 blockquote pre code ul li table tr td em strong del br hr".split(" "));
/** Laying out more than this would stall the page. */
const MAX_CHARS = 100_000;
const MAX_FIELDS = 100;

/** A field that some senders put at the top and some in `data`. @param {View | undefined} view @param {string} key */
export const fieldOf = (view, key) => view?.event[key] ?? view?.event.data?.[key];

/** @param {unknown} value */
export const isEmpty = (value) => value === undefined || value === null || value === "" || (typeof value === "object" && Object.keys(value).length === 0);

/** @param {string} title @param {Child} body */
export const part = (title, body) => !!body && el("section.part", el("h3", title), body);

/** Markdown where the server found some, and else the value as it is. @param {Prose | null | undefined} tree @param {unknown} given */
export const prose = (tree, given) => !isEmpty(given) && (tree ? el(".prose", node(tree)) : value(given));

/** @param {string | Prose} tree @returns {Child} */
function node(tree) {
  if (typeof tree === "string") return tree;
  const [name, ...children] = tree;
  const [first, rest] = [String(children[0]), () => children.slice(1).map(node)];
  if (name === "a" && /^https?:\/\//i.test(first)) return h("a", { href: first, title: first, target: "_blank", rel: "noopener noreferrer" }, children.length > 1 ? rest() : first);
  if (name === "a") return [rest(), ` (${first})`];
  if (name === "img") return el("span.quiet", "[image: ", rest(), ` ${first.slice(0, 200)}]`);
  if (name === "ol") return h("ol", { start: first }, rest());
  if (name === "thead") return el("tr.head", children.map(node));
  return el(ELEMENTS.has(name) ? name : "span", children.map(node));
}

/** A long one keeps its start and its end, which is where a command says why it failed. @param {string} text */
export function output(text) {
  const inner = /^(`{3,})\w*\n([^]*?)\n?\1\s*$/.exec(text)?.[2] ?? text;
  if (inner.length <= MAX_CHARS) return el("pre", inner);
  const gap = el("span.tag.warn", `${number(inner.length - MAX_CHARS)} characters not shown; Copy has them all`);
  return el("pre", inner.slice(0, MAX_CHARS / 2), "\n", gap, "\n", inner.slice(-MAX_CHARS / 2));
}

/** An object's fields one to a line, so that the text in them keeps its line breaks. @param {unknown} given @returns {Child} */
export function value(given) {
  if (isEmpty(given)) return null;
  const fields = typeof given === "object" && !Array.isArray(given) ? Object.entries(/** @type {object} */ (given)) : [];
  if (fields.length === 0 || fields.length > MAX_FIELDS) return output(asText(given));
  return facts(fields.map(([key, inner]) => [key, asText(inner).includes("\n") || asText(inner).length > 200 ? output(asText(inner)) : el("code", asText(inner))]));
}

/** Those with nothing to say are left out. @param {[string, Child][]} pairs */
export function facts(pairs) {
  return el("dl.facts", pairs.map(([name, fact]) => !!fact && [el("dt", name), el("dd", fact)]));
}

/** @param {Diff} file */
export function diff({ path, operation, lines, is_cut }) {
  const row = (/** @type {Diff["lines"][0]} */ [mark, before, after, pieces]) =>
    el(
      `.change.${{ "+": "plus", "-": "minus", "@": "hunk" }[mark] ?? ""}`,
      el("span.number", before),
      el("span.number", after),
      el("span.mark", mark === "@" ? "" : mark),
      el("span.code", pieces.map((piece, nth) => (nth % 2 ? el("mark", piece.slice(0, 2000)) : piece.slice(0, 2000)))),
    );
  const note = is_cut ? "The rest is too long to show; Copy has it." : lines.length === 0 && "No line changed.";
  return el("figure.diff", el("figcaption", path, operation && ` (${operation})`), lines.map(row), note && el("p.quiet", note));
}

/** Says that content is missing, and how to get it. @param {Origin} origin @param {string} what */
export function notRecorded({ source, framework }, what) {
  if (source === "tape") return el("p.missing", `The agent sent no ${what}.`);
  const remedy =
    framework === "acp"
      ? ["Wrap the agent with ", el("code", "--tape"), " or ", el("code", "--record-content"), " to keep it."]
      : source === "api" ? "Pass it when you record the step." : "Switch on content capture in the agent's instrumentation.";
  return el("p.missing", `No ${what} was recorded. `, remedy);
}
