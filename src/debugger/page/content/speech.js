// What was said in a step: a prompt, a thought, a reply or a model call.

import { fieldOf, notRecorded } from "./elements.js";
import { isObject } from "./json.js";
import { prose, proseKey } from "./prose.js";
import { isEmpty, messageBody, toolCall, value, without } from "./values.js";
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
  const messages = isEmpty(given) ? [] : [given].flat();
  const from = onlyNew ? messages.findLastIndex((it) => it?.role === "assistant") + 1 : 0;
  const asked = messages.map((message, nth) => {
    if (nth < from || (onlyNew && message?.role === "tool")) return null;
    const body = asSent(message);
    return step.kind === "model" ? el(".said", el("span.role", asText(message?.role ?? "input")), body) : body;
  });
  const answer = last ? [rendered(last, "reasoning"), rendered(last, "content"), calls(fieldOf(last, "tool_calls"))].filter(Boolean) : [];
  if (messages.length + answer.length === 0) return step.outcome !== "running" && notRecorded(origin, "text");
  return [asked, step.kind === "model" && answer.length > 0 ? el(".said", el("span.role", "reply"), answer) : answer];
}

/** One of an event's own texts, as Markdown. @param {View} view @param {"content" | "reasoning"} key */
export const rendered = (view, key) => prose(view.markdown[key], fieldOf(view, key), proseKey(view, key));

/** A model is given characters, and not their rendering, so a message to it is never read as Markdown. @param {unknown} message */
function asSent(message) {
  if (!isObject(message)) return messageBody(message);
  const others = Object.entries(without(message, "role", "content", "tool_calls")).filter(([, inner]) => !isEmpty(inner));
  return [messageBody(message.content), calls(message.tool_calls), value(Object.fromEntries(others))];
}

/** @param {unknown} asked */
const calls = (asked) => !isEmpty(asked) && [asked].flat().map(toolCall);
