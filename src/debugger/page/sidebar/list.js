// The list of sessions, or of what a search found, and moving through it.

import { ask } from "../app/api.js";
import { closest, el, fill, h } from "../app/dom.js";
import { number } from "../app/format.js";
import { isFiltered, listPath, offerFacets, searchOnlyFailed, searchPath } from "./controls.js";
import { destinationOf, foundRows, sessionRow } from "./entries.js";

/** @import { Destination, Found } from "./entries.js" */
/** @import { ListedSession } from "./listed.js" */

const FIRST_ROWS = 50;
const MAX_ROWS = 1000;
/** A search costs more than the list, so it follows live sessions less closely. */
const SEARCH_REST_MS = 4000;

export const list = h("div", { id: "sessions" });

let limit = FIRST_ROWS;
/** @type {{sessions: ListedSession[], total: number} | null} */
let listed = null;
/** `listedThen` is the list as JSON. @type {{path: string, found: Found, listedThen: string, at: number} | null} */
let search = null;
/** @type {Destination} */
let current = { session: "", step: "" };

/** @param {() => unknown} refresh */
export function startList(refresh) {
  list.addEventListener("click", (event) => {
    const link = closest(event, "a");
    if (link instanceof HTMLAnchorElement) {
      current = destinationOf(link);
      markCurrentRow(link);
    } else if (closest(event, "[name=only-failed]")) {
      searchOnlyFailed();
    } else if (closest(event, "[name=more]")) {
      limit = Math.min(MAX_ROWS, limit * 2);
      refresh();
    }
  });
}

/** Resolves to the sessions that the filters take, whether or not a search hides them. */
export async function loadList() {
  const { sessions, total, facets } = await ask(listPath(limit));
  listed = { sessions, total };
  offerFacets(facets);
  await loadSearch();
  draw();
  return listed.sessions;
}

async function loadSearch() {
  const path = searchPath(limit);
  if (!path) {
    search = null;
    return;
  }
  const listedNow = JSON.stringify(listed);
  if (search?.path === path && (search.listedThen === listedNow || Date.now() < search.at + SEARCH_REST_MS)) return;
  search = { path, found: await ask(path), listedThen: listedNow, at: Date.now() };
}

/** Has the next load search again, since the user has changed what there is to find. */
export function forgetSearch() {
  if (search) search.path = "";
}

function draw() {
  if (search) {
    const { results, sessions, total, total_sessions } = search.found;
    const hasMore = total > results.length || total_sessions > sessions.length;
    fill(list, foundRows(search.found, current), hasMore && moreButton("Show more"));
  } else if (listed) {
    const { sessions, total } = listed;
    fill(
      list,
      sessions.map((session) => sessionRow(session, session.id === current.session)),
      total > sessions.length && moreButton(`Show more of ${number(total)}`),
      total === 0 && el("p.quiet", isFiltered() ? "No session fits these filters." : "No sessions."),
    );
  }
}

/** @param {string} words */
function moreButton(words) {
  return limit < MAX_ROWS ? h("button", { name: "more" }, words) : el("p.quiet", "Search or filter to reach the rest.");
}

/** Drawing would replace the link while its click is under way. @param {HTMLAnchorElement} link */
function markCurrentRow(link) {
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  link.setAttribute("aria-current", "page");
}

/** Follows a session that was opened by other means than its row. @param {string} session */
export function noteOpenSession(session) {
  if (session === current.session) return;
  current = { session, step: "" };
  draw();
}

export function openFirstRow() {
  openRow(list.querySelector("a"));
}

/** With no current row, the next is the first. @param {1 | -1} way */
export function openNextRow(way) {
  const links = [...list.querySelectorAll("a")];
  openRow(links[links.findIndex((link) => link.hasAttribute("aria-current")) + way]);
}

/** @param {HTMLAnchorElement | null | undefined} link */
function openRow(link) {
  link?.scrollIntoView({ block: "nearest" });
  link?.click();
}
