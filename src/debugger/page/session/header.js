// The top line: which session this is, where its time went, and its totals as of the cursor.

import { byId, el, fill, h } from "../app/dom.js";
import { dotted } from "../app/format.js";
import { state, watch } from "../app/state.js";
import { hashOf } from "../app/url.js";
import { activityName } from "../steps/label.js";

/** @import { Overview, Session, StateAtStep } from "./types.js" */

export function startHeader() {
  watch(["overview"], () => {
    const { session, parent, warnings = [] } = state.overview ?? {};
    document.title = dotted(session && sessionTitle(session), "acpscope");
    fill(byId("headline"), session && headline(session), session && parent && branchLinks(session, parent));
    fill(byId("warnings"), dotted(...warnings.map(({ name, text }) => `! ${name} ${text}`)));
  });
  watch(["overview", "detail"], () => fill(byId("totals"), state.overview && timeShares(state.overview), state.detail && totalsSoFar(state.detail.state)));
}

/** @param {Session} session */
export const sessionTitle = (session) => session.title || agentName(session) || session.id;

/** Without the scope that an npm package's name has. @param {Session} session */
const agentName = (session) => session.agent_name.replace(/^@.*\//, "");

/** @param {Session} session */
const headline = (session) => [
  el("h2", sessionTitle(session)),
  el("span.quiet.clipped", dotted(agentName(session), typeof session.config.host === "string" && session.config.host)),
  session.status === "running" && el("span.tag.live", state.shared ? "still running when shared" : "● live"),
  session.status === "error" && el("span.tag.bad", "✗ ended badly"),
];

/** @param {Session} session @param {{turn: number, sessions: string[]}} parent */
function branchLinks(session, { turn, sessions }) {
  if (sessions.length === 0) return el("span.quiet.clipped", `Branched at turn ${turn} of a tape that is not here`);
  const words = (/** @type {string} */ before) => `Compare with ${sessions.length > 1 ? before : "its parent"} from turn ${turn}`;
  return sessions.map((before) => h("a.clipped", { href: hashOf({ before, after: session.id }) }, words(before)));
}

/** @param {Overview} overview */
function timeShares({ busy, shares }) {
  const legend = shares.map(({ activity, percent }) => el("span.share", el(`span.swatch.${activityName(activity)}`), `${activityName(activity)} ${percent}`));
  return el("span.group", el("b", busy), legend);
}

/** @param {StateAtStep} now */
function totalsSoFar({ brief, failures }) {
  if (brief.length + failures === 0) return null;
  return el("span.group", el("span.quiet", "so far"), brief.map((figure) => el("span", figure)), failures > 0 && el("span.removed", `✗ ${failures} failed`));
}
