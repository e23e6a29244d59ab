// The selected step, in the form that suits it.

import { account, heaviestTurns } from "./account.js";
import { ask, viewsOf } from "./api.js";
import { causesOf, findingsOf } from "./blame.js";
import { diff, fieldOf, isEmpty, notRecorded, output, part, prose, value } from "./content.js";
import { speech } from "./conversation.js";
import { el, h } from "./dom.js";
import { precedents } from "./findings.js";
import { sessionTitle } from "./header.js";
import { lasted, stepLink } from "./label.js";
import { linkTo } from "./place.js";
import { plan } from "./standing.js";
import { shareFile, under } from "./story.js";
import { asText, count, percent, when } from "./words.js";

/** @import { View } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { Precedent } from "./findings.js" */
/** @import { Step, Story } from "./story.js" */

const LISTED = 5;
/** The fields that every event has, and that the heading shows. */
const COMMON = new Set("id session_id sequence parent_id event_type timestamp name title importance summary acp otel data metadata duration_ms error".split(" "));

/** @param {Story} story @param {Step} step @returns {Promise<Child>} */
export async function detail(story, step) {
  const [views, earlier, kept] = await Promise.all([
    viewsOf(story.session.id, step),
    precedents(story, step),
    step.checkpoint ? ask(`api/checkpoints/${encodeURIComponent(step.checkpoint)}`) : null,
  ]);
  const sameFile = step.paths ? story.steps.slice(0, step.index).filter((other) => shareFile(other, step)).slice(-LISTED) : [];
  const attributes = views.map(({ event }) => value(event.data)).filter(Boolean);
  return [
    trouble(story, step),
    await body(story, step, views),
    kept && [part("State", value(kept.state)), part("Memory", value(kept.memory))],
    part("Earlier on this file", sameFile.length > 0 && sameFile.reverse().map((other) => stepLink(story, other))),
    part("The same failure before", earlier.length > 0 && earlier.map(precedent)),
    step.kind === "span" ? part("Attributes", attributes.length > 0 && attributes) : attributes.length > 0 && el("details", el("summary", "Attributes"), attributes),
    el("details", el("summary", `${count(views.length, "event")} as JSON`), views.map(({ event }) => output(asText(event)))),
  ];
}

/** @param {Story} story @param {Step} step */
function trouble(story, step) {
  const [findings, causes] = [findingsOf(story, step), causesOf(story, step)];
  const sentences = findings.length > 0 ? findings.map((finding) => finding.message) : step.problem ? [step.problem] : [];
  const reasons = causes.map((cause) => el(".cause", el("p", cause.message), stepLink(story, cause.step)));
  return [
    sentences.length > 0 && el(`.callout.${step.failure ? "bad" : "warn"}`, sentences.map((sentence) => el("p", sentence))),
    part(sentences.length > 0 ? "Likely cause" : "Based on", reasons.length > 0 && reasons),
  ];
}

/** @param {Story} story @param {Step} step @param {View[]} views @returns {Promise<Child>} */
async function body(story, step, views) {
  const [first] = views;
  switch (step.kind) {
    case "tool":
      return [under(story, step).filter((it) => it.kind === "wait" && it.parent === step).map((it) => el("p", answer(story, it))), given(story, views), result(story, step, views)];
    case "wait":
      return [el("p", answer(story, step)), part("Options", options(first)), step.parent?.kind === "tool" && given(story, await viewsOf(story.session.id, step.parent))];
    case "decision":
      return grounds(step, first);
    case "plan":
      return plan(fieldOf(first, "plan")) || notRecorded(story.session, "plan");
    case "turn":
      return [part("Prompt", speech(story, step, views, false)), account(story, step)];
    case "end":
      return [step.parent && account(story, step.parent), heaviestTurns(story, step)];
    case "model":
    case "prompt":
    case "reply":
    case "thought":
      return [step.kind === "model" && account(story, step), speech(story, step, views, false)];
    default:
      return [
        step.kind === "agent" && account(story, step),
        step.kind === "note" && step.name === "connection" && heaviestTurns(story, step),
        value(Object.fromEntries(views.flatMap(ownFields).filter(([, said]) => said !== step.problem))),
      ];
  }
}

/** @param {View} view */
const ownFields = ({ event }) => Object.entries(event).filter(([key, inner]) => !COMMON.has(key) && !isEmpty(inner));

/** @param {Story} story @param {Step} wait */
function answer(story, wait) {
  if (wait.outcome === "running") return "It is waiting for your answer.";
  if (wait.acp_kind === "allowed" || wait.acp_kind === "rejected") return `You ${wait.acp_kind} it after ${lasted(story, wait) || "0 ms"}.`;
  return wait.outcome === "ok" ? `It was answered after ${lasted(story, wait) || "0 ms"}.` : `The question ended ${wait.outcome}, with no answer.`;
}

/** The command that a call ran, in full. @param {View[]} views */
export function commandOf([call]) {
  const command = fieldOf(call, "arguments")?.command ?? fieldOf(call, "arguments")?.cmd;
  const words = [command, fieldOf(call, "arguments")?.args].flat().filter((word) => typeof word === "string");
  return command ? words.join(" ") : asText(call.event.acp?.command ?? "");
}

/** What a call was given. @param {Story} story @param {View[]} views */
function given(story, views) {
  const [{ diffs }, command, all] = [views[0], commandOf(views), fieldOf(views[0], "arguments")];
  if (diffs.length === 0 && !command) return part("Arguments", value(all) ?? (all === undefined && notRecorded(story.session, "input")));
  return [diffs.map(diff), part("Command", command && el("pre.command", command)), !isEmpty(all) && el("details", el("summary", "Arguments"), value(all))];
}

/** @param {Story} story @param {Step} step @param {View[]} views */
function result(story, step, views) {
  const ending = views.find(({ event }) => event.event_type === "tool_result");
  const shown = value(fieldOf(ending, "result")) ?? (views[0].diffs.length === 0 && !fieldOf(ending, "error") && notRecorded(story.session, "output"));
  const [error, trace] = [fieldOf(ending, "error"), value(fieldOf(ending, "stack_trace"))];
  const title = commandOf(views) ? `Output, exit code ${step.exit_code ?? "not reported"}` : "Result";
  return ending && [part(title, shown), error !== step.problem && part("Error", value(error)), part("Stack trace", trace && h(".unwrapped", { tabindex: 0 }, trace))];
}

/** @param {View} view */
function options(view) {
  const [chosen, others] = [fieldOf(view, "chosen_action"), [fieldOf(view, "alternatives") ?? []].flat()];
  const option = (/** @type {any} */ other) => {
    const { action, ...rest } = typeof other?.action === "string" ? other : { action: asText(other) };
    return el("li", `○ ${action} `, el("span.quiet", Object.values(rest).map(asText).join(", ")));
  };
  return (chosen || others.length > 0) && el("ul.options", chosen && el("li.chosen", `✓ ${asText(chosen)}`), others.map(option));
}

/** @param {Step} step @param {View} view */
function grounds(step, view) {
  const [confidence, evidence] = [step.decision?.confidence, [fieldOf(view, "evidence") ?? []].flat()];
  return [
    part("Reasoning", prose(view.markdown.reasoning, fieldOf(view, "reasoning"))),
    part("Confidence", confidence === undefined ? el("p.missing", "None was stated.") : el("p.line", h("span.gauge", { "--full": confidence }), percent(confidence, 1))),
    part("Options", options(view)),
    part("Evidence", evidence.length > 0 && evidence.map(value)),
  ];
}

/** @param {Precedent} earlier */
function precedent({ session, failure, succeeded_next, resolved }) {
  const next = succeeded_next.map(({ call, result: done }) => `${done.tool_name ?? done.name} ${call?.summary.title ?? ""}`.trim()).join("; ");
  const sequel = next ? `${resolved ? "It worked in the end, after" : "Next came"}: ${next}` : "Nothing worked after it.";
  return el(".cause", el("p", linkTo(session.id, failure.id, `${sessionTitle(session)} · ${when(session.started_at)}`)), el("p.quiet", sequel));
}
