// What is at work right now and what went wrong, each with a link to its evidence and to earlier sessions like it.

import { ask, eventPath } from "../app/api.js";
import { byId, el, fill } from "../app/dom.js";
import { count, when } from "../app/format.js";
import { state, watch } from "../app/state.js";
import { linkTo } from "../app/url.js";
import { sessionTitle } from "./header.js";

/** @import { Finding, Overview, Session } from "./types.js" */
/** @typedef {{id: string, name: string, tool_name?: string, summary: {title: string}}} EventHead */
/** @typedef {{session: Session, failure: EventHead, succeeded_next: {call: EventHead | null, result: EventHead}[], resolved: boolean}} SimilarFailure */

/** Each costs the server a search. The inspector asks for any other once it is selected. */
const LOOKED_UP = 12;

/** @type {Map<string, Promise<SimilarFailure[]>>} */
const asked = new Map();
const [atWork, list] = [el("div"), el("ul")];
/** @type {Finding[] | undefined} */
let listed;

export function startFindings() {
  byId("findings").append(atWork, list);
  watch(["sessionId"], () => asked.clear());
  watch(["overview"], () => {
    const now = state.overview?.at_work;
    fill(atWork, now && el("p.line", el("span.tag.live", "● now"), linkTo(state.sessionId, now.step, now.sentence)));
  });
  watch(["overview", "window"], () => {
    // The searches wait for the rows, which they would hold up.
    const overview = state.window && state.overview;
    if (overview?.findings === listed) return;
    listed = overview?.findings;
    if (overview) drawList(overview);
    else fill(list);
  });
}

/** @param {Overview} overview */
async function drawList({ session, findings, finding_count }) {
  const unlisted = finding_count - findings.length;
  const draw = (/** @type {SimilarFailure[][]} */ similar) =>
    fill(
      list,
      findings.map((finding, nth) => item(session, finding, similar[nth] ?? [])),
      unlisted > 0 && el("li.quiet", `${count(unlisted, "more finding")}; E goes to each failure.`),
    );
  if (!list.firstChild) draw([]);
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  const similar = [];
  for (const finding of findings.slice(0, LOOKED_UP)) {
    if (findings === listed) similar.push(await similarFailures(session, finding.failure_event));
  }
  if (findings === listed) draw(similar);
}

/** Earlier sessions that failed in the same way. @param {Session} session @param {string | null} event */
export function similarFailures(session, event) {
  if (!event) return Promise.resolve([]);
  const path = `${eventPath(session.id, event)}/similar`;
  const found = asked.get(path) ?? ask(path).then((reply) => /** @type {SimilarFailure[]} */ (reply.matches), () => []);
  asked.set(path, found);
  return found;
}

/** @param {Session} session @param {Finding} finding @param {SimilarFailure[]} similar */
function item(session, finding, [latest, ...others]) {
  const { step, message, waste, causes } = finding;
  const evidence = linkTo(session.id, step, message);
  evidence.title = message;
  const cause = causes[0] && linkTo(session.id, causes[0].step.id, "likely cause");
  cause?.setAttribute("title", causes[0].message);
  const before = latest && linkTo(latest.session.id, latest.failure.id, `seen in ${count(others.length + 1, "earlier session")}`);
  before?.setAttribute("title", `${sessionTitle(latest.session)}, ${when(latest.session.started_at)}`);
  return el("li.line", findingTag(finding), evidence, waste && el("span.waste", `wasted ${waste}`), cause, before);
}

/** @param {Finding} finding */
export const findingTag = ({ kind, severity, tone }) => el(`span.tag.${tone}`, severity, el("span.kind", ` · ${kind.replaceAll("_", " ")}`));
