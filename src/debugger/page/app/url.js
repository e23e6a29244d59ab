// The URL, which holds the session, the cursor, the filter, the breakpoints, the view and the tab.

import { h } from "./dom.js";
import { isLive, state, watch } from "./state.js";

/** @import { Child } from "./dom.js" */

/** Browsers refuse a page that rewrites its URL much more often. */
const REST_MS = 350;
const VIEWS = ["timeline", "tree", "conversation"];
const TABS = ["detail", "state", "files", "wire"];
/** Each of these parameters names a page that is about more than one session. */
const REPORTS = ["overview", "sessions", "before"];

/** @param {string} url */
export function readPlace(url) {
  const given = new URLSearchParams(new URL(url).hash.slice(1));
  const sessionId = given.get("session") ?? "";
  const [view, tab] = [given.get("view") ?? "", given.get("tab") ?? ""];
  const isReport = !sessionId && REPORTS.some((name) => given.has(name));
  /** @type {Partial<typeof state>} */
  const settings = { report: isReport ? `${given}` : "" };
  // Only the page's own URLs name a view. A link within the session leaves alone what it does not name.
  if (view || sessionId !== state.sessionId) {
    settings.filter = "";
    settings.important = given.has("important");
    settings.marks = new Set(given.getAll("mark"));
    settings.condition = given.get("break") ?? "";
  }
  if (given.has("filter")) settings.filter = given.get("filter") ?? "";
  if (VIEWS.includes(view)) settings.view = view;
  if (TABS.includes(tab) && !state.lacking.includes(tab)) settings.tab = tab;
  return { sessionId, stepId: given.get("step") ?? "", settings };
}

/** @param {Record<string, string>} parts */
export const hashOf = (parts) => `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`;

/** @param {string} session @param {string} step @param {Child[]} children */
export const linkTo = (session, step, ...children) => h("a", { href: hashOf({ session, step }) }, children);

function currentHash() {
  const { sessionId, cursor, filter, important, condition, view, tab } = state;
  const step = state.following && isLive() ? "" : (cursor?.id ?? "");
  const marks = [...state.marks].map((mark) => `&${new URLSearchParams({ mark })}`);
  return hashOf({ session: sessionId, step, filter, important: important ? "1" : "", break: condition, view, tab }) + marks.join("");
}

export function keepPlaceInUrl() {
  let [isResting, isDue] = [false, false];
  const write = () => {
    isResting = isDue && !!state.cursor && location.hash !== currentHash();
    isDue = false;
    if (!isResting) return;
    history.replaceState(null, "", currentHash());
    setTimeout(write, REST_MS);
  };
  // A link that was followed outranks what was still to be written.
  addEventListener("popstate", () => (isDue = false));
  watch(["window", "cursor", "following", "filter", "important", "marks", "condition", "view", "tab"], () => {
    isDue = true;
    if (!isResting) write();
  });
}
