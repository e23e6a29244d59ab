// The URL, which holds the session, the cursor, the filter and the view.

import { h } from "./dom.js";
import { state, watch } from "./state.js";

/** @import { Child } from "./dom.js" */

/** Browsers refuse a page that rewrites its URL much more often. */
const REST_MS = 350;

export function readPlace() {
  const given = new URLSearchParams(location.hash.slice(1));
  const view = given.get("view") ?? "";
  return {
    sessionId: given.get("session") ?? "",
    stepId: given.get("step") ?? "",
    filter: given.get("filter") ?? "",
    important: given.has("important"),
    view: ["timeline", "tree", "conversation"].includes(view) ? view : state.view,
  };
}

/** @param {Record<string, string>} parts */
export const hashOf = (parts) => `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`;

/** @param {string} session @param {string} step @param {Child[]} children */
export const linkTo = (session, step, ...children) => h("a", { href: hashOf({ session, step }) }, children);

export function keepPlace() {
  let [resting, due] = [false, ""];
  const write = () => {
    resting = !!due;
    if (!due) return;
    history.replaceState(null, "", due);
    due = "";
    setTimeout(write, REST_MS);
  };
  // A link that was followed outranks what was still to be written.
  addEventListener("popstate", () => (due = ""));
  watch(["story", "step", "following", "filter", "important", "view"], () => {
    const { story, step, following, filter, important, view } = state;
    if (!story) return;
    due = hashOf({ session: story.session.id, step: following ? "" : (step?.id ?? ""), filter, important: important ? "1" : "", view });
    if (!resting) write();
  });
}
