// Starts the panes of a session, and opens what the URL names. The server's page and a shared file both begin here.

import { startConversation } from "../conversation/pane.js";
import { startInspector } from "../inspector/pane.js";
import { startStateSummary } from "../inspector/state_tab.js";
import { startFindings } from "../session/findings.js";
import { startHeader } from "../session/header.js";
import { inOrder, loadRows, openSession, startLoading } from "../session/load.js";
import { startStrip } from "../session/strip.js";
import { startToolbar } from "../session/toolbar.js";
import { startVerdict } from "../session/verdict.js";
import { startTimeline } from "../steps/timeline.js";
import { startTree } from "../steps/tree.js";
import { tell } from "./dialogs.js";
import { byId, el, fill } from "./dom.js";
import { startKeys } from "./keys.js";
import { state, update, watch } from "./state.js";
import { keepPlaceInUrl, readPlace } from "./url.js";

/** @import { Child } from "./dom.js" */

/**
 * @param {() => void} startOtherPanes Those that are about more than the open session, the sidebar among them.
 * @param {() => Child} welcome What to show while no session is open.
 */
export function startPage(startOtherPanes, welcome) {
  // What shows and hides panes comes first, so that the others can measure theirs.
  watch(["sessionId", "cursor", "window", "problem", "report"], () => showBlank(welcome));
  startOtherPanes();
  startToolbar();
  startHeader();
  startVerdict();
  startFindings();
  startStrip();
  startStateSummary();
  startTimeline();
  startTree();
  startConversation();
  startInspector();
  startKeys();
  startLoading();
  keepPlaceInUrl();

  addEventListener("hashchange", (event) => goToPlace(event.newURL));
  addEventListener("unhandledrejection", (event) => tell(String(event.reason?.message ?? event.reason)));
  goToPlace(location.href);
}

/** @param {string} url */
function goToPlace(url) {
  const { sessionId, stepId, settings } = readPlace(url);
  if (sessionId !== state.sessionId || !state.cursor) return openSession(sessionId, stepId, settings);
  inOrder(() => {
    update(stepId ? { ...settings, pinned: stepId, following: false, playing: false } : settings);
    return loadRows({ step: stepId });
  });
}

/** @param {() => Child} welcome */
function showBlank(welcome) {
  const { sessionId, cursor, problem, report } = state;
  [byId("blank").hidden, byId("session").hidden] = [!!cursor || !!report, !cursor];
  if (cursor || report) return;
  if (!sessionId) return fill(byId("blank"), welcome());
  fill(byId("blank"), el("p.quiet", problem ? `Cannot show it: ${problem}.` : state.window ? "This session has no steps yet." : "Loading…"));
}
