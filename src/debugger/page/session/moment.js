// The session as it stood at a step: the sum of the changes up to there.

import { figure, filesOf } from "./model.js";

/** @typedef {{used: number, size: number | null}} Context */
/** @typedef {{content: string, status: string}[]} Plan */
/** @typedef {{input_tokens: number, output_tokens: number, cost_usd: number, tool_calls: number, errors: number}} Totals */
/** @typedef {{plan?: Plan | null, mode?: string, model?: string, context?: Context}} Settings */
/** @typedef {Partial<Totals> & Settings & {at: number, files?: unknown}} Change */
/** @typedef {Totals & Settings & {files: Map<string, {path: string, added: number, removed: number, at: number}>}} Moment */

/** @param {Change[]} changes @param {number} at @returns {Moment} */
export function momentAt(changes, at) {
  /** @type {Moment} */
  const moment = { input_tokens: 0, output_tokens: 0, cost_usd: 0, tool_calls: 0, errors: 0, files: new Map() };
  for (const change of changes) {
    if (change.at > at) break;
    moment.input_tokens += change.input_tokens ?? 0;
    moment.output_tokens += change.output_tokens ?? 0;
    moment.cost_usd += change.cost_usd ?? 0;
    moment.tool_calls += change.tool_calls ?? 0;
    moment.errors += change.errors ?? 0;
    moment.mode = change.mode ?? moment.mode;
    moment.model = change.model ?? moment.model;
    moment.context = change.context ?? moment.context;
    if (change.plan !== undefined) moment.plan = Array.isArray(change.plan) ? change.plan.filter(Boolean) : null;
    if (!change.files) continue;
    for (const { path, added, removed } of filesOf(change.files)) {
      const known = moment.files.get(path) ?? { added: 0, removed: 0 };
      moment.files.set(path, { path, added: known.added + figure(added), removed: known.removed + figure(removed), at: change.at });
    }
  }
  return moment;
}
