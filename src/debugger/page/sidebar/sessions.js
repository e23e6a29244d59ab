// The list of sessions, search across them, and the ways to add and delete one.

import { ask, oneAtATime, sessionPath } from "../app/api.js";
import { openDialog, tell } from "../app/dialogs.js";
import { byId, el, field, fill, h } from "../app/dom.js";
import { agentName, sessionTitle } from "../session/header.js";
import { hashOf } from "../app/url.js";
import { compare, openSession } from "../session/load.js";
import { state, watch } from "../app/state.js";
import { compact, dollars, dotted, number, when } from "../app/format.js";

/** @import { Session } from "../session/model.js" */

const POLL_MS = 1500;
const [PAGE, MOST] = [50, 1000];
const MAX_TAPE_BYTES = 64 << 20;
const list = byId("sessions");

/** @type {Map<string, Session>} */
const known = new Map();
let limit = PAGE;

export function startSessions() {
  for (const id of ["search", "status", "agent", "order"]) field(id).addEventListener("input", refresh);
  field("search").addEventListener("keydown", (event) => event.key === "Enter" && list.querySelector("a")?.click());
  field("tape").addEventListener("change", () => openTapes([...(field("tape").files ?? [])]).finally(() => (field("tape").value = "")));
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    event.preventDefault();
    openTapes([...(event.dataTransfer?.files ?? [])]);
  });
  watch(["sessionId"], refresh);
  setInterval(() => document.hidden || refresh(), POLL_MS);
}

const refresh = oneAtATime(async () => {
  const query = new URLSearchParams(field("status").value);
  for (const [name, id] of [["agent_name", "agent"], ["sort_by", "order"]]) query.set(name, field(id).value);
  /** @type {{sessions: Session[], total: number}} */
  const { sessions, total } = await ask(`api/sessions?${query}&limit=${limit}`);
  for (const session of sessions) note(session);
  if (!state.sessionId && sessions[0]) openSession(sessions[0].id, "");
  const words = field("search").value.trim();
  const more = total > sessions.length && (limit < MOST ? h("button", { "data-does": "more" }, `Show more of ${number(total)}`) : el("p.quiet", "Search or filter to reach the rest."));
  fill(list, words ? await hits(words) : [sessions.map(entry), more, total === 0 && el("p.quiet", "No sessions.")]);
});

export function showMore() {
  limit = Math.min(MOST, limit * 2);
  refresh();
}

/** @param {Session} session */
function note(session) {
  known.set(session.id, session);
  compare(session);
  const agents = [...byId("agent").querySelectorAll("option")].map((option) => option.value);
  if (!agents.includes(session.agent_name)) byId("agent").append(h("option", { value: session.agent_name }, agentName(session)));
}

/** @param {Session} session */
function entry(session) {
  const { id, status, errors, total_cost_usd, total_tokens, updated_at } = session;
  const spend = total_cost_usd > 0 ? dollars(total_cost_usd) : total_tokens > 0 && `${compact(total_tokens)} tokens`;
  return h(
    "a.entry",
    { href: hashOf({ session: id }), "aria-current": id === state.sessionId ? "page" : null },
    el(
      "span.line",
      el("span.title", sessionTitle(session)),
      status === "running" && el("span.tag.live", "● live"),
      (errors > 0 || status === "error") && h("span.tag.bad", { title: status === "error" ? "Ended badly" : "Failures" }, `✗ ${errors || ""}`),
    ),
    el("span.line.quiet", el("span.clipped", agentName(session)), el("span.aside", dotted(spend, when(updated_at)))),
  );
}

/** @param {string} words */
async function hits(words) {
  /** @type {{results: (import("../session/findings.js").Head & {session_id: string, event_type: string})[], total: number}} */
  const { results, total } = await ask(`api/traces/search?${new URLSearchParams({ query: words, limit: `${limit}` })}`);
  const groups = [...Map.groupBy(results, (hit) => hit.session_id)].map(async ([id, found]) => {
    if (!known.has(id)) note((await ask(sessionPath(id))).session);
    const hit = (/** @type {typeof results[0]} */ it) =>
      h("a.entry.line", { href: hashOf({ session: id, step: it.id, filter: words }) }, el("span.name", it.name || it.event_type), el("span.title", it.summary.title));
    return [el("h2.clipped", sessionTitle(/** @type {Session} */ (known.get(id)))), found.map(hit)];
  });
  const more = total > results.length && limit < MOST && h("button", { "data-does": "more" }, "Show more");
  return [el("p.quiet", `${number(total)} found`), await Promise.all(groups), more];
}

/** @param {1 | -1} way */
export function nextSession(way) {
  const links = [...list.querySelectorAll("a")];
  const next = links[links.findIndex((link) => link.hasAttribute("aria-current")) + way];
  next?.scrollIntoView({ block: "nearest" });
  next?.click();
}

export async function deleteSession() {
  const id = state.story?.session.id;
  if (!id || (await openDialog("confirm")) !== "delete") return;
  await ask(sessionPath(id), { method: "DELETE" });
  openSession("", "");
  location.hash = "";
  tell("The session was deleted.");
}

/** @param {File[]} files */
async function openTapes(files) {
  for (const file of files) {
    try {
      if (file.size > MAX_TAPE_BYTES) throw new Error("it is over 64 MiB, so copy it to the debugger's tape folder");
      tell(`Reading ${file.name}…`);
      const { sessions } = await ask("api/tapes", { method: "POST", body: await file.arrayBuffer() });
      if (sessions.length === 0) throw new Error("it has no session in it");
      location.hash = hashOf({ session: sessions[0].id });
      tell(`Opened ${file.name}.`);
    } catch (error) {
      tell(`${file.name}: ${/** @type {Error} */ (error).message.replace("body: ", "")}`);
    }
  }
}
