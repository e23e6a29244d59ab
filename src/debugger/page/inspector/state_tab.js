// The plan, the files and the totals as of the cursor: in brief at the side, and in full in the inspector.

import { facts, part } from "../content/elements.js";
import { contextChart, figures, remedy } from "../conversation/context.js";
import { byId, el, fill } from "../app/dom.js";
import { lineCounts } from "../steps/label.js";
import { linkTo } from "../app/url.js";
import { derived, moment, state, watch } from "../app/state.js";
import { asText, count, number } from "../app/format.js";

/** @import { Plan } from "../session/moment.js" */
/** @import { Step, Story } from "../session/model.js" */

const [AT_A_GLANCE, IN_FULL] = [6, 200];

export function startGlance() {
  watch(["story", "step"], () => fill(byId("glance"), state.story && [files(state.story, AT_A_GLANCE), plan(moment().plan)]));
}

/** @param {Story} story @param {Step} step */
export function standing(story, step) {
  const now = moment();
  return [
    facts([...figures(story, now), ["Mode", now.mode], ["Tool calls", number(now.tool_calls)], ["Failures", number(now.errors)]]),
    remedy(story),
    contextChart(story, step),
    plan(now.plan) || part("Plan", el("p.missing", "The agent has stated none so far.")),
    files(story, IN_FULL) || part("Files", el("p.missing", "None has changed so far.")),
    el("p.quiet", "Files are as seen on the wire. A command may have changed others unseen."),
  ];
}

/** For each file, the steps that changed it. */
const edits = derived(["story"], () => {
  const changes = (state.story?.steps ?? []).flatMap((step) => step.files?.map(({ path }) => ({ path, step })) ?? []);
  return Map.groupBy(changes, ({ path }) => path);
});

/** The last changed first. @param {Story} story @param {number} most */
function files(story, most) {
  const all = [...moment().files.values()].sort((a, b) => b.at - a.at);
  const lines = all.slice(0, most).map((file) => {
    const edit = edits().get(file.path)?.findLast(({ step }) => step.at <= (state.step?.at ?? 0));
    return el("li.line", linkTo(story.session.id, edit?.step.id ?? "", file.path), lineCounts([file]));
  });
  return all.length > 0 && part(`${count(all.length, "file")} changed`, el("ul.files", lines, all.length > most && el("li.quiet", `and ${number(all.length - most)} more`)));
}

/** @param {Plan | null | undefined} entries */
export function plan(entries) {
  if (!entries?.length) return false;
  const done = entries.filter((entry) => entry.status === "completed").length;
  const mark = (/** @type {string} */ status) => (status === "completed" ? "✓" : status === "in_progress" ? "▸" : "○");
  const lines = entries.map(({ status, content }) => el(`li.${status === "completed" ? "quiet" : ""}`, `${mark(status)} ${asText(content)}`));
  return part(`Plan, ${done} of ${entries.length} done`, el("ul.options", lines));
}
