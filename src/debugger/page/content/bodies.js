// What a tool was given and gave back, and what a decision was based on.

import { diff } from "./diff.js";
import { fieldOf, notRecorded, part } from "./elements.js";
import { decoded } from "./json.js";
import { rendered } from "./speech.js";
import { exact } from "./terminal.js";
import { folded, output } from "./text.js";
import { anyValue, areBlocks, isEmpty, value } from "./values.js";
import { el, h } from "../app/dom.js";
import { asText } from "../app/format.js";

/** @import { CallEnding, Origin, View } from "./types.js" */

/** It keeps enough digits that 0.999 is not certainty. */
const confidenceFormat = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 4, roundingMode: "trunc" });

/** The command that a call ran, in full. @param {View[]} views */
export function commandOf([call]) {
  /** @type {any} */
  const all = decoded(fieldOf(call, "arguments"));
  const command = all?.command ?? all?.cmd;
  if (typeof command !== "string" && !Array.isArray(command)) return asText(call.event.acp?.command ?? "");
  const words = (/** @type {unknown} */ part) => (Array.isArray(part) ? part.map(shellWord) : typeof part === "string" ? [part] : []);
  return [...words(command), ...words(all.args)].join(" ");
}

/** Quoted if a shell would split or expand it. @param {unknown} given */
function shellWord(given) {
  const word = asText(given);
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** What a call was given. @param {Origin} origin @param {View[]} views */
export function given(origin, views) {
  const [{ diffs }, command, all] = [views[0], commandOf(views), decoded(fieldOf(views[0], "arguments"))];
  if (diffs.length > 0 || command) {
    return [diffs.map(diff), part("Command", command && el("pre.command", folded(command, exact))), !isEmpty(all) && el("details", el("summary", "Arguments"), value(all))];
  }
  if (all === undefined) return part("Arguments", notRecorded(origin, "input"));
  // A call read from ACP has `{}` where the agent sent no arguments.
  return part("Arguments", views[0].event.acp ? value(all) : anyValue(all));
}

/** @param {Origin} origin @param {CallEnding} step @param {View[]} views */
export function result(origin, step, views) {
  const ending = views.find(({ event }) => event.event_type === "tool_result");
  if (!ending) return undefined;
  const [error, trace] = [fieldOf(ending, "error"), value(fieldOf(ending, "stack_trace"))];
  const shown = returned(ending) ?? (views[0].diffs.length === 0 && !error && notRecorded(origin, "output"));
  const title = commandOf(views) ? `Output, exit code ${step.exit_code ?? "not reported"}` : "Result";
  return [part(title, shown), error !== step.problem && part("Error", value(error)), part("Stack trace", trace && h(".unwrapped", { tabindex: 0 }, trace))];
}

/** What a tool returned, however empty. @param {View} ending */
function returned(ending) {
  const { event } = ending;
  const given = fieldOf(ending, "result");
  if (given === undefined || given === null) {
    // Senders also write null for a call that failed or was cancelled, and so returned nothing.
    const hasReturned = !fieldOf(ending, "error") && !["error", "cancelled"].includes(event.outcome);
    return hasReturned && (event.result === null || given === null) ? anyValue(null) : null;
  }
  // ACP's text is Markdown, so agents put a fence around a command's output.
  const fenced = event.acp && typeof given === "string" && /^(?<fence>`{3,})(?<language>\w*)\n(?<inner>[^]*)\n\k<fence>\n?$/.exec(given)?.groups;
  if (fenced && !fenced.inner.includes(fenced.fence)) return [fenced.language && el("span.info", fenced.language), output(fenced.inner)];
  const blocks = decoded(given);
  return anyValue(areBlocks(blocks) ? blocks : given);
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
  const evidence = [fieldOf(view, "evidence") ?? []].flat();
  return [
    part("Reasoning", rendered(view, "reasoning")),
    part("Confidence", confidence(fieldOf(view, "confidence"))),
    part("Options", options(view)),
    part("Evidence", evidence.length > 0 && evidence.map((it) => anyValue(it))),
  ];
}

/** Only a number from 0 to 1 has a known scale. @param {unknown} stated */
function confidence(stated) {
  if (stated === undefined || stated === null) return el("p.missing", "None was stated.");
  if (typeof stated !== "number" || stated < 0 || stated > 1) return el("p", asText(stated), el("span.quiet", " (as stated; not a number from 0 to 1)"));
  return el("p.line", h("span.gauge", { "--full": stated }), confidenceFormat.format(stated));
}
