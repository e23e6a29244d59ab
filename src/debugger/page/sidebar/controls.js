// The search box and the list's filters, and the queries that they stand for.

import { el, h } from "../app/dom.js";
import { shortAgentName } from "./listed.js";

/** @typedef {{agent_names: string[], tags: string[], projects?: string[]}} Facets */
/** @typedef {{value: string, words: string}} Choice */

const ONLY_FAILED = "is:failed";

/** Each value is part of a query. */
const STATUSES = [
  { value: "", words: "All" },
  { value: "status=running", words: "Live" },
  { value: "has_errors=true", words: "Failures" },
  { value: "status=completed", words: "Completed" },
  { value: "status=error", words: "Ended badly" },
];
const ORDERS = [
  { value: "updated_at", words: "Latest first" },
  { value: "total_cost_usd", words: "Most dollars" },
  { value: "total_tokens", words: "Most tokens" },
  { value: "errors", words: "Most failures" },
];
const ANY_AGENT = { value: "", words: "Any agent" };
const ANY_PROJECT = { value: "", words: "Any project" };
const ANY_TAG = { value: "", words: "Any tag" };

export const searchBox = /** @type {HTMLInputElement} */ (
  h("input", { id: "search", type: "search", placeholder: "Search all sessions", "aria-label": "Search all sessions" })
);
const status = select("status", "Which sessions", STATUSES);
const order = select("order", "Order", ORDERS);
const agent = select("agent", "Which agent", [ANY_AGENT]);
const project = select("project", "Which project", [ANY_PROJECT]);
const tag = select("tag", "Which tag", [ANY_TAG]);

export const controls = el("div.controls", searchBox, status, order, agent, tag, project);

/** @param {string} id @param {string} label @param {Choice[]} choices */
function select(id, label, choices) {
  const menu = /** @type {HTMLSelectElement} */ (h("select", { id, "aria-label": label }));
  offer(menu, choices);
  return menu;
}

/** @param {HTMLSelectElement} menu @param {Choice[]} choices */
function offer(menu, choices) {
  const chosen = menu.selectedOptions[0];
  const options = choices.map(({ value, words }) => h("option", { value }, words));
  // What is chosen stays in force when its last session goes, so it stays in the menu.
  if (chosen && !choices.some(({ value }) => value === chosen.value)) {
    options.push(h("option", { value: chosen.value }, chosen.text));
  }
  // New options would close a menu that is open.
  if (options.length === menu.length && options.every((option, nth) => option.isEqualNode(menu[nth]))) return;
  menu.replaceChildren(...options);
  if (chosen) menu.value = chosen.value;
}

/** @param {Facets} facets */
export function offerFacets({ agent_names, tags, projects = [] }) {
  offer(project, [ANY_PROJECT, ...projects.map((value) => ({ value, words: value }))]);
  offer(agent, [ANY_AGENT, ...agent_names.map((value) => ({ value, words: shortAgentName(value) }))]);
  offer(tag, [ANY_TAG, ...tags.filter(Boolean).map((value) => ({ value, words: value }))]);
}

export const isFiltered = () => [status, agent, tag, project].some((menu) => menu.value);

/** @param {number} limit */
function filters(limit) {
  const query = new URLSearchParams(status.value);
  query.set("agent_name", agent.value);
  query.set("project", project.value);
  query.set("tag", tag.value);
  query.set("sort_by", order.value);
  query.set("limit", `${limit}`);
  return query;
}

/** @param {number} limit */
export const listPath = (limit) => `api/sessions?${filters(limit)}&facets=true`;

/** Empty while the search box is. @param {number} limit */
export function searchPath(limit) {
  const typed = searchBox.value.split(/\s+/).filter(Boolean);
  if (typed.length === 0) return "";
  const words = typed.filter((word) => word.toLowerCase() !== ONLY_FAILED);
  const query = filters(limit);
  query.set("group", "step");
  query.set("query", words.join(" "));
  query.set("only_failed", `${words.length < typed.length}`);
  return `api/traces/search?${query}`;
}

export function searchOnlyFailed() {
  searchBox.value = `${searchBox.value.trim()} ${ONLY_FAILED}`;
  searchBox.dispatchEvent(new Event("input", { bubbles: true }));
}
