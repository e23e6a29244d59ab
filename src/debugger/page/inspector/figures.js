// What a step or a session took, and which of its parts took the most.

import { facts, part } from "../content/elements.js";
import { tokens } from "../conversation/context.js";
import { el } from "../app/dom.js";
import { legend } from "../session/header.js";
import { bill, lasted, stepLink } from "../steps/label.js";
import { momentAt } from "../session/moment.js";
import { figure, tokensOf, under } from "../session/model.js";
import { dollars, dotted, duration } from "../app/format.js";

/** @import { Step, Story } from "../session/model.js" */

const LISTED = 5;
/** Below this, a turn's input is little more than one model call's. */
const RESENT = 1.5;

/** What a turn, an agent or a model call took. @param {Story} story @param {Step} step */
export function account(story, step) {
  const [inner, unreported] = [under(story, step), () => el("span.quiet", step.outcome === "running" ? "not yet" : "not reported")];
  const bills = [step, ...inner].filter((it) => it.usage);
  const wire = bills.filter((it) => !it.traced);
  const billed = wire.reduce((total, it) => total + tokensOf(it), 0) === step.tokens ? wire : bills.filter((it) => it.traced);
  const sum = (/** @type {string} */ key) => [key, billed.reduce((total, it) => total + figure(it.usage?.[key]), 0)];
  const usage = Object.fromEntries(["input_tokens", "output_tokens", "cache_read_tokens", "reasoning_tokens"].map(sum));
  const [agent, tools, you] = step.split ?? [];
  const context = step.kind === "turn" && momentAt(story.changes, story.steps[step.last].at).context?.used;
  const times = context ? usage.input_tokens / context : 0;
  return [
    facts([
      ["Time", step.split && el("span.group", legend({ agent, tools, you }, duration))],
      ["Model", (step.model ?? billed.at(-1)?.model) || unreported()],
      ["Tokens", billed.length > 0 ? dotted(tokens(usage), times >= RESENT && `input is ${times.toFixed(1)}× the context`) : unreported()],
      ["Cost", step.cost > 0 ? dollars(step.cost) : unreported()],
      ["Stop reason", step.kind === "turn" && step.acp_kind],
    ]),
    part("Slowest steps", slowest(story, inner.filter((it) => ["tool", "wait", "model"].includes(it.kind)))),
  ];
}

/** Of those up to `last`, if there are several. @param {Story} story @param {Step} last */
export function heaviestTurns(story, last) {
  const turns = story.steps.filter((step) => step.kind === "turn" && step.index < last.index);
  if (turns.length < 2) return null;
  const key = turns.some((turn) => turn.cost > 0) ? "cost" : "tokens";
  return [part("Slowest turns so far", slowest(story, turns)), part("Costliest turns so far", ranked(story, turns, (turn) => turn[key], bill))];
}

/** @param {Story} story @param {Step[]} steps */
const slowest = (story, steps) => ranked(story, steps, (step) => Math.floor((step.end ?? step.start) - step.start), (step) => lasted(story, step));

/** @param {Story} story @param {Step[]} steps @param {(step: Step) => number} size @param {(step: Step) => string} words */
function ranked(story, steps, size, words) {
  const first = steps.filter((step) => size(step) > 0).sort((a, b) => size(b) - size(a)).slice(0, LISTED);
  return first.length > 0 && first.map((step) => el(".line", stepLink(story, step), el("span.aside", words(step))));
}
