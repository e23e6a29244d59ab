// What a step is called, wherever it is shown. Each kind and outcome has a sign or a word besides its colour.

import { el, h } from "../app/dom.js";
import { linkTo } from "../app/url.js";
import { endOf, figure } from "../session/model.js";
import { compact, dollars, dotted, duration } from "../app/format.js";

/** @import { FileChange, Step, Story } from "../session/model.js" */

/** @type {Record<string, string>} */
const SIGNS = {
  turn: "❯", prompt: "❯", reply: "¶", thought: "∴", plan: "☰", decision: "◆", wait: "?", model: "✦", agent: "◎",
  tool: "ƒ", read: "≡", edit: "±", execute: "$", search: "∗", end: "■", checkpoint: "⚑", error: "✗", request: "⇄",
};

/** @param {Step} step */
export function nameOf({ kind, name, turn, model }) {
  if (kind === "turn") return `Turn ${turn}`;
  if (kind === "model") return model || name || kind;
  return kind === "error" && name === "turn" ? kind : name || kind;
}

/** The title, unless it only repeats the name. @param {Step} step */
export function titleOf(step) {
  if (step.kind === "end") return step.outcome === "ok" && step.acp_kind !== "end_turn" ? (step.acp_kind ?? "") : "";
  if (step.kind === "note" && step.name === "connection") {
    return step.id.endsWith(".start") ? "opened" : dotted("closed", step.exit_code !== undefined && `exit ${step.exit_code}`);
  }
  const title = step.title === "{}" ? "" : step.title;
  return `${title} `.startsWith(`${step.name} `) ? title.slice(step.name.length).trim() : title;
}

/** @param {Step} step */
export function sign(step) {
  const own = step.kind === "tool" && Object.hasOwn(SIGNS, step.acp_kind ?? "") ? step.acp_kind : step.kind;
  return h(`span.sign.${step.kind === "error" ? "removed" : shareOf(step)}`, { "aria-hidden": true }, SIGNS[own ?? ""] ?? "·");
}

/** Whose time it takes. @param {Step} step */
export function shareOf({ kind }) {
  if (kind === "wait") return "you";
  if (kind === "tool") return "tools";
  return ["note", "request", "span", "end"].includes(kind) ? "idle" : "agent";
}

/** Nothing for a step that simply went well. @param {Step} step */
export function verdict(step) {
  if (step.outcome === "running") return el("span.tag.live", step.kind === "wait" ? "waiting for you" : "running");
  if (step.outcome === "error" || step.failure) return el("span.tag.bad", step.exit_code ? `✗ exit ${step.exit_code}` : "✗ failed");
  const word = step.kind === "wait" && step.acp_kind ? step.acp_kind : step.outcome;
  return word !== "ok" && el(`span.tag.${word === "allowed" ? "good" : "warn"}`, word);
}

/** @param {FileChange[]} files */
export function lineCounts(files) {
  const [added, removed] = /** @type {const} */ (["added", "removed"]).map((key) => files.reduce((sum, file) => sum + figure(file[key]), 0));
  return added + removed > 0 && el("span.counts", el("span.added", `+${added}`), " ", el("span.removed", `−${removed}`));
}

/** @param {Step} step */
export const bill = ({ tokens, cost }) => dotted(tokens && `${compact(tokens)} tokens`, cost && dollars(cost));

/** Nothing for an instant. @param {Story} story @param {Step} step */
export const lasted = (story, step) => (step.end === step.start ? "" : duration(endOf(story, step) - step.start));

/** @param {Step} step */
export const label = (step) => [sign(step), el("span.name", nameOf(step)), el("span.title", titleOf(step))];

/** @param {Story} story @param {Step} step */
export const stepLink = (story, step) => linkTo(story.session.id, step.id, el("span.line", label(step), verdict(step)));
