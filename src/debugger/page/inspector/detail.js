// The selected step, in the form that suits it.

import { account, heaviestTurns } from "./figures.js";
import { ask, viewsOf } from "../app/api.js";
import { causesOf, findingsOf } from "../session/blame.js";
import { given, grounds, options, result } from "../content/bodies.js";
import { fieldOf, isEmpty, notRecorded, output, part, value } from "../content/elements.js";
import { speech } from "../content/speech.js";
import { el } from "../app/dom.js";
import { precedents } from "../session/findings.js";
import { sessionTitle } from "../session/header.js";
import { lasted, stepLink } from "../steps/label.js";
import { linkTo } from "../app/url.js";
import { plan } from "./state_tab.js";
import { shareFile, under } from "../session/model.js";
import { asText, count, when } from "../app/format.js";

/** @import { View } from "../content/types.js" */
/** @import { Child } from "../app/dom.js" */
/** @import { Precedent } from "../session/findings.js" */
/** @import { Step, Story } from "../session/model.js" */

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
      return [under(story, step).filter((it) => it.kind === "wait" && it.parent === step).map((it) => el("p", answer(story, it))), given(story.session, views), result(story.session, step, views)];
    case "wait":
      return [el("p", answer(story, step)), part("Options", options(first)), step.parent?.kind === "tool" && given(story.session, await viewsOf(story.session.id, step.parent))];
    case "decision":
      return grounds(first);
    case "plan":
      return plan(fieldOf(first, "plan")) || notRecorded(story.session, "plan");
    case "turn":
      return [part("Prompt", speech(story.session, step, views, false)), account(story, step)];
    case "end":
      return [step.parent && account(story, step.parent), heaviestTurns(story, step)];
    case "model":
    case "prompt":
    case "reply":
    case "thought":
      return [step.kind === "model" && account(story, step), speech(story.session, step, views, false)];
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

/** @param {Precedent} earlier */
function precedent({ session, failure, succeeded_next, resolved }) {
  const next = succeeded_next.map(({ call, result: done }) => `${done.tool_name ?? done.name} ${call?.summary.title ?? ""}`.trim()).join("; ");
  const sequel = next ? `${resolved ? "It worked in the end, after" : "Next came"}: ${next}` : "Nothing worked after it.";
  return el(".cause", el("p", linkTo(session.id, failure.id, `${sessionTitle(session)} · ${when(session.started_at)}`)), el("p.quiet", sequel));
}
