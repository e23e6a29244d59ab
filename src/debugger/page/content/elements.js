// The pieces that a pane builds its content from.

import { el } from "../app/dom.js";

/** @import { Child } from "../app/dom.js" */
/** @import { Origin, View } from "./types.js" */

export { diff } from "./diff.js";
export { prose } from "./prose.js";
export { output } from "./text.js";
export { facts, isEmpty, value } from "./values.js";

/** A field that some senders put at the top and some in `data`. @param {View | undefined} view @param {string} key */
export const fieldOf = (view, key) => view?.event[key] ?? view?.event.data?.[key];

/** @param {string} title @param {Child} body */
export const part = (title, body) => !!body && el("section.part", el("h3", title), body);

/** Says that content is missing, and how to get it. @param {Origin} origin @param {string} what */
export function notRecorded({ source, framework }, what) {
  if (source === "tape") return el("p.missing", `The agent sent no ${what}.`);
  if (source === "log") {
    return el("p.missing", `No ${what} has been read from the agent's log. `, el("code", "--agent-history"), " reads what it has.");
  }
  const remedy =
    framework === "acp"
      ? ["Wrap the agent with ", el("code", "--tape"), " or ", el("code", "--record-content"), " to keep it."]
      : source === "api" ? "Pass it when you record the step." : "Switch on content capture in the agent's instrumentation.";
  return el("p.missing", `No ${what} was recorded. `, remedy);
}
