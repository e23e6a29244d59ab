// The pages that are about more than one session: the overview, the sessions behind a bar, and a comparison.

import { oneAtATime } from "../app/api.js";
import { byId, el, fill } from "../app/dom.js";
import { state, watch } from "../app/state.js";
import { comparison, sessionsToCompareWith } from "./comparison.js";
import { overview, sessionsBehind } from "./overview.js";

const POLL_MS = 3000;

export function startReports() {
  watch(["report"], showReport);
  setInterval(() => document.hidden || refreshOverview(), POLL_MS);
}

/** The server totals new turns a while after they come, so the overview is asked for again. */
const refreshOverview = oneAtATime(async () => {
  const { report } = state;
  const place = new URLSearchParams(report);
  if (!place.has("overview")) return;
  // A refusal was shown when the overview was opened.
  const content = await overview(place).catch(() => null);
  if (content && report === state.report) fill(byId("report"), content);
});

async function showReport() {
  const { report } = state;
  const pane = byId("report");
  pane.hidden = !report;
  if (!report) return fill(pane);
  pane.setAttribute("aria-busy", "true");
  if (!pane.hasChildNodes()) fill(pane, el("p.quiet", "Loading…"));
  const content = await build(new URLSearchParams(report)).catch((error) => el("p.quiet", `Cannot show it: ${error.message}.`));
  if (report !== state.report) return;
  fill(pane, content);
  pane.removeAttribute("aria-busy");
  pane.scrollTop = 0;
  if (!pane.contains(document.activeElement)) pane.focus();
}

/** @param {URLSearchParams} place */
function build(place) {
  if (place.has("before")) return place.has("after") ? comparison(place) : sessionsToCompareWith(place.get("before") ?? "");
  return place.has("sessions") ? sessionsBehind(place) : overview(place);
}
