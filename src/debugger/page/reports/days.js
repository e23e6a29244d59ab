// The overview's charts: a bar for each day, stacked by model or project.

import { el, h } from "../app/dom.js";
import { dotted } from "../app/format.js";
import { hashOf } from "../app/url.js";

/** The query with which the list of sessions finds those behind something. @typedef {Record<string, string>} Filter */
/**
 * @typedef {object} Bar
 * @property {number | null} cost_usd
 * @property {number | null} estimated_cost_usd
 * @property {number | null} ms
 * @property {string | null} spend_text
 * @property {string | null} time_text
 * @property {Filter} filter
 */
/** @typedef {Bar & {day: string, parts: (Bar & {name: string})[]}} Day */
/** What a chart draws of a bar. @typedef {{size: (bar: Bar) => number, estimated: (bar: Bar) => number, text: (bar: Bar) => string | null}} Measure */

const DAY_MS = 86_400_000;
/** As many as the style sheet has. The series after them share the last. */
const COLOURS = 7;
/** So that a single day is not drawn as wide as the chart. */
const FEWEST_COLUMNS = 7;
const dayFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

/** @type {Measure} */
export const SPEND = {
  size: (bar) => (bar.cost_usd ?? 0) + (bar.estimated_cost_usd ?? 0),
  estimated: (bar) => bar.estimated_cost_usd ?? 0,
  text: (bar) => bar.spend_text,
};
/** @type {Measure} */
export const TIME = { size: (bar) => bar.ms ?? 0, estimated: () => 0, text: (bar) => bar.time_text };

/** @param {Filter} filter @param {string} about What the sessions have in common. */
export const sessionsHash = (filter, about) => hashOf({ sessions: `${new URLSearchParams(filter)}` || "all", about });

/** @param {string[]} series @param {string} name */
const colour = (series, name) => `var(--series-${Math.min(COLOURS, series.indexOf(name) + 1 || COLOURS)})`;

/** @param {Day} day */
const dayName = (day) => dayFormat.format(Date.parse(day.day));

/** @param {string[]} series */
export const legend = (series) => el("p.legend", series.map((name) => el("span", h("i", { "--colour": colour(series, name) }), name)));

/** @param {Day[]} days @param {string[]} series @param {Measure} measure */
export function dayChart(days, series, measure) {
  const tallest = days.reduce((most, day) => (measure.size(day) > measure.size(most) ? day : most));
  if (measure.size(tallest) === 0) return el("p.quiet", "None was reported, and none can be estimated.");
  const columnOf = (/** @type {Day} */ day) => (Date.parse(day.day) - Date.parse(days[0].day)) / DAY_MS + 1;
  const column = (/** @type {Day} */ day) => {
    const parts = day.parts.filter((part) => measure.size(part) > 0).map((part) => {
      const about = dotted(dayName(day), part.name);
      const title = dotted(about, measure.text(part));
      const shape = { "--share": measure.size(part) / measure.size(tallest), "--estimated": measure.estimated(part) / measure.size(part) };
      return h("a", { href: sessionsHash(part.filter, about), title, "aria-label": title, "--colour": colour(series, part.name), ...shape });
    });
    return h("div.day", { "--column": columnOf(day) }, parts);
  };
  const last = days[days.length - 1];
  const columns = Math.max(FEWEST_COLUMNS, columnOf(last));
  return [
    el("p.quiet", `The most was on ${dayName(tallest)}: ${measure.text(tallest)}`),
    h("div.days", { "--columns": columns }, days.map(column)),
    h("p.axis.quiet", { "--share": columnOf(last) / columns }, el("span", dayName(days[0])), days.length > 1 && el("span", dayName(last))),
  ];
}
