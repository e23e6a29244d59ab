// The language of the filter and of breakpoints: words, and tests such as `is:failed` or `file:auth.rs`.

/** @import { Step } from "./model.js" */

/** @param {unknown} text @param {string} part */
const has = (text, part) => String(text ?? "").toLowerCase().includes(part);

/** @type {Map<string, (step: Step, value: string) => boolean>} */
const TESTS = new Map([
  ["is", (step, value) => (value === "failed" ? !!step.failure : value === "checkpoint" ? step.checkpoint !== undefined : step.outcome === value)],
  ["kind", (step, value) => step.kind === value || step.acp_kind === value || (value === "decision" && !!step.decision)],
  ["tool", (step, value) => step.kind === "tool" && has(step.name, value)],
  ["file", (step, value) => !!step.paths?.some((path) => has(path, value))],
  ["below", (step, value) => (step.decision?.confidence ?? Infinity) < Number(value)],
  ["slower", (step, value) => (step.end ?? Infinity) - step.start > 1000 * parseFloat(value)],
]);

/** A step must pass every test, and have every word. @param {string} text */
export function parse(text) {
  /** @type {((step: Step) => boolean)[]} */
  const tests = [];
  /** @type {string[]} */
  const words = [];
  for (const term of text.toLowerCase().split(/\s+/).filter(Boolean)) {
    const [name, ...rest] = term.split(":");
    const test = rest.length > 0 && TESTS.get(name);
    if (test) tests.push((step) => test(step, rest.join(":")));
    else words.push(term);
  }
  return {
    words,
    /** @param {Step} step @param {Set<string>} found The events whose bodies have the words. */
    matches: (step, found) =>
      tests.every((test) => test(step)) &&
      (words.every((word) => has(`${step.name} ${step.title}`, word)) || step.events.some((id) => found.has(id))),
  };
}
