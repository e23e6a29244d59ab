// Reads a filter, and tests the facts that `page_views/filter.rs` gave each step.

import { Refusal } from "../app/api.js";

/** @import { OfflineStep } from "./types.js" */
/** @typedef {(step: OfflineStep) => boolean} StepTest */

const STATES = ["failed", "running", "ok", "error", "rejected", "cancelled", "unfinished", "checkpoint"];
const MICROS = new Map(Object.entries({ ms: 1e3, "": 1e6, s: 1e6, m: 60e6, min: 60e6, h: 3600e6 }));

/**
 * Nothing for a text with no term in it.
 * @param {string} text @param {(step: OfflineStep) => string} bodyOf Its text, in lower case.
 * @returns {StepTest | null}
 */
export function parseFilter(text, bodyOf) {
  const terms = text.toLowerCase().split(/\s+/).filter(Boolean);
  const tests = terms.map((term) => parseTest(term) ?? ((/** @type {OfflineStep} */ step) => step.facts.label.includes(term) || bodyOf(step).includes(term)));
  return tests.length > 0 ? (step) => tests.every((test) => test(step)) : null;
}

/** Nothing for a plain word. @param {string} term @returns {StepTest | null} */
function parseTest(term) {
  const { name, value } = /^(?<name>[^:]*):(?<value>.*)$/.exec(term)?.groups ?? {};
  const refusal = (/** @type {string} */ choices) => new Refusal(422, `filter: ${name}: takes ${choices}`);
  switch (name) {
    case "is":
      if (!STATES.includes(value)) throw refusal("failed, running, ok, rejected, cancelled, unfinished or checkpoint");
      return ({ facts }) => facts.is.includes(value);
    case "kind":
      return ({ facts }) => value.split(",").some((kind) => facts.kinds.includes(kind));
    case "tool":
      return ({ facts }) => !!facts.tool?.includes(value);
    case "file":
      return ({ facts }) => facts.paths.some((path) => path.includes(value));
    case "below":
      if (Number.isNaN(numberIn(value))) throw refusal("a number such as 0.5");
      return ({ row }) => (row.decision?.confidence ?? Infinity) < numberIn(value);
    case "slower": {
      const amount = value.replace(/[a-z]*$/, "");
      const micros = numberIn(amount) * (MICROS.get(value.slice(amount.length)) ?? NaN);
      if (!(micros >= 0)) throw refusal("a time such as 500ms, 2s or 1m");
      return ({ facts }) => facts.micros > micros;
    }
    default:
      return null;
  }
}

/** @param {string} text */
const numberIn = (text) => (text ? Number(text) : NaN);
