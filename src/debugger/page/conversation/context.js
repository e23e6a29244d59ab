// Tokens, cost and the filling of the context, up to the cursor.

import { el, h } from "../app/dom.js";
import { lastBefore } from "../steps/outline.js";
import { figure } from "../session/model.js";
import { compact, dollars, dotted, number, percent } from "../app/format.js";

/** @import { Moment } from "../session/moment.js" */
/** @import { Step, Story, Usage } from "../session/model.js" */

const MAX_COLUMNS = 60;

/** @param {Usage} usage */
export function tokens({ input_tokens, output_tokens, cache_read_tokens, reasoning_tokens }) {
  const share = (/** @type {number} */ amount, /** @type {string} */ what) => (figure(amount) > 0 ? ` (${number(amount)} ${what})` : "");
  return `${number(figure(input_tokens))} in${share(cache_read_tokens, "cached")} · ${number(figure(output_tokens))} out${share(reasoning_tokens, "reasoning")}`;
}

/** Each figure, or why there is none. @param {Story} story @param {Moment} moment @returns {[string, import("../app/dom.js").Child][]} */
export function figures(story, { model, input_tokens, output_tokens, cost_usd, context }) {
  /** @param {keyof import("../session/moment.js").Change} key */
  const absent = (key) => el("span.quiet", story.changes.some((change) => change[key]) ? "none yet" : "not reported");
  const fill = context && dotted(context.size ? `${percent(context.used, context.size)} of ${compact(context.size)}` : "", `${number(context.used)} tokens`);
  return [
    ["Model", model || absent("model")],
    ["Tokens", input_tokens + output_tokens > 0 ? tokens({ input_tokens, output_tokens }) : absent("input_tokens")],
    ["Cost", cost_usd > 0 ? dollars(cost_usd) : absent("cost_usd")],
    ["Context", fill ?? absent("context")],
  ];
}

/** How to get the figures that the session lacks. @param {Story} story */
export function remedy({ session, changes }) {
  if (changes.some((change) => change.cost_usd)) return null;
  const hasTokens = changes.some((change) => change.input_tokens);
  if (session.framework !== "acp") return el("p.missing", `To see ${hasTokens ? "cost" : "tokens and cost"}, have each model call record its ${hasTokens ? "cost" : "usage"}.`);
  if (hasTokens) return el("p.missing", "This agent reports no cost. Export to a backend that prices tokens, such as Phoenix or Langfuse.");
  return el("p.missing", "The wire has only what the agent reports. If the agent exports OpenTelemetry of its own, send that here to see its model calls.");
}

/** One column for each report of the context, hollow after the cursor. @param {Story} story @param {Step} step */
export function contextChart(story, step) {
  const reports = story.changes.filter((change) => change.context);
  if (reports.length < 2) return null;
  const stride = Math.ceil(reports.length / MAX_COLUMNS);
  const peak = reports.reduce((most, { context }) => Math.max(most, context?.used ?? 0), 1);
  const now = reports[0].at > step.at ? -1 : lastBefore(reports, (report) => report.at > step.at);
  const column = (/** @type {number} */ nth) => {
    const used = reports[nth].context?.used ?? 0;
    return h(`span.${nth > now ? "later" : ""}`, { "--full": used / peak, title: `${number(used)} tokens` });
  };
  const columns = Array.from({ length: Math.ceil(reports.length / stride) }, (_, nth) => column(nth * stride));
  const caption = `Context over time, up to ${compact(peak)} tokens`;
  return el("figure.chart", h(".columns", { role: "img", "aria-label": caption }, columns), el("figcaption.quiet", caption));
}
