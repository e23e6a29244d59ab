// Where the time went: with you while a question is open, else with a tool, else with the agent.

import { lastBefore } from "../steps/outline.js";
import { nowIn } from "./model.js";

/** @import { Story } from "./model.js" */
/** @typedef {{share: string, start: number, end: number, from: number, to: number}} Stretch `from` and `to` run from 0 to 1. */

/** In order of precedence. */
const SHARES = ["you", "tools", "agent"];
/** @type {Record<string, number | undefined>} */
const SHARE_OF = { wait: 0, tool: 1, turn: 2, agent: 2, model: 2 };
/** Of the busy time, the most that one idle gap is drawn as, and that all of them are. */
const [GAP, GAPS] = [0.02, 0.15];

/** @param {Story} story */
export function spend(story) {
  const now = nowIn(story);
  const edges = [];
  for (const { kind, start, end = now } of story.steps) {
    const share = SHARE_OF[kind];
    if (share !== undefined && end > start) edges.push([start, share, 1], [end, share, -1]);
  }
  const begin = story.steps[0]?.start ?? 0;
  // A sender that marks no turns was at work throughout.
  const hasTurns = story.session.framework === "acp" || story.steps.some((step) => step.kind === "agent");
  edges.push([begin, 2, hasTurns ? 0 : 1], [now, 2, 0]);
  edges.sort((a, b) => a[0] - b[0]);

  /** @type {Stretch[]} */
  const stretches = [];
  /** @type {Record<string, number>} */
  const totals = { agent: 0, tools: 0, you: 0, idle: 0 };
  const open = [0, 0, 0];
  let since = edges[0][0];
  for (const [time, changed, change] of edges) {
    const [share, last] = [SHARES[open.findIndex((count) => count > 0)] ?? "idle", stretches.at(-1)];
    totals[share] += time - since;
    if (last?.share === share) last.end = time;
    else if (time > since) stretches.push({ share, start: since, end: time, from: 0, to: 0 });
    since = time;
    open[changed] += change;
  }
  const busy = totals.agent + totals.tools + totals.you;
  squeeze(stretches, busy);
  return { stretches, totals, busy };
}

/** @param {Stretch[]} stretches @param {number} busy */
function squeeze(stretches, busy) {
  const gap = busy * Math.min(GAP, GAPS / stretches.filter((it) => it.share === "idle").length) || Infinity;
  const widths = stretches.map(({ share, start, end }) => Math.min(end - start, share === "idle" ? gap : Infinity));
  const all = widths.reduce((sum, width) => sum + width, 0);
  let from = 0;
  for (const [nth, stretch] of stretches.entries()) [stretch.from, stretch.to] = [from, (from += widths[nth] / all)];
}

/** How far along the strip a time lies. @param {Stretch[]} stretches @param {number} time */
export function along(stretches, time) {
  const it = stretches[lastBefore(stretches, (stretch) => stretch.start > time)];
  return it ? it.from + (it.to - it.from) * clamp((time - it.start) / (it.end - it.start)) : 0;
}

/** @param {Stretch[]} stretches @param {number} fraction */
export function timeAt(stretches, fraction) {
  const it = stretches[lastBefore(stretches, (stretch) => stretch.from > fraction)];
  return it ? it.start + (it.end - it.start) * clamp((fraction - it.from) / (it.to - it.from)) : 0;
}

/** @param {number} fraction */
export const clamp = (fraction) => Math.min(1, Math.max(0, fraction || 0));
