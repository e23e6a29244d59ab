// What a tool was given and gave back, and what a decision was based on.

import { diff, fieldOf, isEmpty, notRecorded, part, prose, value } from "./elements.js";
import { el, h } from "../app/dom.js";
import { asText, percent } from "../app/format.js";

/** @import { CallEnding, Origin, View } from "./types.js" */

/** The command that a call ran, in full. @param {View[]} views */
export function commandOf([call]) {
  const command = fieldOf(call, "arguments")?.command ?? fieldOf(call, "arguments")?.cmd;
  const words = [command, fieldOf(call, "arguments")?.args].flat().filter((word) => typeof word === "string");
  return command ? words.join(" ") : asText(call.event.acp?.command ?? "");
}

/** What a call was given. @param {Origin} origin @param {View[]} views */
export function given(origin, views) {
  const [{ diffs }, command, all] = [views[0], commandOf(views), fieldOf(views[0], "arguments")];
  if (diffs.length === 0 && !command) return part("Arguments", value(all) ?? (all === undefined && notRecorded(origin, "input")));
  return [diffs.map(diff), part("Command", command && el("pre.command", command)), !isEmpty(all) && el("details", el("summary", "Arguments"), value(all))];
}

/** @param {Origin} origin @param {CallEnding} step @param {View[]} views */
export function result(origin, step, views) {
  const ending = views.find(({ event }) => event.event_type === "tool_result");
  const shown = value(fieldOf(ending, "result")) ?? (views[0].diffs.length === 0 && !fieldOf(ending, "error") && notRecorded(origin, "output"));
  const [error, trace] = [fieldOf(ending, "error"), value(fieldOf(ending, "stack_trace"))];
  const title = commandOf(views) ? `Output, exit code ${step.exit_code ?? "not reported"}` : "Result";
  return ending && [part(title, shown), error !== step.problem && part("Error", value(error)), part("Stack trace", trace && h(".unwrapped", { tabindex: 0 }, trace))];
}

/** @param {View} view */
export function options(view) {
  const [chosen, others] = [fieldOf(view, "chosen_action"), [fieldOf(view, "alternatives") ?? []].flat()];
  const option = (/** @type {any} */ other) => {
    const { action, ...rest } = typeof other?.action === "string" ? other : { action: asText(other) };
    return el("li", `○ ${action} `, el("span.quiet", Object.values(rest).map(asText).join(", ")));
  };
  return (chosen || others.length > 0) && el("ul.options", chosen && el("li.chosen", `✓ ${asText(chosen)}`), others.map(option));
}

/** @param {View} view */
export function grounds(view) {
  const [confidence, evidence] = [fieldOf(view, "confidence") ?? undefined, [fieldOf(view, "evidence") ?? []].flat()];
  return [
    part("Reasoning", prose(view.markdown.reasoning, fieldOf(view, "reasoning"))),
    part("Confidence", confidence === undefined ? el("p.missing", "None was stated.") : el("p.line", h("span.gauge", { "--full": confidence }), percent(confidence, 1))),
    part("Options", options(view)),
    part("Evidence", evidence.length > 0 && evidence.map(value)),
  ];
}

