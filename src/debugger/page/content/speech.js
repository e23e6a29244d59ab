// What was said in a step: a prompt, a thought, a reply or a model call.

import { fieldOf, isEmpty, notRecorded, prose, value } from "./elements.js";
import { el } from "../app/dom.js";
import { asText } from "../app/format.js";

/** @import { Origin, SpokenStep, View } from "./types.js" */

/**
 * What was said in a step.
 * @param {Origin} origin @param {SpokenStep} step @param {View[]} views
 * @param {boolean} onlyNew Leaves out the history that each call of a model repeats.
 */
export function speech(origin, step, views, onlyNew) {
  const [first, last] = [views[0], step.kind === "turn" ? undefined : views.at(-1)];
  const given = fieldOf(first, "messages");
  /** @type {any[]} */
  const messages = Array.isArray(given) ? given : [];
  const from = onlyNew ? messages.findLastIndex((it) => it?.role === "assistant") + 1 : 0;
  const asked = messages.map((message, nth) => {
    if (nth < from || (onlyNew && message?.role === "tool")) return null;
    const body = [prose(first.markdown.messages[nth], message?.role ? message.content : message), calls(message?.tool_calls)];
    return step.kind === "model" ? el(".said", el("span.role", asText(message?.role ?? "input")), body) : body;
  });
  const answer = [
    prose(last?.markdown.reasoning, fieldOf(last, "reasoning")),
    prose(last?.markdown.content, fieldOf(last, "content")),
    calls(fieldOf(last, "tool_calls")),
  ].filter(Boolean);
  if (messages.length + answer.length === 0) return value(given) ?? (step.outcome !== "running" && notRecorded(origin, "text"));
  return [asked, step.kind === "model" && answer.length > 0 ? el(".said", el("span.role", "reply"), answer) : answer];
}

/** @param {any} asked */
function calls(asked) {
  if (isEmpty(asked) || !Array.isArray(asked)) return null;
  return asked.map((call) => el("p.call", "calls ", el("code", call?.name ? `${asText(call.name)} ${JSON.stringify(call.arguments ?? {})}` : JSON.stringify(call))));
}
