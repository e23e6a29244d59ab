// The plan, the files and the totals as of the cursor: in brief at the side, and in full in the inspector.

import { byId, el, fill } from "../app/dom.js";
import { count, number } from "../app/format.js";
import { state, watch } from "../app/state.js";
import { linkTo } from "../app/url.js";
import { part } from "../content/elements.js";
import { lineCounts } from "../steps/label.js";
import { contextChart, figures, remedy } from "./figures.js";

/** @import { Overview, StateAtStep } from "../session/types.js" */

const FILES_IN_SUMMARY = 6;

export function startStateSummary() {
  const summary = byId("state-summary");
  watch(["detail"], () => fill(summary, state.detail && [files(state.detail.state, FILES_IN_SUMMARY), plan(state.detail.state)]));
}

/** @param {Overview} overview @param {StateAtStep} now */
export function stateTab(overview, now) {
  const counts = [{ name: "mode", text: now.mode ?? "" }, { name: "tool calls", text: number(now.tool_calls) }, { name: "failures", text: number(now.failures) }];
  return [
    figures([...now.figures, ...counts]),
    remedy(now),
    contextChart(now),
    plan(now) || part("Plan", el("p.missing", "The agent has stated none so far.")),
    files(now, Infinity) || part("Files", el("p.missing", "None has changed so far.")),
    el("p.quiet", now.snapshot === null ? "Files are as seen on the wire. A command may have changed others unseen." : "Files are as seen by snapshots and on the wire."),
    part("The whole session", figures(overview.lines)),
  ];
}

/** @param {StateAtStep} now @param {number} most */
function files(now, most) {
  const lines = now.files.slice(0, most).map((file) => el("li.line", linkTo(state.sessionId, file.step, file.path), lineCounts(file.lines)));
  const more = now.file_count - lines.length;
  return lines.length > 0 && part(`${count(now.file_count, "file")} changed`, el("ul.files", lines, more > 0 && el("li.quiet", `and ${number(more)} more`)));
}

/** @param {StateAtStep} now */
export function plan({ plan: entries }) {
  if (!entries?.length) return false;
  const done = entries.filter((entry) => entry.status === "completed").length;
  const mark = (/** @type {string} */ status) => (status === "completed" ? "✓" : status === "in_progress" ? "▸" : "○");
  const lines = entries.map(({ status, text }) => el(`li.${status === "completed" ? "quiet" : ""}`, `${mark(status)} ${text}`));
  return part(`Plan, ${done} of ${entries.length} done`, el("ul.options", lines));
}
