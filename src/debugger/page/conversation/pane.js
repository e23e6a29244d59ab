// The model's side: prompts, thoughts and replies in full, with the calls between them.

import { oneAtATime, viewsOf } from "../app/api.js";
import { facts, notRecorded } from "../content/elements.js";
import { speech } from "../content/speech.js";
import { contextChart, figures, remedy, tokens } from "./context.js";
import { byId, closest, el, fill, h, reveal } from "../app/dom.js";
import { label, lasted, nameOf, sign, verdict } from "../steps/label.js";
import { rowOf } from "../steps/outline.js";
import { linkTo } from "../app/url.js";
import { ROW_KEYS, derived, moment, rows, state, watchStep } from "../app/state.js";
import { goTo } from "../session/travel.js";
import { dollars, dotted } from "../app/format.js";

/** @import { Step, Story } from "../session/model.js" */

const SPOKEN = new Set(["turn", "prompt", "thought", "reply", "model", "decision"]);
const MENTIONED = new Set(["tool", "wait", "plan", "agent", "error"]);
/** Only this many entries around the cursor are loaded. */
const PAGE = 60;
const pane = byId("messages");

const entries = derived(ROW_KEYS, () => rows().filter((step) => SPOKEN.has(step.kind) || MENTIONED.has(step.kind)));

export function startConversation() {
  watchStep([...ROW_KEYS, "view"], (story, step) => {
    if (state.view !== "conversation") return;
    fill(byId("context"), el("div", facts(figures(story, moment())), remedy(story)), contextChart(story, step));
    draw();
  });
  pane.addEventListener("click", (event) => goTo(state.story?.steps[Number(closest(event, "[data-index]")?.dataset.index)]));
}

/** @type {{of?: Step[], first?: number, revealed?: string}} */
const drawn = {};

const draw = oneAtATime(async () => {
  const { story, step } = state;
  if (!story || !step) return;
  const [all, place] = [entries(), rowOf(entries(), step)];
  const first = place - (place % PAGE);
  if (drawn.of !== all || drawn.first !== first) {
    const page = await Promise.all(all.slice(first, first + PAGE).map((it) => entry(story, it)));
    const turnPage = (/** @type {Step | undefined} */ to, /** @type {string} */ words) => to && el("p.more", linkTo(story.session.id, to.id, words));
    fill(pane, turnPage(all[first - 1], "Earlier"), page, turnPage(all[first + PAGE], "Later"), all.length === 0 && notRecorded(story.session, "conversation"));
    Object.assign(drawn, { of: all, first });
  }
  pane.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const current = /** @type {HTMLElement | null} */ (pane.querySelector(`[data-index="${all[place]?.index}"]`));
  current?.setAttribute("aria-current", "true");
  if (current && (drawn.revealed !== step.id || state.following)) reveal(pane, current.offsetTop, current.offsetHeight);
  drawn.revealed = step.id;
});

/** @param {Story} story @param {Step} step */
async function entry(story, step) {
  const attributes = { "data-index": step.index, "data-kind": step.kind };
  if (!SPOKEN.has(step.kind)) return h(".mention.line", attributes, label(step), verdict(step), el("span.aside", lasted(story, step)));
  const views = await viewsOf(story.session.id, step).catch(() => []);
  const billed = step.kind !== "turn" && dotted(step.kind === "reply" && step.model, step.usage && tokens(step.usage), step.cost > 0 && dollars(step.cost));
  const speaker = step.kind === "turn" ? `You · turn ${step.turn}` : nameOf(step);
  const head = el(".line", sign(step), el("span.name", speaker), verdict(step), el("span.aside", billed));
  return h("article.message", attributes, head, speech(story.session, step, views, true));
}

