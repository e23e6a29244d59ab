// The sidebar of a shared file: its sessions, and what it holds.

import { byId, el, fill, h } from "../app/dom.js";
import { count } from "../app/format.js";
import { state, watch } from "../app/state.js";
import { hashOf } from "../app/url.js";
import { figures } from "../inspector/figures.js";
import { sessionTitle, shortAgentName } from "../sidebar/listed.js";

/** @import { Overview } from "../session/types.js" */
/** @import { SharedData } from "./types.js" */

const dateFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {SharedData} data */
export function startSharedSidebar({ sessions, contents, version }) {
  const list = h("div", { id: "sessions" });
  const about = h("section", { id: "shared-contents", tabindex: 0, "aria-label": "About this file" }, el("h2", "This file"), figures(contents), el("p.quiet", `Made by acpscope ${version}.`));
  byId("side").replaceChildren(list, h("div", { id: "state-summary" }), about);
  watch(["sessionId"], () => fill(list, sessions.map(({ session }) => entry(session.overview))));
}

/** @param {Overview} overview */
function entry({ session, totals }) {
  return h(
    "a.entry",
    { href: hashOf({ session: session.id }), "aria-current": session.id === state.sessionId ? "page" : null },
    el("span.line", el("span.title", sessionTitle(session))),
    el("span.line.quiet", el("span.clipped", shortAgentName(session.agent_name)), el("span.aside", count(totals.turns, "turn"))),
    session.started_at && el("span.line.quiet", dateFormat.format(new Date(session.started_at))),
  );
}
