// The pane at the right. Its heading follows the cursor at once, and its body when the server has answered.

import { bodyVersion, oneAtATime } from "../app/api.js";
import { byId, el, fill } from "../app/dom.js";
import { dotted } from "../app/format.js";
import { state, watch } from "../app/state.js";
import { badge, lineCounts, sign } from "../steps/label.js";
import { detailTab } from "./detail.js";
import { filesTab } from "./snapshots.js";
import { stateTab } from "./state_tab.js";
import { wire } from "./wire.js";

/** The body of these has their title in full. */
const TITLE_IN_BODY = new Set(["turn", "prompt", "reply", "thought", "plan", "model", "error", "end"]);
const pane = byId("inspected");
const [heading, body] = [el("div.heading"), el("div.body")];

/** Which step and tab the body shows, and in which version. */
let drawn = { place: "", version: "" };

const wantedPlace = () => JSON.stringify([state.sessionId, state.cursor?.id, state.tab]);
const detailOfCursor = () => (state.detail?.row.id === state.cursor?.id ? state.detail : null);

export function startInspector() {
  pane.append(heading, body);
  watch(["cursor", "detail"], drawHeading);
  watch(["cursor", "detail", "tab"], () => {
    if (wantedPlace() !== drawn.place) body.setAttribute("aria-busy", "true");
    drawBody();
  });
}

function drawHeading() {
  const detail = detailOfCursor();
  const row = detail?.row ?? state.cursor;
  if (!row) return;
  // Verdicts and findings name a model call by its record on the tape.
  const record = row.kind === "model" && detail?.records?.first;
  fill(
    heading,
    el("h2.line", sign(row), el("span.name", row.name), lineCounts(row.lines), badge(row)),
    !TITLE_IN_BODY.has(row.kind) && el("p.subject", row.title),
    el(
      "p.quiet",
      dotted(`step ${row.index + 1}`, record && `record #${record}`, row.subagent && `subagent ${row.subagent}`, row.at && `at ${row.at}`, row.lasted && `took ${row.lasted}`, detail?.is_checkpoint && "⚑ checkpoint"),
    ),
  );
}

const drawBody = oneAtATime(async () => {
  const [{ overview, tab }, detail, place] = [state, detailOfCursor(), wantedPlace()];
  if (!overview || !detail) return;
  const { session, revision } = overview;
  // In a live session, what has not changed keeps its open folds and its selected text.
  const version = JSON.stringify([bodyVersion(session, detail.row, revision), detail.row.outcome, detail.figures, detail.seen_changes, detail.state.snapshot, detail.findings.map((it) => it.message)]);
  if (tab === "state") {
    fill(body, stateTab(overview, detail.state));
  } else if (place !== drawn.place || version !== drawn.version) {
    const draw = { wire, files: filesTab }[tab] ?? detailTab;
    const content = await draw(session, detail).catch((error) => el("p.missing", `Not available: ${error.message}.`));
    if (place !== wantedPlace()) return;
    body.replaceChildren(el("div", content));
  }
  body.removeAttribute("aria-busy");
  if (place !== drawn.place) pane.scrollTop = 0;
  drawn = { place, version };
});
