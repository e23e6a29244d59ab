// The list of sessions, search across them, and the ways to add and delete one.

import { ask, oneAtATime, sessionPath } from "../app/api.js";
import { openDialog, tell } from "../app/dialogs.js";
import { byId, closest, el, field, fill, h } from "../app/dom.js";
import { hashOf } from "../app/url.js";
import { state, watch } from "../app/state.js";
import { compact, dollars, dotted, number, when } from "../app/format.js";

/**
 * @typedef {object} Session
 * @property {string} id
 * @property {string} agent_name
 * @property {string | null} title
 * @property {string} status
 * @property {string} updated_at
 * @property {number} total_tokens
 * @property {number} total_cost_usd
 * @property {number} errors
 */
/** @typedef {{id: string, session_id: string, event_type: string, name: string, summary: {title: string}}} Hit */

const POLL_MS = 1500;
const [PAGE, MOST] = [50, 1000];
const MAX_TAPE_BYTES = 64 << 20;
const list = h("div", { id: "sessions" });

/** @type {Map<string, Session>} */
const known = new Map();
let limit = PAGE;

/** @param {Session} session */
const sessionTitle = (session) => session.title || agentName(session) || session.id;

/** Without the scope that an npm package's name has. @param {Session} session */
const agentName = (session) => session.agent_name.replace(/^@.*\//, "");

/** @param {string} id @param {string} label @param {Record<string, string>} options */
const select = (id, label, options) =>
  h("select", { id, "aria-label": label }, Object.entries(options).map(([value, words]) => h("option", { value }, words)));

function buildSidebar() {
  byId("side").replaceChildren(
    el(
      "div.controls",
      h("input", { id: "search", type: "search", placeholder: "Search all sessions", "aria-label": "Search all sessions" }),
      select("status", "Which sessions", {
        "": "All",
        "status=running": "Live",
        "has_errors=true": "Failures",
        "status=completed": "Completed",
        "status=error": "Ended badly",
      }),
      select("agent", "Which agent", { "": "Any agent" }),
      select("order", "Order", { updated_at: "Latest", total_cost_usd: "Cost", total_tokens: "Tokens", errors: "Failures" }),
    ),
    list,
    h("div", { id: "glance" }),
    h("button", { id: "open-tape" }, "Open a tape…"),
    h("input", { id: "tape", type: "file", "aria-label": "A tape", multiple: "", hidden: "" }),
    h(
      "dialog",
      { id: "confirm", "aria-label": "Delete this session?" },
      el("h2", "Delete this session?"),
      el("p", "It will not come back, unless you open its tape again. The tape stays on disk."),
      h("form", { method: "dialog" }, el("button", "Keep it"), " ", h("button.danger", { value: "delete" }, "Delete")),
    ),
  );
}

/** @type {Record<string, () => unknown>} */
const KEYS = {
  s: focusSearch,
  "]": () => nextSession(1),
  "[": () => nextSession(-1),
  o: () => field("tape").click(),
  x: deleteSession,
};

/** @param {KeyboardEvent} event */
function onKey(event) {
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (isShortcut || document.querySelector("dialog[open]") || closest(event, "input, select, textarea")) return;
  if (!Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
}

function focusSearch() {
  // On a narrow screen the sidebar is out of sight until its button is pressed.
  if (!field("search").checkVisibility()) byId("drawer").click();
  field("search").select();
}

export function startSessions() {
  buildSidebar();
  addEventListener("keydown", onKey);
  byId("open-tape").addEventListener("click", KEYS.o);
  list.addEventListener("click", (event) => closest(event, "button") && showMore());
  for (const id of ["search", "status", "agent", "order"]) field(id).addEventListener("input", refreshSessions);
  field("search").addEventListener("keydown", (event) => event.key === "Enter" && list.querySelector("a")?.click());
  field("tape").addEventListener("change", () => openTapes([...(field("tape").files ?? [])]).finally(() => (field("tape").value = "")));
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    event.preventDefault();
    openTapes([...(event.dataTransfer?.files ?? [])]);
  });
  watch(["sessionId"], refreshSessions);
  setInterval(() => document.hidden || refreshSessions(), POLL_MS);
}

export const refreshSessions = oneAtATime(async () => {
  const query = new URLSearchParams(field("status").value);
  for (const [name, id] of [["agent_name", "agent"], ["sort_by", "order"]]) query.set(name, field(id).value);
  /** @type {{sessions: Session[], total: number}} */
  const { sessions, total } = await ask(`api/sessions?${query}&limit=${limit}`);
  for (const session of sessions) note(session);
  if (!state.sessionId && sessions[0]) location.replace(hashOf({ session: sessions[0].id }));
  const words = field("search").value.trim();
  const more = total > sessions.length && (limit < MOST ? h("button", {}, `Show more of ${number(total)}`) : el("p.quiet", "Search or filter to reach the rest."));
  fill(list, words ? await hits(words) : [sessions.map(entry), more, total === 0 && el("p.quiet", "No sessions.")]);
});

function showMore() {
  limit = Math.min(MOST, limit * 2);
  refreshSessions();
}

/** @param {Session} session */
function note(session) {
  known.set(session.id, session);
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
  /** @type {{results: Hit[], total: number}} */
  const { results, total } = await ask(`api/traces/search?${new URLSearchParams({ query: words, limit: `${limit}` })}`);
  const groups = [...Map.groupBy(results, (hit) => hit.session_id)].map(async ([id, found]) => {
    if (!known.has(id)) note((await ask(sessionPath(id))).session);
    const hit = (/** @type {typeof results[0]} */ it) =>
      h("a.entry.line", { href: hashOf({ session: id, step: it.id, filter: words }) }, el("span.name", it.name || it.event_type), el("span.title", it.summary.title));
    return [el("h2.clipped", sessionTitle(/** @type {Session} */ (known.get(id)))), found.map(hit)];
  });
  const more = total > results.length && limit < MOST && h("button", {}, "Show more");
  return [el("p.quiet", `${number(total)} found`), await Promise.all(groups), more];
}

/** @param {1 | -1} way */
function nextSession(way) {
  const links = [...list.querySelectorAll("a")];
  const next = links[links.findIndex((link) => link.hasAttribute("aria-current")) + way];
  next?.scrollIntoView({ block: "nearest" });
  next?.click();
}

async function deleteSession() {
  const id = state.sessionId;
  if (!id || (await openDialog("confirm")) !== "delete") return;
  await ask(sessionPath(id), { method: "DELETE" });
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
