// A step, or a whole turn, as Markdown to paste into a report or a prompt.

import { askAbout, viewsOf } from "../app/api.js";
import { fieldOf, isEmpty } from "../content/elements.js";
import { commandOf } from "../content/bodies.js";
import { tell } from "../app/dialogs.js";
import { legible } from "../app/dom.js";
import { state } from "../app/state.js";
import { asText, count, dotted } from "../app/format.js";

/** @import { Diff, View } from "../content/types.js" */
/** @import { Row, Session, StepDetail } from "../session/types.js" */

/** What the server ends a text with where it kept only the start. */
const CUT_MARK = "…[cut]";
const FIELDS = ["input", "messages", "reasoning", "confidence", "chosen_action", "alternatives", "evidence", "arguments", "content", "tool_calls", "result", "output", "error", "stack_trace"];

export async function copyStep() {
  const { overview, cursor } = state;
  if (!overview || !cursor) return;
  if (!navigator.clipboard) return tell("A browser lets a page copy only on localhost or over HTTPS.");
  /** @type {StepDetail} */
  const { inner } = await askAbout(overview.session.id, "step", { id: cursor.id, inner: true });
  if (!inner) return;
  const sections = await Promise.all(inner.steps.map(({ row, findings }) => markdown(overview.session, row, findings, row.depth - cursor.depth)));
  await navigator.clipboard.writeText(legible(`${sections.join("\n\n")}\n`));
  const caveat = sections.some((section) => section.includes(CUT_MARK)) ? " A text in it was cut at 256 KiB; acpscope show --wire has all of it." : "";
  tell(`Copied ${inner.count > sections.length ? "the first " : ""}${count(sections.length, "step")} as Markdown.${caveat}`);
}

/** @param {Session} session @param {Row} step @param {string[]} findings @param {number} depth */
async function markdown(session, step, findings, depth) {
  /** @type {View[]} */
  const views = await viewsOf(session, step);
  const diffs = views[0]?.diffs ?? [];
  const command = step.kind === "tool" && views.length > 0 && commandOf(views);
  const isShown = (/** @type {string} */ key) => key === "arguments" && (command || (diffs.length > 0 && !diffs.some((it) => it.is_cut)));
  const fields = FIELDS.filter((key) => !isShown(key)).flatMap((key) => {
    const found = views.map((view) => fieldOf(view, key)).find((it) => !isEmpty(it));
    const given = key === "messages" && found?.length === 1 ? (found[0]?.content ?? found) : found;
    return isEmpty(given) ? [] : [`${key.replace("_", " ")}:\n${fenced(typeof given === "string" ? "" : "json", asText(given))}`];
  });
  return [
    `${"#".repeat(Math.min(6, 2 + depth))} ${escaped(`${step.name} ${step.title}`.trim())}`,
    dotted(step.outcome, step.lasted, step.exit_code !== undefined && `exit ${step.exit_code}`, step.spend),
    ...findings.map((message) => `> ${escaped(message)}`),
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
