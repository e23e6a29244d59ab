// The pane at the right. Its heading follows the cursor at once, and its body when the server has answered.

import { oneAtATime } from "../app/api.js";
import { detail } from "./detail.js";
import { byId, el, fill } from "../app/dom.js";
import { lasted, lineCounts, nameOf, sign, titleOf, verdict } from "../steps/label.js";
import { standing } from "./state_tab.js";
import { state, watchStep } from "../app/state.js";
import { wire } from "./wire.js";
import { dotted, duration } from "../app/format.js";

const pane = byId("inspected");
const [heading, body] = [el("div.heading"), el("div.body")];

export function startInspector() {
  pane.append(heading, body);
  watchStep(["tick"], (story, step) => {
    const isSpeech = ["turn", "prompt", "reply", "thought", "plan", "model", "error"].includes(step.kind);
    fill(
      heading,
      el("h2.line", sign(step), el("span.name", nameOf(step)), lineCounts(step.files ?? []), verdict(step)),
      !isSpeech && el("p.subject", titleOf(step)),
      el("p.quiet", dotted(`step ${step.index + 1}`, `at ${duration(step.start)}`, lasted(story, step) && `took ${lasted(story, step)}`, step.checkpoint !== undefined && "⚑ checkpoint")),
    );
  });
  watchStep(["tab"], (story, step) => {
    if (state.tab === "state") fill(body, standing(story, step));
    drawBody();
  });
}

let drawn = { place: "", version: "" };

const drawBody = oneAtATime(async () => {
  const { story, step, tab } = state;
  if (!story || !step) return;
  const place = JSON.stringify([story.session.id, step.id, tab]);
  // In a live session, what has not changed keeps its open folds and its selected text.
  const version = JSON.stringify([step.events, step.record, step.end ?? story.revision, story.findings.length]);
  if (place === drawn.place && version === drawn.version) return;
  body.setAttribute("aria-busy", "true");
  if (tab !== "state") {
    const content = await (tab === "wire" ? wire(story, step) : detail(story, step)).catch((error) => el("p.missing", `Not available: ${error.message}.`));
    if (step.id !== state.step?.id || tab !== state.tab) return void (drawn = { place: "", version: "" });
    body.replaceChildren(el("div", content));
  }
  body.removeAttribute("aria-busy");
  if (place !== drawn.place) pane.scrollTop = 0;
  drawn = { place, version };
});
