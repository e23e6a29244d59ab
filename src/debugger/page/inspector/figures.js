// Figures that the server has put into words, and the chart of the context.

import { el, h } from "../app/dom.js";
import { number } from "../app/format.js";
import { facts } from "../content/elements.js";

/** @import { Line, StateAtStep } from "../session/types.js" */

/** @param {Line[]} lines */
export const figures = (lines) => lines.length > 0 && facts(lines.map(({ name, text }) => [name[0].toUpperCase() + name.slice(1), text]));

/** How to get the figures that the session lacks. @param {StateAtStep} now */
export const remedy = (now) => now.remedy && el("p.missing", now.remedy);

/** One column for each report of the context, hollow after the cursor. @param {StateAtStep} now */
export function contextChart({ context_chart: chart }) {
  if (!chart) return null;
  const columns = chart.columns.map(({ used, is_later }) => h(`span.${is_later ? "later" : ""}`, { "--full": used / chart.peak, title: `${number(used)} tokens` }));
  const caption = `Context over time, up to ${number(chart.peak)} tokens`;
  return el("figure.chart", h(".columns", { role: "img", "aria-label": caption }, columns), el("figcaption.quiet", caption));
}
