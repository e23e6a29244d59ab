// Starts each view, and opens what the URL names.

import { startConversation } from "./conversation/pane.js";
import { tell } from "./app/dialogs.js";
import { byId, el, fill } from "./app/dom.js";
import { startFindings } from "./session/findings.js";
import { startHeader } from "./session/header.js";
import { startInspector } from "./inspector/pane.js";
import { startKeys } from "./app/keys.js";
import { keepPlace, readPlace } from "./app/url.js";
import { openSession } from "./session/load.js";
import { startSessions } from "./sidebar/sessions.js";
import { welcome } from "./sidebar/welcome.js";
import { startGlance } from "./inspector/state_tab.js";
import { state, update, watch } from "./app/state.js";
import { startStrip } from "./session/strip.js";
import { startTimeline } from "./steps/timeline.js";
import { setFilter, startToolbar } from "./session/toolbar.js";
import { goTo } from "./session/travel.js";
import { startTree } from "./steps/tree.js";

const TICK_MS = 500;

// What shows and hides panes comes first, so that the views can measure theirs.
watch(["sessionId", "step", "story", "problem"], showBlank);
startSessions();
startToolbar();
startHeader();
startFindings();
startStrip();
startGlance();
startTimeline();
startTree();
startConversation();
startInspector();
startKeys();
keepPlace();

addEventListener("hashchange", goToPlace);
addEventListener("unhandledrejection", (event) => tell(String(event.reason?.message ?? event.reason)));
setInterval(() => state.story?.session.status === "running" && !document.hidden && update({ tick: state.tick + 1 }), TICK_MS);
goToPlace();

function goToPlace() {
  const { sessionId, stepId, filter, ...shown } = readPlace();
  if (sessionId !== state.sessionId || !state.story) {
    Object.assign(state, shown, { filter });
    return openSession(sessionId, stepId);
  }
  goTo(state.story.byEvent.get(stepId) ?? state.step, { ...shown, pinned: stepId });
  setFilter(filter);
}

function showBlank() {
  const { sessionId, story, step, problem } = state;
  [byId("blank").hidden, byId("session").hidden] = [!!step, !step];
  if (step) return;
  if (sessionId) return fill(byId("blank"), el("p.quiet", problem ? `Cannot show it: ${problem}.` : story ? "This session has no steps yet." : "Loading…"));
  fill(byId("blank"), welcome());
}
