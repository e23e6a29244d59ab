// Where the money and the time went across sessions, and what would save some. The server ranks and words it all.

import { ask } from "../app/api.js";
import { el, h } from "../app/dom.js";
import { count, dotted, number, when } from "../app/format.js";
import { hashOf } from "../app/url.js";
import { sessionRow } from "../sidebar/entries.js";
import { shortAgentName } from "../sidebar/listed.js";
import { SPEND, TIME, dayChart, legend, sessionsHash } from "./days.js";
import { section, switcher } from "./parts.js";

/** @import { Child } from "../app/dom.js" */
/** @import { ListedSession } from "../sidebar/listed.js" */
/** @import { Day, Filter } from "./days.js" */

/**
 * @typedef {object} RankedTurn
 * @property {string} session_id
 * @property {string} step
 * @property {number} turn
 * @property {string | null} title
 * @property {string | null} project
 * @property {string | null} agent
 * @property {string} started_at
 * @property {string | null} spend_text
 * @property {string | null} time_text
 */
/** @typedef {{name: string, ms: number | null, time_text: string | null, failure_text: string | null, filter: Filter}} Tool */
/** @typedef {{evidence: string, advice: string, saving_text: string | null, sessions: number, filter: Filter}} Advice */
/**
 * @typedef {object} Totals
 * @property {{sessions: number, turns: number, spend_text: string | null, time_text: string | null, waste_text: string | null}} totals
 * @property {string} stack
 * @property {string[]} series
 * @property {Day[]} days
 * @property {RankedTurn[]} costliest_turns
 * @property {RankedTurn[]} slowest_turns
 * @property {{title: string, text: string, filter: Filter}[]} failures
 * @property {Tool[]} tools
 * @property {Advice[]} advice
 */

const PERIODS = { "7d": "7 days", "30d": "30 days", "90d": "90 days", all: "All" };
const STACKS = { model: "By model", project: "By project" };
const SESSIONS_LISTED = 1000;

/** @param {URLSearchParams} place @returns {Promise<Child>} */
export async function overview(place) {
  const since = place.get("overview") ?? "";
  const query = new URLSearchParams({ since, stack: place.get("stack") ?? "", utc_offset: `${-new Date().getTimezoneOffset()}` });
  /** @type {Totals} */
  const found = await ask(`api/stats/overview?${query}`);
  const { totals, days, series, tools } = found;
  const header = el("header", el("h2", "Overview"), switcher(place, "overview", PERIODS, since), switcher(place, "stack", STACKS, found.stack));
  if (days.length === 0) {
    return [header, el("p.quiet", "No turn was recorded in this period. Choose a longer one, or drop a tape on this page.")];
  }
  const longest = Math.max(1, ...tools.map((tool) => tool.ms ?? 0));
  const hasEstimate = days.some((day) => day.estimated_cost_usd);
  return [
    header,
    h(
      "dl",
      { id: "overall" },
      figure("Sessions", number(totals.sessions)),
      figure("Turns", number(totals.turns)),
      figure("Spend", totals.spend_text ?? "not reported"),
      figure("Time", totals.time_text ?? "not reported"),
      figure("Waste", totals.waste_text ?? "none found"),
    ),
    el(
      "div.halves",
      section("spend-by-day", "Spend by day", dayChart(days, series, SPEND), hasEstimate && el("p.quiet", "Striped parts are estimated.")),
      section("time-by-day", "Time by day", dayChart(days, series, TIME)),
    ),
    legend(series),
    el(
      "div.halves",
      ranking("costliest", "Costliest turns", "No turn has a cost.", found.costliest_turns.map((turn) => turnRow(turn, turn.spend_text))),
      ranking("slowest", "Slowest turns", "No turn has ended.", found.slowest_turns.map((turn) => turnRow(turn, turn.time_text))),
      ranking("recurring", "Recurring failures", "No failure came twice.", found.failures.map(failureRow)),
      ranking("tools", "Tools by time", "No tool was called.", tools.map((tool) => toolRow(tool, longest))),
    ),
    ranking("advice", "Advice, the greatest saving first", "Nothing recurs often enough to advise on.", found.advice.map(adviceRow)),
  ];
}

/** @param {string} name @param {string} text */
const figure = (name, text) => el("div", el("dt.quiet", name), el("dd", text));

/** @param {string} id @param {string} title @param {string} ifEmpty @param {Child[]} rows */
const ranking = (id, title, ifEmpty, rows) => section(id, title, rows.length > 0 ? rows : el("p.quiet", ifEmpty));

/** @param {string} href @param {Child} title @param {Child} amount @param {Child[]} below */
const row = (href, title, amount, ...below) => h("a.ranked", { href }, el("span.subject-line", title), el("b", amount), el("span.quiet", below));

/** @param {RankedTurn} turn @param {string | null} amount */
function turnRow(turn, amount) {
  const about = dotted(turn.project, shortAgentName(turn.agent ?? ""), `turn ${turn.turn}`, when(turn.started_at));
  return row(hashOf({ session: turn.session_id, step: turn.step }), turn.title || `Turn ${turn.turn}`, amount, about);
}

/** @param {Totals["failures"][number]} failure */
const failureRow = ({ title, text, filter }) => row(sessionsHash(filter, title), title, "", text);

/** @param {Tool} tool @param {number} longest */
function toolRow({ name, ms, time_text, failure_text, filter }, longest) {
  return row(sessionsHash(filter, name), name, time_text, failure_text, h("i.meter", { "--share": (ms ?? 0) / longest }));
}

/** @param {Advice} item */
const adviceRow = ({ evidence, advice, saving_text, filter }) => row(sessionsHash(filter, evidence), evidence, saving_text, advice);

/** @param {URLSearchParams} place @returns {Promise<Child>} */
export async function sessionsBehind(place) {
  const query = new URLSearchParams(place.get("sessions") ?? "");
  query.set("limit", `${SESSIONS_LISTED}`);
  /** @type {{sessions: ListedSession[], total: number}} */
  const { sessions, total } = await ask(`api/sessions?${query}`);
  return [
    el("h2", count(total, "session")),
    el("p.quiet", place.get("about")),
    el("div.listed", sessions.map((session) => sessionRow(session, false))),
    total > sessions.length && el("p.quiet", `These are the latest ${number(sessions.length)}.`),
  ];
}
