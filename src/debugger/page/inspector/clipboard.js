// A step, or a whole turn, as Markdown to paste into a report or a prompt.

import { viewsOf } from "../app/api.js";
import { findingsOf } from "../session/blame.js";
import { fieldOf, isEmpty } from "../content/elements.js";
import { commandOf } from "../content/bodies.js";
import { tell } from "../app/dialogs.js";
import { legible } from "../app/dom.js";
import { bill, lasted, nameOf, titleOf } from "../steps/label.js";
import { state } from "../app/state.js";
import { under } from "../session/model.js";
import { asText, count, dotted } from "../app/format.js";

/** @import { Diff, View } from "../content/types.js" */
/** @import { Step, Story } from "../session/model.js" */

const MAX_STEPS = 200;
const FIELDS = ["messages", "reasoning", "confidence", "chosen_action", "alternatives", "evidence", "arguments", "content", "result", "error", "stack_trace"];

export async function copyStep() {
  const { story, step } = state;
  if (!story || !step) return;
  if (!navigator.clipboard) return tell("A browser lets a page copy only on localhost or over HTTPS.");
  const all = [step, ...under(story, step)];
  const sections = await Promise.all(all.slice(0, MAX_STEPS).map((it) => markdown(story, it, it.depth - step.depth)));
  await navigator.clipboard.writeText(legible(`${sections.join("\n\n")}\n`));
  tell(`Copied ${all.length > MAX_STEPS ? "the first " : ""}${count(sections.length, "step")} as Markdown.`);
}

/** @param {Story} story @param {Step} step @param {number} depth */
async function markdown(story, step, depth) {
  /** @type {View[]} */
  const views = await viewsOf(story.session.id, step);
  const { diffs } = views[0];
  const command = step.kind === "tool" && commandOf(views);
  const isShown = (/** @type {string} */ key) => key === "arguments" && (command || (diffs.length > 0 && !diffs.some((it) => it.is_cut)));
  const fields = FIELDS.filter((key) => !isShown(key)).flatMap((key) => {
    const found = views.map((view) => fieldOf(view, key)).find((it) => !isEmpty(it));
    const given = key === "messages" && found?.length === 1 ? (found[0]?.content ?? found) : found;
    return isEmpty(given) ? [] : [`${key.replace("_", " ")}:\n${fenced(typeof given === "string" ? "" : "json", asText(given))}`];
  });
  return [
    `${"#".repeat(Math.min(6, 2 + depth))} ${escaped(`${nameOf(step)} ${titleOf(step)}`.trim())}`,
    dotted(step.outcome, lasted(story, step), step.exit_code !== undefined && `exit ${step.exit_code}`, bill(step)),
    ...findingsOf(story, step).map((finding) => `> ${escaped(finding.message)}`),
    ...(command ? [fenced("sh", command)] : []),
    ...diffs.map((it) => fenced("diff", unified(it))),
    ...fields,
  ].join("\n\n");
}

/** @param {Diff} diff */
const unified = ({ path, lines }) => [`--- ${path}`, `+++ ${path}`, ...lines.map(([mark, , , pieces]) => (mark === "@" ? "" : mark) + pieces.join(""))].join("\n");

/** @param {string} text */
const escaped = (text) => text.replace(/[\\`*_[\]<>#|&]/g, "\\$&");

/** The fence is longer than any in the text, so the text cannot close it. @param {string} language @param {string} text */
function fenced(language, text) {
  const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), 3));
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}
