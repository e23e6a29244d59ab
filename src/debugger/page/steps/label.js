// A step's name, sign and badge, wherever it is shown. Each kind and outcome has a sign or a word besides its colour.

import { el, h } from "../app/dom.js";
import { linkTo } from "../app/url.js";

/** @import { Activity, LineCount, Session, StepLabel } from "../session/types.js" */

/** By the kind of step, or of tool. */
const SIGNS = new Map(Object.entries({
  turn: "❯", prompt: "❯", reply: "¶", thought: "∴", plan: "☰", decision: "◆", wait: "?", model: "✦", agent: "◎",
  tool: "ƒ", read: "≡", edit: "±", execute: "$", search: "∗", end: "■", checkpoint: "⚑", error: "✗", request: "⇄",
}));

/** The word for whose time it is, which is also the class that colours it. @param {Activity} activity */
export const activityName = (activity) => (activity === "user" ? "you" : (activity ?? "idle"));

/** @param {StepLabel} step */
export function sign({ kind, tool_kind = "", activity }) {
  const colour = kind === "error" ? "removed" : activityName(activity);
  return h(`span.sign.${colour}`, { "aria-hidden": true }, SIGNS.get(tool_kind) ?? SIGNS.get(kind) ?? "·");
}

/** Nothing for a step that simply went well. @param {StepLabel} step */
export const badge = (step) => step.badge && el(`span.tag.${step.badge.tone}`, step.badge.text);

/** @param {LineCount | null | undefined} lines */
export const lineCounts = (lines) =>
  !!lines && lines.added + lines.removed > 0 && el("span.counts", el("span.added", `+${lines.added}`), " ", el("span.removed", `−${lines.removed}`));

/** @param {StepLabel} step */
export const label = (step) => [sign(step), el("span.name", step.name), el("span.title", step.title)];

/** @param {Session} session @param {StepLabel} step */
export const stepLink = (session, step) => linkTo(session.id, step.id, el("span.line", label(step), badge(step)));
