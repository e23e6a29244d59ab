// The rows of the sidebar: sessions, and the steps that a search found.

import { el, h } from "../app/dom.js";
import { compact, dotted, number, when } from "../app/format.js";
import { hashOf } from "../app/url.js";
import { sessionTitle, shortAgentName } from "./listed.js";

/** @import { Child } from "../app/dom.js" */
/** @import { ListedSession } from "./listed.js" */

/** Where a row leads. `step` is empty for a session's row. @typedef {{session: string, step: string}} Destination */
/**
 * @typedef {object} Hit
 * @property {string} id
 * @property {string} kind
 * @property {string} name
 * @property {string} title
 * @property {string | null} timestamp
 * @property {boolean} failed
 * @property {string | null} error
 * @property {string} session_id
 * @property {string | null} session_title
 * @property {string} agent_name
 */
/**
 * @typedef {object} Found
 * @property {Hit[]} results
 * @property {number} total
 * @property {number} total_failed
 * @property {boolean} is_partial There may be more than the totals say.
 * @property {ListedSession[]} sessions Those whose tags or note match.
 * @property {number} total_sessions
 */

/** @param {Record<string, string>} destination @param {boolean} isCurrent @param {Child[]} lines */
function row(destination, isCurrent, ...lines) {
  return h("a.entry", { href: hashOf(destination), "aria-current": isCurrent ? "page" : null }, lines);
}

/** @param {HTMLAnchorElement} link @returns {Destination} */
export function destinationOf(link) {
  const parts = new URLSearchParams(link.hash.slice(1));
  return { session: parts.get("session") ?? "", step: parts.get("step") ?? "" };
}

/** @param {string[]} tags */
export const tagChips = (tags) => tags.map((tag) => el("span.user-tag", tag));

/** @param {ListedSession} session @param {boolean} isCurrent @param {Record<string, string>} destination */
export function sessionRow(session, isCurrent, destination = { session: session.id }) {
  const { status, errors, total_tokens, tags, fix_note } = session;
  const spend = session.cost_text ?? (total_tokens > 0 && `${compact(total_tokens)} tokens`);
  const endedBadly = status === "error";
  return row(
    destination,
    isCurrent,
    el(
      "span.line",
      el("span.title", sessionTitle(session)),
      status === "running" && el("span.tag.live", "● live"),
      (errors > 0 || endedBadly) &&
        h("span.tag.bad", { title: endedBadly ? "Ended badly" : "Failures" }, `✗ ${errors || ""}`),
    ),
    el(
      "span.line.quiet",
      el("span.clipped", shortAgentName(session.agent_name)),
      el("span.aside", dotted(spend, when(session.started_at && session.updated_at))),
    ),
    session.project && el("span.line.quiet", h("span.clipped", { title: session.folder }, `in ${session.project}`)),
    (tags.length > 0 || fix_note) && el("span.line.quiet", tagChips(tags), el("span.clipped", fix_note)),
  );
}

/** @param {Hit} hit @param {boolean} isCurrent */
function hitRow(hit, isCurrent) {
  const session = hit.session_title || hit.session_id;
  return row(
    { session: hit.session_id, step: hit.id },
    isCurrent,
    el(
      "span.line",
      el("span.name", hit.name || hit.kind),
      el("span.title", hit.title),
      hit.failed && h("span.tag.bad", { title: hit.error }, "✗ failed"),
    ),
    el("span.line.quiet", el("span.clipped", session)),
    el(
      "span.line.quiet",
      el("span.clipped", shortAgentName(hit.agent_name)),
      hit.timestamp && h("time.aside", { datetime: hit.timestamp }, dayAndHour(new Date(hit.timestamp))),
    ),
  );
}

const thisYearFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
const otherYearFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Hits are often alike, and the time tells them apart. This year is left out, to leave room for the agent. @param {Date} time */
const dayAndHour = (time) => (time.getFullYear() === new Date().getFullYear() ? thisYearFormat : otherYearFormat).format(time);

/** @param {Found} found @param {Destination} current @returns {Child[]} */
export function foundRows(found, current) {
  const { results, sessions, total, total_failed, total_sessions } = found;
  const orMore = found.is_partial ? "+" : "";
  const failed = `${number(total_failed)}${orMore} failed`;
  const canNarrow = total_failed > 0 && total_failed < total;
  return [
    el(
      "p.line.quiet",
      `${number(total + total_sessions)}${orMore} found `,
      canNarrow && h("button.aside", { name: "only-failed", title: "Add is:failed to the search" }, failed),
    ),
    sessions.length > 0 && el("h2", "In tags and notes"),
    sessions.map((session) => sessionRow(session, session.id === current.session && !current.step)),
    sessions.length > 0 && results.length > 0 && el("h2", "In steps"),
    results.map((hit) => hitRow(hit, hit.session_id === current.session && hit.id === current.step)),
  ];
}
