// Recorded values as elements: objects, lists, and the content blocks of models and tools.

import { decoded, hasLines, isContainer, isObject, outline } from "./json.js";
import { terminal } from "./terminal.js";
import { output, plain } from "./text.js";
import { el } from "../app/dom.js";
import { asText } from "../app/format.js";

/** @import { Child } from "../app/dom.js" */

/** More fields or blocks than this are one text, which is cheap to lay out. */
const MAX_MEMBERS = 100;
const MAX_DEPTH = 3;
const MAX_INLINE_CHARS = 200;
/** Their bytes would drown the text. */
const MEDIA_TYPES = new Set(["image", "image_url", "input_image", "audio", "input_audio", "document", "input_file"]);
const CALL_TYPES = new Set(["tool_use", "tool_call", "function_call"]);
const TEXT_TYPES = new Set(["text", "input_text", "output_text"]);
const BLOCK_TYPES = new Set([...MEDIA_TYPES, ...CALL_TYPES, ...TEXT_TYPES, "thinking", "tool_result", "resource"]);

/** @param {unknown} given */
export const isEmpty = (given) => given === undefined || given === null || given === "" || (isContainer(given) && Object.keys(given).length === 0);

/** Nothing for an empty one. @param {unknown} given @returns {Child} */
export const value = (given) => (isEmpty(given) ? null : anyValue(given));

/** An empty one too, such as `[]` or `null`. @param {unknown} given @param {number} depth @returns {Child} */
export function anyValue(given, depth = 0) {
  if (typeof given === "string" && given !== "") return output(given);
  if (depth < MAX_DEPTH && areBlocks(given)) return given.map((it) => block(it, depth + 1, output));
  const fields = isObject(given) ? Object.entries(given) : [];
  if (fields.length === 0 || fields.length > MAX_MEMBERS) return output(outline(given));
  return facts(fields.map(([key, inner]) => [key, field(inner, depth)]));
}

/** @param {unknown} given @param {number} depth */
function field(given, depth) {
  if (areBlocks(given)) return anyValue(given, depth + 1);
  const text = outline(given);
  return hasLines(given) || text.length > MAX_INLINE_CHARS ? output(text) : el("code", terminal(text));
}

/** Those with nothing to say are left out. @param {[string, Child][]} pairs */
export function facts(pairs) {
  return el("dl.facts", pairs.map(([name, fact]) => !!fact && [el("dt", name), el("dd", fact)]));
}

/** What a message holds, as it was sent. @param {unknown} given @returns {Child} */
export function messageBody(given) {
  if (typeof given === "string") return plain(given);
  return areBlocks(given) ? given.map((it) => block(it, 1, plain)) : value(given);
}

/** @param {unknown} given @returns {given is Record<string, any>[]} */
export function areBlocks(given) {
  if (!Array.isArray(given) || given.length > MAX_MEMBERS) return false;
  return given.every((it) => typeof it?.type === "string") && given.some((it) => BLOCK_TYPES.has(it.type));
}

/** @param {Record<string, any>} given @param {number} depth @param {(text: string) => Child} drawText */
function block({ type, ...fields }, depth, drawText) {
  if (CALL_TYPES.has(type)) return toolCall(fields);
  if (MEDIA_TYPES.has(type)) return el("details.block", el("summary", type), output(outline(fields)));
  const textKey = ["text", "thinking", "content"].find((key) => typeof fields[key] === "string");
  const others = without(fields, textKey);
  const label = !TEXT_TYPES.has(type) && el("span.role", type);
  return el(".block", label, textKey && drawText(fields[textKey]), !isEmpty(others) && anyValue(others, depth));
}

/** A call that a model asked for, in any provider's shape. @param {unknown} given @returns {Child} */
export function toolCall(given) {
  if (!isObject(given)) return el(".call", anyValue(given, MAX_DEPTH));
  const call = isObject(given.function) ? { ...without(given, "function"), ...given.function } : given;
  const argumentsKey = ["arguments", "input", "args"].find((key) => key in call);
  const others = Object.entries(without(call, "name", argumentsKey)).map(([key, inner]) => `${key}: ${outline(inner)}`);
  return el(
    ".call",
    el("p", "calls ", el("code", asText(call.name ?? "a tool")), others.length > 0 && el("span.quiet", ` ${others.join(", ")}`)),
    argumentsKey && anyValue(decoded(call[argumentsKey]), MAX_DEPTH),
  );
}

/** @param {Record<string, any>} fields @param {(string | undefined)[]} keys */
export const without = (fields, ...keys) => Object.fromEntries(Object.entries(fields).filter(([key]) => !keys.includes(key)));
