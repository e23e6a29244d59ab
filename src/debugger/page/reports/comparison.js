// Two sessions side by side. The server aligns them, as it does for `acpscope diff`.

import { ask, sessionPath } from "../app/api.js";
import { el, h } from "../app/dom.js";
import { count, dotted, when } from "../app/format.js";
import { hashOf, linkTo } from "../app/url.js";
import { sessionRow } from "../sidebar/entries.js";
import { sessionTitle, shortAgentName } from "../sidebar/listed.js";
import { hashWith, section, switcher } from "./parts.js";

/** @import { Child } from "../app/dom.js" */
/** @import { ListedSession } from "../sidebar/listed.js" */

/** @typedef {{step: string, text: string, lasted: string | null, failed: boolean}} StepCell */
/** @typedef {{part: string, sides: (StepCell | null)[], is_same: boolean, is_first_difference: boolean}} PairRow */
/** @typedef {{number: number, rows: PairRow[], rows_omitted: number}} AlignedTurn */
/**
 * Each list of `sides` has the session before, and then the one after.
 * @typedef {object} Comparison
 * @property {ListedSession[]} sessions
 * @property {number} from_turn
 * @property {string} verdict
 * @property {{sides: string[]} | null} difference
 * @property {{name: string, is_part: boolean, sides: string[], change: string}[]} figures
 * @property {{path: string, sides: (string | null)[], is_same: boolean}[]} files
 * @property {number} files_omitted
 * @property {AlignedTurn[]} turns
 * @property {number | null} earlier
 * @property {number | null} later
 */

const SIDES = ["Before", "After"];
const SESSIONS_OFFERED = 200;

/** @param {string} before @returns {Promise<Child>} */
export async function sessionsToCompareWith(before) {
  const [{ session }, listed] = await Promise.all([ask(sessionPath(before)), ask(`api/sessions?sort_by=updated_at&limit=${SESSIONS_OFFERED}`)]);
  const others = /** @type {ListedSession[]} */ (listed.sessions).filter(({ id }) => id !== before);
  return [
    el("h2", `Compare “${sessionTitle(session)}” with…`),
    others.length === 0 && el("p.quiet", "There is no other session yet. Record one, or drop a tape on this page."),
    el("div.listed", others.map((other) => sessionRow(other, false, { before, after: other.id }))),
  ];
}

/** @param {URLSearchParams} place @returns {Promise<Child>} */
export async function comparison(place) {
  /** @type {Comparison} */
  const compared = await ask(`api/compare?${place}`);
  const { sessions, difference, earlier, later } = compared;
  const listFrom = (/** @type {number | null} */ turn, /** @type {string} */ words) =>
    turn && el("p", h("a", { href: hashWith(place, { list_from: `${turn}` }) }, words));
  return [
    el(
      "header",
      el("h2", compared.from_turn > 1 ? `Comparison from turn ${compared.from_turn}` : "Comparison"),
      switcher(place, "ignore_replies", { "": "Replies count", true: "Ignore replies" }, place.get("ignore_replies") ?? ""),
      el("span.switcher", h("a", { href: hashWith(place, { before: sessions[1].id, after: sessions[0].id }) }, "Swap sides")),
    ),
    el("div.pair", sessions.map(sessionCard)),
    h(
      `div.parting.${difference ? "differs" : ""}`,
      { id: "parting" },
      el("b", compared.verdict),
      difference && el("div.pair", difference.sides.map((side) => el("p", side))),
    ),
    el("div.halves", figures(compared), files(compared)),
    listFrom(earlier, "Earlier turns"),
    compared.turns.map((turn) => alignedTurn(turn, sessions)),
    listFrom(later, "Later turns"),
  ];
}

/** @param {ListedSession} session @param {number} side */
function sessionCard(session, side) {
  const about = dotted(shortAgentName(session.agent_name), session.project, when(session.started_at && session.updated_at));
  return el("div", el("h3", SIDES[side]), el("p.clipped", linkTo(session.id, "", sessionTitle(session))), el("p.quiet.clipped", about));
}

/** @param {string[]} headings @param {Child} rows */
const table = (headings, rows) => el("table", el("thead", el("tr", headings.map((heading) => el("th", heading)))), el("tbody", rows));

/** @param {Comparison} compared */
function figures(compared) {
  const rows = compared.figures.map(({ name, is_part, sides, change }) =>
    el("tr", el(is_part ? "td.indented" : "td", name), sides.map((side) => el("td", side)), el("td", el("b", change))),
  );
  return section("compared-figures", "Time, tokens and cost", table(["Figure", ...SIDES, "Change"], rows));
}

/** @param {Comparison} compared */
function files({ files, files_omitted }) {
  const rows = files.map(({ path, sides, is_same }) =>
    el(is_same ? "tr" : "tr.differs", el("td", path), sides.map((side) => el("td", side ?? "no edit"))),
  );
  return section(
    "compared-files",
    "Files edited",
    rows.length > 0 ? table(["File", ...SIDES], rows) : el("p.quiet", "Neither session reported an edit."),
    files_omitted > 0 && el("p.quiet", `And ${count(files_omitted, "more file")}.`),
  );
}

/** @param {AlignedTurn} turn @param {ListedSession[]} sessions */
function alignedTurn({ number, rows, rows_omitted }, sessions) {
  const pair = (/** @type {PairRow} */ { part, sides, is_same, is_first_difference }) => [
    is_first_difference && el("p.first-difference", "The runs part here"),
    el(
      `div.pair.aligned.${is_same ? "" : "differs"}`,
      h("span.mark", { title: is_same ? "The same" : "Different" }, is_same ? "=" : "≠"),
      sides.map((cell, side) => stepCell(part, cell, sessions[side].id)),
    ),
  ];
  const omitted = rows_omitted > 0 && el("p.quiet", `This turn has ${count(rows_omitted, "more step")}, left out here.`);
  return section(`compared-turn-${number}`, `Turn ${number}`, rows.map(pair), omitted);
}

/** @param {string} part @param {StepCell | null} cell @param {string} session */
function stepCell(part, cell, session) {
  if (!cell) return el("span.quiet", "nothing");
  const link = { href: hashOf({ session, step: cell.step }) };
  return h(cell.failed ? "a.removed" : "a", link, cell.lasted && el("span.aside", cell.lasted), el("span.quiet", `${part} `), cell.text);
}
