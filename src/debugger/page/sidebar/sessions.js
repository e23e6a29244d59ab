// Puts the sidebar together, keeps it up to date, and handles its keys.

import { oneAtATime } from "../app/api.js";
import { byId, closest, h } from "../app/dom.js";
import { state, watch } from "../app/state.js";
import { hashOf, readPlace } from "../app/url.js";
import { controls, searchBox } from "./controls.js";
import { chooseFiles, fileControls, startFiles } from "./files.js";
import { forgetSearch, list, loadList, noteOpenSession, openFirstRow, openNextRow, startList } from "./list.js";
import { deleteOpenSession, openSessionPanel, showOpenSession, startOpenSessionPanel } from "./open_session.js";

const POLL_MS = 1500;

/** @type {Record<string, () => unknown>} */
const KEYS = {
  s: focusSearch,
  "]": () => openNextRow(1),
  "[": () => openNextRow(-1),
  o: chooseFiles,
  x: () => deleteOpenSession().then(refreshAfterChange),
};

const overviewLink = h("a.entry", { id: "to-overview", href: hashOf({ overview: "30d" }) }, "Overview of all sessions");

export function startSessions() {
  byId("side").replaceChildren(overviewLink, controls, list, h("div", { id: "state-summary" }), openSessionPanel, fileControls);
  startList(refreshSessions);
  startFiles(refreshAfterChange);
  startOpenSessionPanel(refreshAfterChange);
  controls.addEventListener("input", refreshSessions);
  searchBox.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && openFirstHit());
  addEventListener("keydown", onKey);
  watch(["sessionId"], () => {
    noteOpenSession(state.sessionId);
    refreshSessions();
  });
  setInterval(() => document.hidden || refreshSessions(), POLL_MS);
  refreshSessions();
}

export const refreshSessions = oneAtATime(async () => {
  const wasEmpty = !namesAPlace();
  const sessions = await loadList();
  // A list that was asked for while a session was open may still hold it after its deletion.
  if (wasEmpty && !namesAPlace() && sessions[0]) location.replace(hashOf({ session: sessions[0].id }));
  await showOpenSession(sessions);
});

function namesAPlace() {
  const { sessionId, settings } = readPlace(location.href);
  return Boolean(sessionId || settings.report);
}

function refreshAfterChange() {
  forgetSearch();
  return refreshSessions();
}

/** The rows on show may be those of fewer letters than were typed, so it waits for the search. */
async function openFirstHit() {
  await refreshSessions();
  // The next keys then move between hits, and are not typed into the box.
  if (list.querySelector("a")) searchBox.blur();
  openFirstRow();
}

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
  if (!searchBox.checkVisibility()) byId("drawer").click();
  searchBox.select();
}
